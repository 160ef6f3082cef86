// A study of precisions: speed against error, and the layers of one mix.

const LEAST_ERROR = 1e-6; // at which none at all is drawn, since the axis is logarithmic
const PRECISION_COLOURS = {
  float32: GREY,
  int16: GREEN,
  int8: BLUE,
  bfloat16: ORANGE,
  weights16: "#56b4e9",
  weights8: "#cc79a7",
  weights4: VERMILION,
};
const colourOf = (precision) => (Object.hasOwn(PRECISION_COLOURS, precision) ? PRECISION_COLOURS[precision] : INK);

const errorWords = (error) => (Number.isFinite(error) ? `${figure(100 * error)}%` : NOTHING);
const limitWords = (limit) => `${Number((100 * limit).toPrecision(6))}%`;
const mixWords = (mix) => mix.counts.map(([precision, count]) => `${whole(count)} ${precision}`).join(", ");

/** The one that the run chose, or else the fastest that any limit picks. */
function firstMix({ mixes, chosen }) {
  return mixes[chosen] ?? mixes.findLast((mix) => mix.picked_from) ?? mixes[0];
}

function showPrecisions({ precisions }) {
  byId("precisions").hidden = !precisions;
  if (!precisions) return;
  const { mixes, limit, metric, samples } = precisions;
  const chosen = mixes[precisions.chosen];
  const [word, detail] = chosen
    ? [
        `${times(chosen.speedup)} the exact model's speed, with a mean error of ${errorWords(chosen.error)}.`,
        [
          ` The layers are ${mixWords(chosen)}. Compile with `,
          code(`--max-error ${limitWords(limit)}`),
          " to get them. The sections below are about the model in these precisions.",
        ],
      ]
    : limit === null
      ? ["No run has chosen yet.", [" The last one is still going, or was killed. The same command goes on with it."]]
      : ["The model stays exact.", [` Nothing that was tried is both faster and within ${limitWords(limit)}.`]];
  fill("choice", element("b", {}, word), ...detail);
  const note = sentences(
    `Each dot is a mix of precisions, with its default schedules and its mean ${metric ? `error by the ${metric}` : "relative error"}`,
    `on ${counted(samples[2], "sample")} that took no part in choosing it.`,
    "Its bar ends at the least limit that it keeps to, which leaves room for chance and for the worst sample.",
    mixes.some((mix) => mix.disturbed) && "The machine was busy, so some gains may go unstated.",
  );
  fill("tradeoff-note", mixes.length ? note : "No mix has been tried.");
  const rows = mixes.map((mix, place) => [
    element("button", { type: "button", className: "link", onclick: () => chooseMix(place) }, mixWords(mix)),
    ...(mix.speedup ? [times(mix.speedup), errorWords(mix.error), errorWords(mix.worst_error)] : ["Failed", "", ""]),
    mix.picked_from ?? NOTHING,
  ]);
  fillTable("mixes", ["~Layers", ">Speed-up", ">Error", ">Worst", ">Picked from"], rows);
}

const chooseMix = (place) => choose({ mix: shown.model.precisions.mixes[place].event });

/** With their precisions in the mix that is shown. */
function layerRows() {
  return (shown.mix?.precisions ?? []).map((precision, place) => {
    const { name, shape, savings, errors } = shown.model.precisions.layers[place];
    const sensitivity = Object.values(errors).length ? highest(Object.values(errors)) : NaN;
    const [saving, error] = [savings, errors].map((each) => (Object.hasOwn(each, precision) ? each[precision] : NaN));
    return { number: place + 1, name, shape, precision, saving, error, sensitivity };
  });
}

function showMix() {
  const rows = layerRows();
  byId("mix").hidden = !rows.length;
  byId("mixes")
    .querySelectorAll("tbody tr")
    .forEach((row, place) => (row.ariaCurrent = shown.model.precisions.mixes[place] === shown.mix));
  if (!rows.length) return;
  const note = sentences(
    `For the mix of ${mixWords(shown.mix)}. Choose another above.`,
    "A saving is a share of the exact model's time.",
    "Sensitivity is the relative error that a layer alone would cause in its coarsest precision.",
  );
  fill("savings-note", note);
  const cells = ({ number, name, shape, precision, saving, error, sensitivity }) => [
    String(number),
    name,
    shape.join("×"),
    precision,
    percent(saving),
    errorWords(error),
    errorWords(sensitivity),
  ];
  const columns = [">#", "~Layer", "Weights", "Precision", ">Saving", ">Error alone", ">Sensitivity"];
  fillTable("layers", columns, rows.map(cells));
}

function tradeOffChart({ precisions }, width) {
  const timed = precisions?.mixes.filter((mix) => mix.speedup) ?? [];
  if (!timed.length) return null;
  const { mixes, limit } = precisions;
  const across = (error) => 100 * Math.max(error, LEAST_ERROR);
  const xs = [...timed.flatMap((mix) => [mix.error, mix.bound]), ...(limit === null ? [] : [limit])].map(across);
  const [left, right] = [lowest(xs) / 1.6, highest(xs) * 1.6];
  const speeds = [1, ...timed.map((mix) => mix.speedup)];
  const [bottom, top] = [lowest(speeds) / 1.1, highest(speeds) * 1.08];
  const describe = (mix) =>
    hover(
      mixWords(mix),
      `${times(mix.speedup)} with an error of ${errorWords(mix.error)}`,
      mix.picked_from ? `Picked from a limit of ${mix.picked_from}` : "No limit picks it",
    );
  const dots = (name, some, style) => {
    const points = some.map((mix) => [across(mix.error), mix.speedup, describe(mix), mixes.indexOf(mix)]);
    const array = some.map((mix) => across(mix.bound) - across(mix.error));
    const error_x = { array, arrayminus: array.map(() => 0), color: style.color, thickness: 1, width: 3 };
    return { ...markers(name, points, style), error_x };
  };
  const [chosen, picked] = [mixes[precisions.chosen], timed.filter((mix) => mix.picked_from)];
  const steps = [[left, 1], ...picked.map((mix) => [across(mix.bound), mix.speedup])];
  const upright = limit === null ? [] : [bottom, top].map((y) => [across(limit), y]);
  const traces = [
    line("What a limit gets", [...steps, [right, steps.at(-1)[1]]], { color: BLUE, width: 1.5, shape: "hv" }),
    line("Limit", upright, { color: VERMILION, width: 1.5, dash: "dash" }),
    { ...dots("Beaten", timed.filter((mix) => !mix.picked_from), { color: GREY, size: 8 }), showlegend: false },
    { ...dots("Picked", picked.filter((mix) => mix !== chosen), { color: BLUE, size: 9 }), showlegend: false },
    dots("Chosen", chosen ? [chosen] : [], { color: ORANGE, size: 14, symbol: "diamond" }),
  ];
  const y = axis("Speed, where the exact model is 1", { range: [bottom, top] });
  return [traces, layoutOf(360, logAxis("Error (%)", left, right, width / 70), y, { margin: { t: legendRoom(width) } })];
}

/** Two rows of bars, one for each layer in the order in which they run. */
function savingsChart(width) {
  const rows = layerRows();
  if (!rows.length) return null;
  const describe = ({ number, name, precision, saving, sensitivity }) =>
    hover(`#${number} ${name}`, `${precision}, saving ${percent(saving)}`, `Sensitivity ${errorWords(sensitivity)}`);
  const traces = [...new Set(rows.map((row) => row.precision))].flatMap((precision) => {
    const own = rows.filter((row) => row.precision === precision);
    const columns = (field) => ({
      ...columnsOf(
        plain(precision),
        own.map((row) => [row.number, 100 * row[field] || 0, describe(row)]),
      ),
      type: "bar",
      width: 0.8,
      legendgroup: precision,
      marker: { color: colourOf(precision) },
    });
    return [columns("sensitivity"), { ...columns("saving"), yaxis: "y2", showlegend: false }];
  });
  const x = axis("Layer", { range: [0.4, rows.length + 0.6], showgrid: false, ...(rows.length < 10 && { dtick: 1 }) });
  const [lower, upper] = [
    axis("Sensitivity (%)", { domain: [0, 0.46], fixedrange: true }),
    axis("Saving (%)", { domain: [0.54, 1], fixedrange: true }),
  ];
  return [traces, layoutOf(360, x, lower, { yaxis2: upper, barmode: "overlay", margin: { t: legendRoom(width) } })];
}
