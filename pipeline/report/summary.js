// What the page says of a whole model: its figures, verdicts, notes, failures and runs.

const APART = 1.25; // times that differ by more than this factor need a word

const CAUSES = { converged: "Converged", exhausted: "Exhausted", failing: "Failing", excluded: "Excluded" };
const STOPPED = {
  budget: "The time was up",
  trials: "The trials were done",
  rounds: "The rounds were done",
  exhausted: "No schedules were left",
  converged: "No more gain was expected",
  interrupted: "It was interrupted",
};

function showFigures(model) {
  const { standing, measured, parts } = model;
  const isConfirmed = Boolean(standing?.default_ms);
  const [untuned, after] = isConfirmed
    ? [standing.default_ms, standing.tuned_ms]
    : ["before", "after"].map((field) => sum(measured.map((part) => part[field])) || undefined);
  const mix = model.precisions?.mixes[model.precisions.chosen];
  const before = untuned && untuned * (mix?.speedup ?? 1);
  const some = measured.length < parts.length ? `${whole(measured.length)} of ${whole(parts.length)} ` : "";
  const source = isConfirmed ? "whole model" : measured.length ? `sum of ${some}tasks` : "not measured";
  const saved = 1 - after / before;
  const failed = sum(model.failures.map((each) => each.is_failure * each.trials));
  const tile = (term, value, remark) => [term, element("b", {}, value), element("small", {}, remark)];
  fillTerms("figures", [
    tile("Before", ms(before), mix && before ? `${source}, exact` : source),
    tile("After", ms(after), mix && after ? `${source}, ${errorWords(mix.error)} off` : source),
    tile("Speed-up", times(before / after), saved > 0 ? `${percent(saved)} less time` : before ? "no gain" : source),
    tile("Trials", whole(model.trials), `${failed ? whole(failed) : "none"} failed`),
    tile("Time spent", duration(model.seconds), `in ${counted(model.runs.length, "run")}`),
  ]);
}

function showAdvice({ advice: { answer, reason } }) {
  const pieces = reason.split("`").map((piece, place) => (place % 2 ? code(piece) : piece));
  fill("advice", element("b", {}, `Tune longer? ${answer}:`), " ", ...pieces, ".");
}

function showVerdict({ standing, runs, parts, precisions }) {
  const last = runs.at(-1);
  const why = last.stopped ? "The last run was interrupted" : "The last run is still going, or was killed";
  const unconfirmed = !last.confirmation && [` ${why}. `, code("run --trials 0"), " confirms what it found."];
  const kept = standing?.tuned_ms < standing?.default_ms ? " Earlier schedules stand." : "";
  const isChanged = parts.some(({ adopted, task }) => adopted && adopted !== task.default);
  const [word, detail] = !standing
    ? ["Not confirmed.", " The whole model has not been timed, and nothing is adopted."]
    : !standing.adopted
      ? ["Nothing new was adopted:", ` ${standing.reason?.replace(/\.$/, "")}.${kept}`]
      : isChanged
        ? [
            "Adopted.",
            " On the whole model the tuned schedules were right and no slower, so compiling with this log uses them." +
              (standing.disturbed ? " The machine was busy, so their gain may go unstated." : ""),
          ]
        : [precisions?.mixes[precisions.chosen] ? "No schedule changed." : "Nothing changed.", " Every task keeps its default schedule."];
  fill("verdict", element("b", {}, word), detail, ...(unconfirmed || []));
  byId("verdict").classList.toggle("good", Boolean(standing?.adopted && isChanged && !unconfirmed));
}

function showNotes(model) {
  const { parts, measured, placed, roof, runs, estimate } = model;
  const unmeasured = parts.length - measured.length;
  const leftOut = unmeasured && `Left out: ${counted(unmeasured, "task")} whose default was never timed.`;
  const nothing = "No task has been timed.";
  const ratio = runs.at(-1).confirmation?.tuned_ms / estimate.at(-1)?.[1];
  const causes = `${unmeasured ? "what is left out, " : ""}caches or other work on the machine`;
  const notes = {
    latency: sentences(
      estimate.length ? "The line adds up the tasks, each timed alone." : "Its runs have timed no task.",
      runs.some((run) => run.confirmation?.default_ms) && "Diamonds time the whole model.",
      runs.length > 1 && "Runs are laid end to end.",
      model.breaks.length && "Open circles mark gains taken over from other models' runs.",
      estimate.length && leftOut,
      ratio > 0 &&
        Math.max(ratio, 1 / ratio) > APART &&
        `Line and diamond differ, through ${causes}: trust tuneline bench on a quiet one.`,
    ),
    shares: measured.length ? sentences("Each task with its default schedule, and with its best.", leftOut) : nothing,
    roofline: sentences(
      roof &&
        `The roof is ${figure(roof.gflops)} GFLOP/s in float32 and ${figure(roof.gbytes_per_second)} GB/s from memory,`,
      roof?.is_measured && "measured on the machine that ran the trials.",
      roof?.is_measured === false && "assumed from the target's description: no run in this log measured it.",
      ...integerPeaks(model).map(([name, peak]) => `For products in ${name} it is ${figure(peak)}.`),
      !roof && "The roof of this target is not known.",
      placed.length && "Larger dots take more of the model's time.",
      roof &&
        placed.length &&
        "A task can pass the roof, by a cache, Winograd's method or tensor cores.",
      roof && placed.length && !placed.some((part) => part.room) && "No task is below it.",
      !measured.length && nothing,
      measured.length > placed.length &&
        `Left out: ${counted(measured.length - placed.length, "task")} with no operations or bytes to count.`,
    ),
    budget: model.work
      ? `Building, timing and checking took ${duration(model.work)} of work, added up over the workers.`
      : "No task has been worked on.",
    tasks: sentences(
      `${counted(parts.length, "task")}, numbered from the costliest. Default and best are for one call.`,
      `Room is what all calls would save at the ${roof?.is_measured === false ? "assumed " : ""}roof.`,
      "Choose a heading to sort, and a task to see its trials.",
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
  if (rows.length && live.length) rows.push(["Not retired", "open to further trials", links(live)]);
  fillTable("retired", ["Retired as", "~Why", "~Tasks"], rows);
  if (!rows.length) byId("budget-note").append(" No task is retired.");
}

function showFailures({ failures, parts, trials }) {
  const [failed, retimes] = ["trials", "retimes"].map((field) =>
    sum(failures.map((each) => each.is_failure * each[field])),
  );
  const others = failures.filter((each) => !each.is_failure);
  const tally = (each) => `${whole(each.trials + each.retimes)} ${outcomeWords(each.outcome).toLowerCase()}`;
  const note = sentences(
    !trials ? "There were no trials." : `${failed ? whole(failed) : "None"} of ${counted(trials, "trial")} failed.`,
    retimes && `${counted(retimes, "schedule")} failed when timed again.`,
    others.length && `Not counted as failures: ${others.map(tally).join(", ")}.`,
    failed + retimes && "Reasons that differ only in their figures are listed once.",
  );
  fill("failures-note", note);
  const rows = failures.flatMap(({ outcome, trials, retimes, reasons }) => {
    const row = ({ count, example, tasks }) => [
      outcomeWords(outcome),
      whole(count),
      example,
      links(tasks.map((place) => parts[place])),
    ];
    const rest = trials + retimes - sum(reasons.map((each) => each.count));
    return [...reasons, ...(rest ? [{ count: rest, example: "other reasons", tasks: [] }] : [])].map(row);
  });
  fillTable("reasons", ["Kind", ">Count", "~Reason", "~Tasks"], rows);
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
    !confirmation
      ? "Not confirmed"
      : !confirmation.adopted
        ? `No: ${confirmation.reason}`
        : confirmation.changed === 0
          ? "Nothing changed"
          : "Yes",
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
