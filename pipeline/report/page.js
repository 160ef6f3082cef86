// What is shown, and what the controls do. A choice goes into the address, and all that is shown follows from that.

const FINDINGS = JSON.parse(byId("findings").textContent);
const LOG = byId("log").textContent;

const PLOTLY = { displayModeBar: false, showTips: false, typesetMath: false, doubleClick: false };
const TASKS_LINKED = 24;

const shown = { model: null, part: null, mix: null, sort: null, page: 0, order: null, width: innerWidth };

/** A model with its tasks joined in, and their times for all calls. */
function joined(model) {
  const parts = model.parts.map((part, place) => {
    const task = FINDINGS.tasks[part.task];
    const [before, after] = [task.default_ms, task.best_ms].map((time) => time * part.count);
    const room = task.roof_ms && after ? Math.max(after - task.roof_ms * part.count, 0) : NaN;
    return { ...part, task, place, before, after, room, label: `#${place + 1} ${task.name}` };
  });
  const total = sum(parts.map((part) => part.after));
  for (const part of parts) part.share = part.after / total || NaN;
  const measured = parts.filter((part) => part.before);
  const placed = measured.filter(({ task }) => task.flops && task.nbytes);
  return { ...model, parts, measured, placed, work: sum(parts.map((part) => part.seconds)) };
}

/** `make` takes the width, and the axes' ranges once the reader has zoomed. A chart with nothing in it is hidden. */
function draw(id, make, onclick = visit) {
  const node = byId(id);
  const plot = (view) => {
    const width = node.clientWidth;
    const chart = make(width, view);
    node.hidden = !chart;
    return chart && Plotly.react(node, chart[0], { ...chart[1], width }, PLOTLY);
  };
  Plotly.purge(node);
  node.hidden = false;
  if (!plot()) return;
  node.on("plotly_doubleclick", () => plot());
  node.on("plotly_click", ({ points: [{ customdata }] }) => Number.isInteger(customdata) && onclick(customdata));
  if (make.length > 1) node.on("plotly_relayout", () => plot([node.layout.xaxis.range, node.layout.yaxis.range]));
}

function drawModel() {
  draw("tradeoff", (width) => tradeOffChart(shown.model, width), chooseMix);
  const charts = {
    latency: latencyChart,
    shares: sharesChart,
    room: roomChart, // before the roofline, which takes its place if it is empty
    roofline: rooflineChart,
    budget: budgetChart,
    timeline: timelineChart,
    failures: failuresChart,
  };
  for (const [id, chart] of Object.entries(charts)) draw(id, (width) => chart(shown.model, width));
}

const drawTrials = () => draw("trials", (width, view) => shown.part && trialsChart(shown.part.task, view));

function link(part, text) {
  return element(
    "button",
    { type: "button", className: "link", title: part.label, onclick: () => visit(part.place) },
    text,
  );
}

function links(parts) {
  const first = parts.slice(0, TASKS_LINKED).flatMap((part) => [link(part, `#${part.place + 1}`), " "]);
  return parts.length > TASKS_LINKED ? [...first, `and ${whole(parts.length - TASKS_LINKED)} more`] : first;
}

function showModel() {
  const { model } = shown;
  document.title = `${model.name} on ${model.target}: Tuneline report`;
  fill("name", model.name);
  fill("target", `on ${model.target}`);
  fill("task", ...model.parts.map((part) => element("option", {}, shortened(part.label, 80))));
  // A run has no tasks until it has chosen its precisions.
  const isStudy = document.querySelector("main").classList.toggle("study", !model.runs.length);
  const ofRuns = [showFigures, showAdvice, showVerdict, showNotes, showRetired, showFailures, showRuns];
  for (const show of [showPrecisions, ...(isStudy ? [] : ofRuns)]) show(model);
  drawModel();
}

/** It names things by their keys, which outlast a new report of a longer log. What it names wrongly is the first. */
function followAddress() {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const { models } = FINDINGS;
  const model = models.find(({ key, target }) => key === asked.model && target === asked.target) ?? models[0];
  const before = { ...shown };
  if (model.key !== shown.model?.key || model.target !== shown.model.target) shown.model = joined(model);
  const { parts, precisions } = shown.model;
  shown.mix = precisions && (precisions.mixes.find(({ event }) => String(event) === asked.mix) ?? firstMix(precisions));
  shown.part = parts.find(({ task }) => task.key === asked.task) ?? parts[0];
  shown.sort = Object.hasOwn(COLUMNS, columnOf(asked.sort ?? "")) ? asked.sort : "number";

  if (shown.model !== before.model) showModel();
  if (shown.model !== before.model || shown.sort !== before.sort) showTasks();
  if (shown.part !== before.part) showTask();
  if (shown.model !== before.model || shown.mix !== before.mix) {
    showMix();
    draw("savings", savingsChart);
  }
  markChosenRow();
  byId("model").selectedIndex = models.indexOf(model);
  byId("task").selectedIndex = shown.part?.place ?? -1;
}

function choose(changes) {
  const { model, part, mix, sort } = shown;
  const choice = { model: model.key, target: model.target, task: part?.task.key, mix: mix?.event, sort, ...changes };
  const given = Object.entries(choice).filter(([, value]) => value);
  // Not a new entry in the history, or each arrow key in a menu would take a Back of its own.
  location.replace(`#${new URLSearchParams(given)}`);
  followAddress();
}

const chooseTask = (place) => choose({ task: shown.model.parts[place].task.key });

function visit(place) {
  chooseTask(place);
  byId("detail").scrollIntoView();
  byId("task").focus({ preventScroll: true });
}

function start() {
  const { models } = FINDINGS;
  byId("empty").hidden = models.length > 0;
  if (!models.length) return;
  document.querySelector("main").hidden = false;
  byId("model-choice").hidden = models.length === 1;
  const labels = models.map((model) => `${shortened(model.name, 40)} on ${model.target}`);
  const isAmbiguous = (label) => labels.indexOf(label) !== labels.lastIndexOf(label);
  const option = (label, place) =>
    element("option", {}, isAmbiguous(label) ? `${label} (${models[place].key})` : label);
  fill("model", ...labels.map(option));

  byId("model").onchange = ({ target }) => {
    const model = models[target.selectedIndex];
    choose({ model: model.key, target: model.target, task: null, mix: null });
  };
  byId("task").onchange = ({ target }) => chooseTask(target.selectedIndex);
  byId("order").onchange = orderTrials;
  byId("previous").onclick = () => listTrials(shown.page - 1);
  byId("next").onclick = () => listTrials(shown.page + 1);
  let timer;
  addEventListener("resize", () => {
    clearTimeout(timer);
    timer = setTimeout(redraw, 100);
  });
  addEventListener("hashchange", followAddress);
  followAddress();
}

/** Labels are cut to the width, so a chart cannot merely be stretched. */
function redraw() {
  if (shown.width === innerWidth) return;
  shown.width = innerWidth;
  drawModel();
  drawTrials();
  draw("savings", savingsChart);
}

start();
