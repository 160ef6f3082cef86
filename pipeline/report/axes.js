// What the charts are made of: colours, axes, layouts and traces, as Plotly takes them. All is SVG, with no WebGL.

// Okabe and Ito's colours, which stay apart in each kind of colour blindness.
const BLUE = "#0072b2";
const GREEN = "#009e73";
const ORANGE = "#e69f00";
const VERMILION = "#d55e00";
const GREY = "#aab3bf";
const MUTED = "#586474";
const INK = "#1c2430";
const GRID = "#eceff3";

const FONT = { family: getComputedStyle(document.body).fontFamily, size: 12, color: MUTED };
const MARGIN = { l: 68, r: 10, t: 34, b: 50, autoexpand: false }; // fixed, since finding margins draws a chart again
const legendRoom = (width) => MARGIN.t + (width < 460 ? 20 : 0); // for a long one, which then takes two lines

const RULER = Object.assign(document.createElement("canvas").getContext("2d"), { font: `12px ${FONT.family}` });
const pixelsOf = (text) => RULER.measureText(text).width;

function axis(title, more) {
  const lines = { gridcolor: GRID, linecolor: GREY, zeroline: false };
  const labels = { ticks: "", tickangle: 0, ticklabelstandoff: 4, exponentformat: "none" };
  return { title: { text: title, standoff: 12, font: { size: 12 } }, ...lines, ...labels, ...more };
}

/** Plotly would label the steps between powers of ten with single digits. */
function logAxis(title, low, high, most) {
  const powers = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); power++) powers.push(power);
  const ticks = (steps) =>
    powers.flatMap((power) => steps.map((step) => Number(`${step}e${power}`))).filter((v) => low <= v && v <= high);
  const choices = [
    [1, 1.1, 1.2, 1.5, 2, 3, 4, 5, 6, 7, 8, 9],
    [1, 1.5, 2, 3, 5, 8],
    [1, 2, 5],
    [1, 3],
  ].map(ticks);
  const tickvals = choices.find((choice) => choice.length <= most) ?? ticks([1]);
  const ticktext = tickvals.map((value) => (value < 1 ? String(value) : whole(value)));
  const labels = tickvals.length > 2 ? { tickvals, ticktext } : { tickformat: ",.3~r" };
  return axis(title, { type: "log", range: [low, high].map(Math.log10), ...labels });
}

/** Rows go by number, since names need not be unique. */
function rowAxis(labels) {
  const ticks = { tickvals: labels.map((_, place) => place), ticktext: labels.map(plain) };
  return axis("", { ...ticks, range: [labels.length - 0.4, -0.6], showgrid: false, fixedrange: true });
}

function layoutOf(height, xaxis, yaxis, more) {
  return {
    height,
    xaxis,
    yaxis,
    font: FONT,
    showlegend: true,
    legend: { orientation: "h", x: 0, xref: "container", y: 1, yref: "container", yanchor: "top", bgcolor: "#fff0" },
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", bordercolor: GREY, align: "left", font: { ...FONT, color: INK } },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // or a finger could not scroll past
    ...more,
    margin: { ...MARGIN, ...more?.margin },
  };
}

/** With a row for each label. The labels are cut to about half of the width. */
function rowLayoutOf(height, width, xaxis, labels, more) {
  const fitted = labels.map((label) => {
    let most = 64;
    while (most > 8 && pixelsOf(shortened(label, most)) > width * 0.55) most--;
    return shortened(label, most);
  });
  const margin = { l: highest(fitted.map(pixelsOf)) + 10, ...more?.margin };
  return layoutOf(height, { ...xaxis, fixedrange: true }, rowAxis(fitted), { bargap: 0.28, ...more, margin });
}

/** A point is x, y, the text of its hover, and the place of the task that a click on it shows. */
function columnsOf(name, points) {
  const [x, y, hovertext, customdata] = [0, 1, 2, 3].map((column) => points.map((point) => point[column]));
  return { name, x, y, hovertext, customdata, hoverinfo: hovertext[0] ? "text" : "skip" };
}

const markers = (name, points, marker) => ({ ...columnsOf(name, points), type: "scatter", mode: "markers", marker });
const line = (name, points, style) => ({ ...columnsOf(name, points), type: "scatter", mode: "lines", line: style });

function bars(name, rows, value, describe, color) {
  const points = rows.map((row, place) => [value(row), place, describe(row), row.place]);
  return { ...columnsOf(name, points), type: "bar", orientation: "h", marker: { color } };
}

/**
 * For dots in pixels, the side on which each one's label covers nothing and stays within the width, or null.
 * Earlier dots choose first.
 */
function labelSides(dots, obstacles, width) {
  const boxes = [...dots, ...obstacles].map(({ x, y, radius = 1 }) => [x, y, radius * 0.8, radius * 0.8]);
  const isFree = ([x, y, w, h]) =>
    w < x && x < width - w && boxes.every(([a, b, c, d]) => Math.abs(x - a) > w + c || Math.abs(y - b) > h + d);
  return dots.map(({ x, y, radius, label }) => {
    const [w, h] = [pixelsOf(label) / 2 + 1, 6];
    const [across, up] = [radius + w + 2, radius + h + 2];
    const sides = {
      "top center": [x, y + up, w, h],
      "middle right": [x + across, y, w, h],
      "middle left": [x - across, y, w, h],
      "bottom center": [x, y - up, w, h],
      "top left": [x - across, y + up, w, h],
      "bottom right": [x + across, y - up, w, h],
    };
    const side = Object.keys(sides).find((each) => isFree(sides[each])) ?? null;
    if (side) boxes.push(sides[side]);
    return side;
  });
}
