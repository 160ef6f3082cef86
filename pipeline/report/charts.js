// Each chart is a function from findings and a width to its traces and layout, or to null if it would be empty.

const COSTLIEST_ROWS = 12;
const BUDGET_ROWS = 24;
const MOST_POINTS = 3000; // beyond which SVG is slow
const CELLS = [140, 45]; // of a chart, each of which then shows one point

/** The parts that are greatest by `measure`, in their own order, and one row for all the others. */
function rowsOf(parts, most, measure) {
  if (parts.length <= most + 1) return parts;
  const kept = new Set([...parts].sort((a, b) => measure(b) - measure(a)).slice(0, most));
  const rest = parts.filter((part) => !kept.has(part));
  const total = (value) => sum(rest.map(value));
  const others = {
    label: counted(rest.length, "other task"),
    before: total((part) => part.before),
    after: total((part) => part.after),
    seconds: total((part) => part.seconds),
    slices: rest[0].slices.map((_, slice) => total((part) => part.slices[slice])),
    retired_at: [],
  };
  return [...parts.filter((part) => kept.has(part)), others];
}

function runBorders(model, size) {
  const style = {
    type: "line",
    layer: "between",
    yref: "paper",
    y0: 0,
    y1: 1,
    line: { color: GREY, width: 1, dash: "dot" },
  };
  return model.runs.slice(1).map((run) => ({ ...style, x0: run.at / size, x1: run.at / size }));
}

function latencyChart(model, width) {
  const [unit, size] = unitFor(model.seconds);
  const { estimate, breaks } = model;
  // At a break the line runs level up to the next run, and is lifted.
  const steps = estimate.flatMap(([at, time], place) =>
    place && breaks.includes(place) ? [[at, estimate[place - 1][1]], [at, null], [at, time]] : [[at, time]],
  );
  if (steps.length) steps.push([model.seconds, steps.at(-1)[1]]);
  const confirmations = model.runs.map((run) => run.confirmation).filter((each) => each?.default_ms);
  if (!steps.length && !confirmations.length) return null;
  const curve = steps.map(([at, time]) => [at / size, time, hover(`${ms(time)} after ${duration(at)}`)]);
  const inherited = breaks.map((place) => {
    const [at, time] = estimate[place];
    return [at / size, time, hover(`${ms(time)} with what other models' runs found`)];
  });
  const circle = { color: BLUE, size: 9, symbol: "circle-open" };
  const confirmed = (field) =>
    confirmations.map((each) => {
      const verdict = !each.adopted ? `Not adopted: ${each.reason}` : each.changed === 0 ? "No change" : "Adopted";
      return [each.at / size, each[field], hover(`${ms(each.default_ms)} → ${ms(each.tuned_ms)}`, verdict)];
    });
  const drops = confirmations.flatMap((each) => [each.default_ms, each.tuned_ms, null].map((y) => [each.at / size, y]));
  const traces = [
    line("Sum of tasks", curve, { color: BLUE, width: 2.5, shape: "hv" }),
    { ...line("", drops, { color: GREY, width: 1.5 }), showlegend: false },
    markers("Model, default", confirmed("default_ms"), { color: GREY, size: 12, symbol: "diamond" }),
    markers("Model, tuned", confirmed("tuned_ms"), { color: ORANGE, size: 12, symbol: "diamond" }),
    { ...markers("", inherited, circle), showlegend: false, cliponaxis: false },
  ];
  const end = (model.seconds || 1) / size;
  const x = axis(`Tuning time (${unit})`, { range: [0, end * 1.03] });
  const y = axis("Latency (ms)");
  const margin = { t: legendRoom(width) };
  return [traces, layoutOf(400, x, y, { shapes: runBorders(model, size), margin })];
}

function sharesChart(model, width) {
  const rows = rowsOf(model.measured, COSTLIEST_ROWS, (part) => part.before);
  if (!rows.length) return null;
  const total = sum(rows.map((row) => row.after));
  const describe = (row) =>
    hover(row.label, `${ms(row.before)} → ${ms(row.after)}`, `${percent(row.after / total)} of the time afterwards`);
  const traces = [
    bars("Default", rows, (row) => row.before, describe, GREY),
    bars("Best", rows, (row) => row.after, describe, BLUE),
  ];
  const height = Math.min(400, 100 + 44 * rows.length);
  return [
    traces,
    rowLayoutOf(
      height,
      width,
      axis("Time in all calls (ms)"),
      rows.map((row) => row.label),
    ),
  ];
}

/** The name and the peak of each kind of integer that the model's products are in. */
function integerPeaks({ roof, placed }) {
  return Object.entries(roof?.integer_gops ?? {})
    .filter(([bits]) => placed.some(({ task }) => task.integer_bits === Number(bits)))
    .map(([bits, peak]) => [`int${bits}`, peak]);
}

function rooflineChart(model, width) {
  const { roof, placed } = model;
  if (!placed.length) return null;
  const intensity = ({ task }) => task.flops / task.nbytes;
  const rate = ({ task }, field) => task.flops / task[field] / 1e6;
  const integers = integerPeaks(model);
  const peaks = roof ? [roof.gflops, ...integers.map(([, peak]) => peak)] : [];
  const ridge = (peak) => peak / roof.gbytes_per_second;
  const roofAt = (x, peak) => Math.min(peak, x * roof.gbytes_per_second);
  const xs = [...placed.map(intensity), ...peaks.map(ridge)];
  const [left, right] = [lowest(xs) / 1.8, highest(xs) * 1.8];
  const outline = (peak) => [left, ridge(peak), right].map((x) => [x, roofAt(x, peak)]);
  const rates = placed.flatMap((part) => [rate(part, "default_ms"), rate(part, "best_ms")]);
  const ys = [...rates, ...peaks.flatMap(outline).map(([, y]) => y)];
  const [bottom, top] = [lowest(ys) / 1.3, highest(ys) * 1.6];
  const margin = { ...MARGIN, t: legendRoom(width) };
  const height = 440;

  const [across, up] = [width - margin.l - margin.r, height - margin.t - margin.b];
  const pixel = (x, y) => ({
    x: (across * Math.log(x / left)) / Math.log(right / left),
    y: (up * Math.log(y / bottom)) / Math.log(top / bottom),
  });
  const alongRoof = Array.from({ length: roof ? 200 : 0 }, (_, step) => left * (right / left) ** (step / 200));
  const obstacles = [
    ...peaks.flatMap((peak) => alongRoof.map((x) => pixel(x, roofAt(x, peak)))),
    ...placed.map((part) => ({ ...pixel(intensity(part), rate(part, "default_ms")), radius: 3.5 })),
  ];
  const dots = placed.map((part) => ({
    part,
    ...pixel(intensity(part), rate(part, "best_ms")),
    radius: 3.5 + 5 * Math.sqrt(part.before / placed[0].before),
    label: `#${part.place + 1}`,
  }));
  labelSides(dots, obstacles, across).forEach((side, place) => (dots[place].side = side));
  const describe = (part) =>
    hover(
      part.label,
      `${figure(rate(part, "default_ms"))} → ${figure(rate(part, "best_ms"))} GFLOP/s`,
      `${figure(intensity(part))} operations a byte`,
      roof ? `${percent(part.task.roof_ms / part.task.best_ms)} of the roof` : "",
    );
  const point = (part, field) => [intensity(part), rate(part, field), describe(part), part.place];
  const best = (name, some, style) => ({
    ...markers(
      name,
      some.map(({ part }) => point(part, "best_ms")),
      { ...style, size: some.map((dot) => 2 * dot.radius) },
    ),
    mode: "markers+text",
    text: some.map((dot) => (dot.side ? dot.label : "")),
    textposition: some.map((dot) => dot.side ?? "top center"),
    textfont: { size: 11, color: INK },
  });
  const savesOperations = (dot) => dot.part.task.schedule.startsWith("winograd");
  const [label, dash] = roof?.is_measured ? ["Measured roof", "solid"] : ["Assumed roof", "dash"];
  const traces = [
    line(label, roof ? outline(roof.gflops) : [], { color: ORANGE, width: 2.5, dash }),
    ...integers.map(([name, peak]) => line(`Roof for ${name}`, outline(peak), { color: ORANGE, width: 1.25, dash })),
    markers(
      "Default",
      placed.map((part) => point(part, "default_ms")),
      { color: MUTED, size: 7, symbol: "circle-open" },
    ),
    best(
      "Best",
      dots.filter((dot) => !savesOperations(dot)),
      { color: BLUE, opacity: 0.85 },
    ),
    best("Best, by Winograd", dots.filter(savesOperations), { color: GREEN, opacity: 0.85, symbol: "square" }),
  ];
  const x = logAxis("Arithmetic intensity (operations a byte)", left, right, width / 70);
  return [traces, layoutOf(height, x, logAxis("GFLOP/s", bottom, top, 10), { margin })];
}

/** Tasks near the roof lie on one line of the roofline, however much time is between them and it. */
function roomChart(model, width) {
  const below = model.placed.filter((part) => part.room).sort((a, b) => b.room - a.room);
  const rows = below.slice(0, COSTLIEST_ROWS);
  if (!rows.length) return null;
  const describe = ({ label, room, task }) =>
    hover(label, `${percent(task.roof_ms / task.best_ms)} of the roof`, `${ms(room)} of room`);
  const labels = rows.map((row) => row.label);
  const more = { showlegend: false, margin: { t: 10 } };
  const layout = rowLayoutOf(80 + 34 * rows.length, width, axis("Room in all calls (ms)"), labels, more);
  return [[bars("Room", rows, (row) => row.room, describe, BLUE)], layout];
}

const budgetRows = (model) => (model.work ? rowsOf(model.parts, BUDGET_ROWS, (part) => part.seconds) : []);
const budgetHeight = (rows) => 100 + Math.max(24 * rows.length, 60);

function budgetChart(model, width) {
  const rows = budgetRows(model);
  if (!rows.length) return null;
  const ofModel = (row) => row.before / sum(rows.map((each) => each.before));
  const ofWork = (row) => row.seconds / model.work;
  const describe = (row) =>
    hover(
      row.label,
      `${percent(ofWork(row))} of the work: ${duration(row.seconds)}`,
      `${percent(ofModel(row))} of the model's time`,
    );
  const traces = [
    bars("Of the model's time", rows, (row) => 100 * ofModel(row), describe, GREY),
    bars("Of the work", rows, (row) => 100 * ofWork(row), describe, BLUE),
  ];
  return [
    traces,
    rowLayoutOf(
      budgetHeight(rows),
      width,
      axis("Share (%)"),
      rows.map((row) => row.label),
    ),
  ];
}

function timelineChart(model, width) {
  const rows = budgetRows(model);
  if (!rows.length) return null;
  const [unit, size] = unitFor(model.seconds);
  const end = (model.seconds || 1) / size;
  const slice = end / rows[0].slices.length;
  const busy = rows.flatMap((row) => row.slices.filter(Boolean)).sort((a, b) => a - b);
  const work = {
    type: "heatmap",
    x0: slice / 2,
    dx: slice,
    z: rows.map((row) => row.slices.map((seconds) => seconds || null)),
    zmin: 0,
    zmax: busy[Math.floor(busy.length * 0.98)], // or one trial that hung would make all others pale
    ygap: 4,
    colorscale: [
      [0, "#cfe4f2"],
      [0.5, BLUE],
      [1, "#00304b"],
    ],
    showscale: false,
    hoverongaps: false,
    hoverinfo: "text",
    hovertext: rows.map((row) => row.slices.map((seconds) => hover(row.label, `${duration(seconds)} of work`))),
    customdata: rows.map((row) => row.slices.map(() => row.place)),
  };
  const retirements = rows.flatMap((row, place) =>
    row.retired_at.map((at) => [at / size, place, hover(row.label, `Retired after ${duration(at)}`), row.place]),
  );
  const traces = [
    work,
    markers("Work, darker for more", [[null, null]], { color: BLUE, size: 11, symbol: "square" }),
    { ...markers("Retired", retirements, { color: VERMILION, size: 9, symbol: "triangle-left" }), cliponaxis: false },
  ];
  const x = axis(`Tuning time (${unit})`, { range: [0, end] });
  const labels = rows.map((row) => (row.task ? `#${row.place + 1}` : "others"));
  return [traces, rowLayoutOf(budgetHeight(rows), width, x, labels, { shapes: runBorders(model, size) })];
}

function failuresChart(model, width) {
  const rows = model.failures.filter((row) => row.is_failure);
  const total = (row) => row.trials + row.retimes;
  if (!rows.some(total)) return null;
  const describe = (row) =>
    hover(OUTCOMES[row.outcome], counted(row.trials, "trial"), `${whole(row.retimes)} when timed again`);
  const labels = { text: rows.map((row) => whole(total(row))), textposition: "outside", cliponaxis: false };
  const x = axis("", { visible: false, range: [0, highest(rows.map(total)) * 1.25] });
  const kinds = rows.map((row) => OUTCOMES[row.outcome]);
  const layout = rowLayoutOf(120, width, x, kinds, { showlegend: false, margin: { t: 4, b: 4 } });
  return [[{ ...bars("Failures", rows, total, describe, VERMILION), ...labels }], layout];
}

/** Of many trials, the fastest in each cell of the part of the chart that is in view. */
function thinned(numbers, heightOf, [left, right], [bottom, top]) {
  const within = (value, low, high) => low <= value && value <= high;
  const inView = numbers.filter((number) => within(number + 1, left, right) && within(heightOf(number), bottom, top));
  if (inView.length <= MOST_POINTS) return inView;
  const cells = new Map();
  for (const number of inView) {
    const column = Math.floor(((number + 1 - left) / (right - left)) * CELLS[0]);
    const row = Math.floor(((heightOf(number) - bottom) / (top - bottom)) * CELLS[1]);
    const cell = column * (CELLS[1] + 1) + row;
    if (!cells.has(cell) || heightOf(number) < heightOf(cells.get(cell))) cells.set(cell, number);
  }
  return [...cells.values()];
}

/** `view` has the ranges of the two axes, if the reader has zoomed in. */
function trialsChart(task, view) {
  const { trials } = task;
  const count = trials.scores.length;
  if (!count) return null;
  const numbers = [...trials.scores.keys()];
  const timed = numbers.filter((number) => trials.scores[number] > 0);
  const untimed = numbers.filter((number) => number in trials.untimed);
  const hasFailed = (number) => isFailure(trials.untimed[number][0]);
  const scores = [1, ...timed.map((number) => trials.scores[number]), ...task.takeovers.map(([, score]) => score)];
  const x = axis("Trial", {
    range: [0.5 - count / 100, 0.5 + count * 1.01],
    tickformat: ",d",
    ...(count < 10 && { dtick: 1 }),
  });
  const [low, high] = view ? view[1].map((power) => 10 ** power) : [lowest(scores) / 1.12, highest(scores) * 1.12];
  const y = logAxis("Time, where the default is 1", low, high, 12);
  if (view) x.range = view[0];

  const describe = (number, result) => hover(`Trial ${whole(number + 1)}`, result, scheduleOf(trials, number));
  const good = thinned(timed, (number) => Math.log10(trials.scores[number]), x.range, y.range).map((number) => {
    const score = trials.scores[number];
    return [number + 1, score, describe(number, `${score.toFixed(3)} of the default's time`)];
  });
  const inStrip = (name, some, style) => {
    const point = (number) => [number + 1, 0, describe(number, problemOf(trials, number))];
    const points = thinned(some, () => 0, x.range, [-1, 1]).map(point);
    return { ...markers(name, points, { size: 7, ...style }), yaxis: "y2" };
  };
  const steps = [[1, 1], ...task.takeovers];
  const traces = [
    markers("Trial", good, { color: BLUE, size: count > 1000 ? 4 : 7, opacity: 0.55 }),
    line("Best confirmed", timed.length ? [...steps, [count, steps.at(-1)[1]]] : [], {
      color: ORANGE,
      width: 2.5,
      shape: "hv",
    }),
  ];
  if (!untimed.length) return [traces, layoutOf(380, x, y)];
  // What has no time lies in a strip of its own.
  const others = untimed.filter((number) => !hasFailed(number));
  traces.push(
    inStrip("Failed", untimed.filter(hasFailed), { color: VERMILION, symbol: "x" }),
    inStrip("Other outcome", others, { color: MUTED, symbol: "circle-open" }),
  );
  const strip = { ...rowAxis(["no time"]), domain: [0.92, 1] };
  return [traces, layoutOf(380, x, { ...y, domain: [0, 0.9] }, { yaxis2: strip })];
}
