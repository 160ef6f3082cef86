// The page: its words and tables, and what its controls do.

const FINDINGS = JSON.parse(byId("findings").textContent);

const PLOTLY = { displayModeBar: false, showTips: false, typesetMath: false, doubleClick: false };
const TRIALS_A_PAGE = 25;
const TASKS_LINKED = 24;

const CAUSES = { converged: "Converged", exhausted: "Exhausted", failing: "Failing", excluded: "Excluded" };
const STOPPED = {
  budget: "The time was up",
  trials: "The trials were done",
  rounds: "The rounds were done",
  exhausted: "No schedules were left",
  converged: "No more gain was expected",
  interrupted: "It was interrupted",
};

const shown = { model: null, part: null, page: 0, order: null, width: innerWidth };

/** A model with its tasks joined in, and their times for all calls. */
function joined(model) {
  const parts = model.parts.map((part, place) => {
    const task = FINDINGS.tasks[part.task];
    const [before, after] = [task.default_ms, task.best_ms].map((time) => time * part.count);
    return { ...part, task, place, before, after, label: `#${place + 1} ${task.name}` };
  });
  const measured = parts.filter((part) => part.before);
  const placed = measured.filter(({ task }) => task.flops && task.nbytes);
  return { ...model, parts, measured, placed, work: sum(parts.map((part) => part.seconds)) };
}

/** `make` takes the width, and the axes' ranges once the reader has zoomed. A chart with nothing in it is hidden. */
function draw(id, make) {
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
  node.on("plotly_click", ({ points: [{ customdata }] }) => Number.isInteger(customdata) && visit(customdata));
  if (make.length > 1) node.on("plotly_relayout", () => plot([node.layout.xaxis.range, node.layout.yaxis.range]));
}

function drawModel() {
  const charts = {
    latency: latencyChart,
    shares: sharesChart,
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

function showFigures(model) {
  const { standing, estimate, measured, parts } = model;
  const isConfirmed = Boolean(standing?.default_ms);
  const [before, after] = isConfirmed
    ? [standing.default_ms, standing.tuned_ms]
    : [estimate[0]?.[1], estimate.at(-1)?.[1]];
  const some = measured.length < parts.length ? `${whole(measured.length)} of ${whole(parts.length)} ` : "";
  const source = isConfirmed ? "whole model" : measured.length ? `sum of ${some}tasks` : "not measured";
  const saved = 1 - after / before;
  const failed = sum(model.failures.map((each) => each.trials));
  const tile = (term, value, remark) => [term, element("b", {}, value), element("small", {}, remark)];
  fillTerms("figures", [
    tile("Before", ms(before), source),
    tile("After", ms(after), source),
    tile("Speed-up", times(before / after), saved > 0 ? `${percent(saved)} less time` : before ? "no gain" : source),
    tile("Trials", whole(model.trials), `${failed ? whole(failed) : "none"} failed`),
    tile("Time spent", duration(model.seconds), `in ${counted(model.runs.length, "run")}`),
  ]);
}

function showVerdict({ standing, runs }) {
  const last = runs.at(-1);
  const why = last.stopped ? "The last run was interrupted" : "The last run is still going, or was killed";
  const unconfirmed = !last.confirmation && [` ${why}. `, code("run --trials 0"), " confirms what it found."];
  const kept = standing?.tuned_ms < standing?.default_ms ? " Earlier schedules stand." : "";
  const [word, detail] = !standing
    ? ["Not confirmed.", " The whole model has not been timed, and nothing is adopted."]
    : standing.adopted
      ? [
          "Adopted.",
          " On the whole model the tuned schedules were right and no slower, so compiling with this log uses them.",
        ]
      : ["Nothing new was adopted:", ` ${standing.reason?.replace(/\.$/, "")}.${kept}`];
  fill("verdict", element("b", {}, word), detail, ...(unconfirmed || []));
  byId("verdict").classList.toggle("good", Boolean(standing?.adopted && !unconfirmed));
}

function showNotes(model) {
  const { parts, measured, placed, roof, runs } = model;
  const unmeasured = parts.length - measured.length;
  const leftOut = unmeasured && `Left out: ${counted(unmeasured, "task")} whose default was never timed.`;
  const nothing = "No task has been timed.";
  const notes = {
    latency: sentences(
      measured.length ? "The line adds up the tasks, each timed alone." : nothing,
      runs.some((run) => run.confirmation?.default_ms) && "Diamonds time the whole model.",
      runs.length > 1 && "Runs are laid end to end.",
      measured.length && leftOut,
    ),
    shares: measured.length ? sentences("Each task with its default schedule, and with its best.", leftOut) : nothing,
    roofline: sentences(
      roof &&
        `The roof is ${figure(roof.gflops)} GFLOP/s in float32 and ${figure(roof.gbytes_per_second)} GB/s from memory,`,
      roof?.is_measured && "measured on the machine that ran the trials.",
      roof?.is_measured === false && "assumed from the target's description: no run in this log measured it.",
      !roof && "The roof of this target is not known.",
      placed.length && "Larger dots take more of the model's time.",
      roof &&
        placed.length &&
        "A task can pass the roof: its data may come from a cache, Winograd's method saves operations, and narrow types and tensor cores are faster.",
      !measured.length && nothing,
      measured.length > placed.length &&
        `Left out: ${counted(measured.length - placed.length, "task")} with no operations or bytes to count.`,
    ),
    budget: model.work
      ? `Building, timing and checking took ${duration(model.work)} of work, added up over the workers.`
      : "No task has been worked on.",
    tasks: sentences(
      `${counted(parts.length, "task")}, the costliest first. Times are for one call.`,
      "Choose a task, here or in a chart, to see its trials.",
      sum(parts.map(({ task }) => task.trials.scores.length)) > model.trials && "Some were tried for other models too.",
    ),
  };
  for (const [id, note] of Object.entries(notes)) fill(`${id}-note`, note);
}

function showRetired({ parts }) {
  const withoutFigures = (reason) => reason.replace(/\d+ /g, "");
  const groups = new Map();
  for (const part of parts.filter((each) => each.retired)) {
    const [cause, reason] = part.retired;
    const key = cause === "exhausted" ? `${cause} ${withoutFigures(reason)}` : `${cause} ${reason}`;
    groups.set(key, [...(groups.get(key) ?? []), part]);
  }
  const rows = [...groups.values()].map((group) => {
    const [cause, reason] = group[0].retired;
    const isShared = group.every((part) => part.retired[1] === reason);
    return [CAUSES[cause] ?? cause, isShared ? reason : withoutFigures(reason), links(group)];
  });
  const live = parts.filter((part) => !part.retired);
  rows.sort(([a], [b]) => a.localeCompare(b));
  if (rows.length && live.length) rows.push(["Not retired", "a further run may gain more", links(live)]);
  fillTable("retired", ["Retired as", "~Why", "~Tasks"], rows);
  if (!rows.length) byId("budget-note").append(" No task is retired.");
}

function showFailures({ failures, parts, trials }) {
  const [failed, retimes] = ["trials", "retimes"].map((field) => sum(failures.map((each) => each[field])));
  const note = sentences(
    !trials ? "There were no trials." : `${failed ? whole(failed) : "None"} of ${counted(trials, "trial")} failed.`,
    retimes && `${counted(retimes, "schedule")} failed when timed again.`,
    failed + retimes && "Reasons that differ only in their figures are listed once.",
  );
  fill("failures-note", note);
  const rows = failures.flatMap(({ outcome, trials, retimes, reasons }) => {
    const row = ({ count, example, tasks }) => [
      OUTCOMES[outcome],
      whole(count),
      example,
      links(tasks.map((place) => parts[place])),
    ];
    const rest = trials + retimes - sum(reasons.map((each) => each.count));
    return [...reasons, ...(rest ? [{ count: rest, example: "other reasons", tasks: [] }] : [])].map(row);
  });
  fillTable("reasons", ["Kind", ">Count", "~Reason", "~Tasks"], rows);
}

function showTasks({ parts, roof }) {
  const total = sum(parts.map((part) => part.after));
  const rows = parts.map((part) => {
    const { task } = part;
    const overBest = (amount) => (amount && task.best_ms ? amount / task.best_ms : NaN);
    return [
      String(part.place + 1),
      link(part, task.name),
      whole(part.count),
      whole(task.trials.scores.length),
      figure(task.default_ms),
      figure(task.best_ms),
      times(overBest(task.default_ms)),
      percent(part.after / total || NaN),
      figure(overBest(task.flops) / 1e6),
      figure(overBest(task.nbytes) / 1e6),
      percent(overBest(task.roof_ms)),
    ];
  });
  const figures = ["Calls", "Trials", "Default ms", "Best ms", "Speed-up", "Of model", "GFLOP/s", "GB/s"];
  figures.push(roof?.is_measured === false ? "Of assumed roof" : "Of roof");
  fillTable("tasks", [">#", "~Task", ...figures.map((title) => `>${title}`)], rows);
  fill("task", ...parts.map((part) => element("option", {}, shortened(part.label, 80))));
}

function showRuns({ runs }) {
  const rows = runs.map(({ confirmation, ...run }, place) => [
    String(place + 1),
    `${new Date(run.began * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC`,
    duration(run.seconds),
    whole(run.trials),
    [run.scheduler, run.search].filter(Boolean).join(", "),
    run.stopped ? (STOPPED[run.stopped] ?? run.stopped) : "Still going, or killed",
    figure(confirmation?.default_ms),
    figure(confirmation?.tuned_ms),
    !confirmation ? "Not confirmed" : confirmation.adopted ? "Yes" : `No: ${confirmation.reason}`,
  ]);
  const columns = [
    ">#",
    "Began",
    ">Time",
    ">Trials",
    "Scheduler, search",
    "End",
    ">Default ms",
    ">Tuned ms",
    "~Adopted",
  ];
  fillTable("runs", columns, rows);
}

function showModel(place) {
  const model = (shown.model = joined(FINDINGS.models[place]));
  document.title = `${model.name} on ${model.target}: Tuneline report`;
  fill("name", model.name);
  fill("target", `on ${model.target}`);
  for (const show of [showFigures, showVerdict, showNotes, showRetired, showFailures, showTasks, showRuns]) show(model);
  drawModel();
  showTask(0);
}

function showTask(place) {
  const part = (shown.part = shown.model.parts[place]);
  byId("detail").hidden = !part;
  if (!part) return;
  const { task } = part;
  const count = task.trials.scores.length;
  byId("task").selectedIndex = place;
  byId("tasks")
    .querySelectorAll("tbody tr")
    .forEach((row, each) => row.setAttribute("aria-current", each === place));
  const isDefault = task.schedule === task.default;
  fillTerms("facts", [
    ["Task", element("bdi", {}, task.name), " with the key ", code(task.key)],
    task.best_ms && ["One call", isDefault ? ms(task.best_ms) : `${ms(task.default_ms)} → ${ms(task.best_ms)}`],
    ["Best schedule", code(task.schedule), isDefault ? " (the default)" : ""],
    !isDefault && ["Default", code(task.default)],
    part.adopted && part.adopted !== task.schedule && ["Adopted for this model", code(part.adopted)],
    part.retired && ["Retired", part.retired[1]],
  ]);
  const note = sentences(
    `${counted(count, "trial")} in a space of ${counted(task.space, "schedule")}.`,
    count && "A trial is short, so one that looks faster must win a longer timing to become the best.",
    count > MOST_POINTS
      ? "Trials that would overlap are drawn once: drag to zoom in, and double-click to go back."
      : "",
  );
  fill("trials-note", note);
  drawTrials();
  const rows = task.best.map(([schedule, score, time, isRetimed]) => [
    score.toFixed(3),
    figure(time),
    isRetimed ? "at length" : "in one trial",
    code(schedule),
  ]);
  fillTable("best", [">Of default", ">ms", "Timed", "~The best schedules"], rows);
  byId("all").hidden = !count;
  orderTrials();
}

function orderTrials() {
  const { scores, failed } = shown.part.task.trials;
  const rank = {
    tried: (number) => number,
    fastest: (number) => scores[number] ?? Number.MAX_VALUE,
    failed: (number) => (number in failed ? 0 : 1),
  }[byId("order").value];
  shown.order = [...scores.keys()].sort((a, b) => rank(a) - rank(b));
  listTrials(0);
}

function listTrials(page) {
  const { trials } = shown.part.task;
  const pages = Math.ceil(shown.order.length / TRIALS_A_PAGE);
  shown.page = Math.max(0, Math.min(page, pages - 1));
  const start = shown.page * TRIALS_A_PAGE;
  const rows = shown.order
    .slice(start, start + TRIALS_A_PAGE)
    .map((number) => [
      whole(number + 1),
      trials.scores[number]?.toFixed(3) ?? NOTHING,
      code(scheduleOf(trials, number)),
      problemOf(trials, number) ?? "Right",
    ]);
  fillTable("listed", [">Trial", ">Of default", "~Schedule", "~Outcome"], rows);
  fill("place", `${whole(start + 1)} to ${whole(start + rows.length)} of ${whole(shown.order.length)}`);
  // Not `disabled`, which would take the keyboard's focus away.
  byId("previous").setAttribute("aria-disabled", shown.page === 0);
  byId("next").setAttribute("aria-disabled", shown.page >= pages - 1);
}

function visit(place) {
  showTask(place);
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

  byId("model").onchange = ({ target }) => showModel(target.selectedIndex);
  byId("task").onchange = ({ target }) => showTask(target.selectedIndex);
  byId("order").onchange = orderTrials;
  byId("previous").onclick = () => listTrials(shown.page - 1);
  byId("next").onclick = () => listTrials(shown.page + 1);
  let timer;
  addEventListener("resize", () => {
    clearTimeout(timer);
    timer = setTimeout(redraw, 100);
  });
  showModel(0);
}

/** Labels are cut to the width, so a chart cannot merely be stretched. */
function redraw() {
  if (shown.width === innerWidth) return;
  shown.width = innerWidth;
  drawModel();
  drawTrials();
}

start();
