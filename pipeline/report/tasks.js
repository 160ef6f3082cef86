// The table of tasks, its orders, and the command that tunes one of them.

const overBest = ({ task }, amount) => (amount && task.best_ms ? amount / task.best_ms : NaN);

/** By their names in the address. A column sorts from its greatest value, unless it `rises`. NaN is always last. */
const COLUMNS = {
  number: { title: ">#", value: (part) => part.place + 1, text: String, rises: true },
  name: { title: "~Task", value: (part) => part.task.name, text: (name, part) => link(part, name), rises: true },
  key: { title: "Key", value: (part) => part.task.key, text: (key) => code(key.slice(0, 8)), rises: true },
  roof: { title: ">Of roof", value: (part) => overBest(part, part.task.roof_ms), text: percent, rises: true },
  room: { title: ">Room ms", value: (part) => part.room, text: figure },
  share: { title: ">Of model", value: (part) => part.share, text: percent },
  calls: { title: ">Calls", value: (part) => part.count, text: whole },
  trials: { title: ">Trials", value: (part) => part.task.trials.scores.length, text: whole },
  default: { title: ">Default ms", value: (part) => part.task.default_ms ?? NaN, text: figure },
  best: { title: ">Best ms", value: (part) => part.task.best_ms ?? NaN, text: figure },
  speedup: { title: ">Speed-up", value: (part) => overBest(part, part.task.default_ms), text: times },
  gflops: { title: ">GFLOP/s", value: (part) => overBest(part, part.task.flops) / 1e6, text: figure },
  gbytes: { title: ">GB/s", value: (part) => overBest(part, part.task.nbytes) / 1e6, text: figure },
};

/** The log does not know the model's file. */
function commandFor({ task }) {
  const words = ["tuneline", "run", "MODEL", "--log", LOG, ...shown.model.options, "--task", task.key];
  const unbroken = words.flatMap((word) => [" ", element("span", {}, shellWord(word))]).slice(1);
  return element("code", { className: "command" }, ...unbroken);
}

/** An order is a column's name, with a "-" before it if the values fall. */
const columnOf = (sort) => sort.replace(/^-/, "");

function sortedParts() {
  const { value } = COLUMNS[columnOf(shown.sort)];
  const sign = shown.sort.startsWith("-") ? -1 : 1;
  const compare = (a, b) =>
    typeof a === "string" ? sign * a.localeCompare(b, "en", { numeric: true }) : isNaN(a) - isNaN(b) || sign * (a - b);
  return [...shown.model.parts].sort((a, b) => compare(value(a), value(b)) || a.place - b.place);
}

function sortBy(name) {
  const rises = columnOf(shown.sort) === name ? shown.sort !== name : COLUMNS[name].rises;
  const { scrollLeft } = byId("tasks");
  choose({ sort: rises ? name : `-${name}` });
  byId("tasks").scrollLeft = scrollLeft;
  byId(`sort-${name}`).focus({ preventScroll: true });
}

/** A browser leaves a focused heading where it is if any of it is within the table, even under the names. */
function reveal({ target }) {
  if (target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function showTasks() {
  const parts = sortedParts();
  const columns = Object.values(COLUMNS);
  const rows = parts.map((part) => columns.map(({ value, text }) => text(value(part), part)));
  fillTable(
    "tasks",
    columns.map(({ title }) => title),
    rows,
  );
  byId("tasks")
    .querySelectorAll("th")
    .forEach((head, place) => {
      const name = Object.keys(COLUMNS)[place];
      const properties = { type: "button", id: `sort-${name}`, onclick: () => sortBy(name), onfocus: reveal };
      head.replaceChildren(element("button", properties, head.textContent));
      if (name === columnOf(shown.sort)) head.ariaSort = name === shown.sort ? "ascending" : "descending";
    });
  byId("tasks")
    .querySelectorAll("tbody tr")
    .forEach((row, place) => (row.dataset.place = parts[place].place));
  const [first] = parts;
  fill("first", ...(first ? [`To tune only the first row, #${first.place + 1}: `, commandFor(first)] : []));
}

function markChosenRow() {
  for (const row of byId("tasks").querySelectorAll("tbody tr"))
    row.ariaCurrent = Number(row.dataset.place) === shown.part.place;
}
