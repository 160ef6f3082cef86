// Figures as words, and words as elements. A log's text reaches the page through `element` and a chart through
// `plain`. Neither reads it as markup.

const NOTHING = "–";

const OUTCOMES = { wrong: "Wrong result", build_failed: "Build failed", crashed: "Crashed", timed_out: "Timed out" };
const isFailure = (outcome) => Object.hasOwn(OUTCOMES, outcome);
const outcomeWords = (outcome) =>
  isFailure(outcome) ? OUTCOMES[outcome] : outcome.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const highest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const lowest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);

const whole = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Three significant digits, or all of the whole ones. */
function figure(value) {
  if (!Number.isFinite(value)) return NOTHING;
  return value >= 99.95 || value === 0 ? whole(Math.round(value)) : value.toPrecision(3);
}

const ms = (value) => (value == null ? NOTHING : `${figure(value)} ms`);
const times = (ratio) => (Number.isFinite(ratio) ? `${ratio.toFixed(2)}×` : NOTHING);
const percent = (share) => (Number.isFinite(share) ? `${(share * 100).toFixed(share < 0.0995 ? 1 : 0)}%` : NOTHING);

/** The unit that suits a time, and its seconds. */
const unitFor = (seconds) => (seconds < 300 ? ["s", 1] : seconds < 10800 ? ["min", 60] : ["h", 3600]);

function duration(seconds) {
  const [unit, size] = unitFor(seconds);
  return `${(seconds / size).toFixed(seconds < 0.995 ? 2 : 1)} ${unit}`;
}

/** Cut in the middle, since tasks' names differ at both ends. */
function shortened(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  const start = Math.floor(most * 0.4);
  return `${letters.slice(0, start).join("")}…${letters.slice(start + 1 - most).join("")}`;
}

/** As a POSIX shell reads it back. */
const shellWord = (text) => (/^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** Plotly reads some tags and entities in any text. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Plotly wraps nothing itself. */
function hover(...lines) {
  const width = innerWidth < 600 ? 34 : 64;
  const piece = new RegExp(`.{1,${width}}(?: |$)|.{${width}}`, "gsu");
  return lines
    .flatMap((line) => line.match(piece) ?? [])
    .map(plain)
    .join("<br>");
}

function scheduleOf(trials, number) {
  const [form, ...values] = trials.schedules[number];
  const [template, ...knobs] = trials.forms[form];
  const spelt = (value) => (value === true ? "True" : value === false ? "False" : value); // as the commands print it
  return `${template}(${knobs.map((knob, place) => `${knob}=${spelt(values[place])}`).join(", ")})`;
}

function problemOf(trials, number) {
  const problem = trials.untimed[number];
  return problem && [outcomeWords(problem[0]), problem[1]].filter(Boolean).join(": ");
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const code = (text) => element("code", {}, text);

function fill(id, ...children) {
  byId(id).replaceChildren(...children.filter(Boolean));
}

const sentences = (...all) => all.filter(Boolean).join(" ");

/** A column whose title starts with ">" holds numbers, and one that starts with "~" wraps. */
function fillTable(id, columns, rows) {
  const classes = columns.map((title) => ({ ">": "number", "~": "wraps" })[title[0]] ?? "");
  const row = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, place) => element(tag, { className: classes[place] }, ...[cell].flat())));
  const head = element(
    "thead",
    {},
    row(
      "th",
      columns.map((title) => title.replace(/^[>~]/, "")),
    ),
  );
  const body = element("tbody", {}, ...rows.map((cells) => row("td", cells)));
  fill(id, rows.length && element("table", {}, head, body));
}

function fillTerms(id, terms) {
  const pair = ([term, ...rest]) => element("div", {}, element("dt", {}, term), element("dd", {}, ...rest));
  fill(id, ...terms.filter(Boolean).map(pair));
}
