// The chosen task: its schedules and its trials.

const TRIALS_A_PAGE = 25;

function showTask() {
  const { part } = shown;
  byId("detail").hidden = !part;
  if (!part) return;
  const { task } = part;
  const count = task.trials.scores.length;
  const isDefault = task.schedule === task.default;
  fillTerms("facts", [
    ["Task", element("bdi", {}, task.name), " with the key ", code(task.key)],
    task.best_ms && ["One call", isDefault ? ms(task.best_ms) : `${ms(task.default_ms)} → ${ms(task.best_ms)}`],
    ["Best schedule", code(task.schedule), isDefault ? " (the default)" : ""],
    !isDefault && ["Default", code(task.default)],
    part.adopted && part.adopted !== task.schedule && ["Adopted for this model", code(part.adopted)],
    part.retired && ["Retired", part.retired[1]],
    ["To tune it alone", commandFor(part)],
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
  const { scores, untimed } = shown.part.task.trials;
  const rank = {
    tried: (number) => number,
    fastest: (number) => scores[number] ?? Number.MAX_VALUE,
    failed: (number) => (number in untimed ? Number(!isFailure(untimed[number][0])) : 2),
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
