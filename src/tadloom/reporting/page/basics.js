// What every part of the page uses: elements, the packed data, and the spelling of numbers and regions.

const byId = (id) => document.getElementById(id);

// Users' text only ever enters the page as text. An element tells `about` itself when it is pointed at or focused.
function element(tag, text = "", { about, ...properties } = {}) {
  const made = Object.assign(document.createElement(tag), { textContent: text }, properties);
  if (about) made.dataset.about = about;
  return made;
}

// Fill a list with pairs of a value and its label.
function offer(select, options, chosen = "") {
  select.replaceChildren(...options.map(([value, label]) => element("option", label, { value })));
  select.value = chosen;
}

// Fill a description list with pairs of a term and its meaning.
function define(list, pairs) {
  list.replaceChildren(...pairs.flatMap(([term, meaning]) => [element("dt", term), element("dd", meaning)]));
}

function showTip(lines, x, y) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.map((line, i) => element(i || lines.length === 1 ? "div" : "b", line)));
  const { clientWidth, clientHeight } = document.documentElement;
  tip.style.left = "0";
  tip.style.left = `${clamp(x + 14, 4, clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${y + 16 + tip.offsetHeight < clientHeight ? y + 16 : Math.max(y - 24 - tip.offsetHeight, 0)}px`;
}

function listenForTips() {
  const explain = ({ target }) => {
    const item = target.closest?.("[data-about]");
    const { left, bottom } = item?.getBoundingClientRect() ?? {};
    showTip(item && [item.dataset.about], left - 14, bottom - 12);
  };
  addEventListener("pointerover", explain);
  addEventListener("focusin", (event) => event.target.id !== "map" && explain(event));
  for (const type of ["scroll", "keydown"]) addEventListener(type, () => showTip(null), true);
}

// Something that the address holds has changed.
const announce = () => document.dispatchEvent(new Event("statechange"));

function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

// What an object holds under a user's name, which may be that of a built-in property.
const entryOf = (object, name) => (object && Object.hasOwn(object, name) ? object[name] : undefined);
const rowsOn = (byChrom, chrom) => entryOf(byChrom, chrom) ?? [];

const UNITS = { "": 1, b: 1, bp: 1, k: 1e3, kb: 1e3, m: 1e6, mb: 1e6 };
const SIZE = /^(\d[\d,_]*(?:\.\d+)?) ?(bp?|[km]b?)?$/i;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const alphabetical = new Intl.Collator("en", { numeric: true }).compare;
const withCommas = (number) => (Math.round(number) + 0).toLocaleString("en-US");
const roughly = (number) => Number(number.toPrecision(2)).toLocaleString("en-US");
const listing = (names, most) => names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
const chromKey = (name) => String(name).toLowerCase().replace(/^(chr)?(0+(?=\d))?/, "").replace(/^mt$/, "m");
const sameChrom = (a, b) => chromKey(a) === chromKey(b);
const overlap = (a, b) => a.end >= b.start && a.start <= b.end && (a.chrom === b.chrom || sameChrom(a.chrom, b.chrom));

function formatRegion({ chrom, start, end }) {
  return start === end ? `${chrom}:${withCommas(start)}` : `${chrom}:${withCommas(start)}-${withCommas(end)}`;
}

function formatSize(bases, reach = bases) {
  const [scale, unit] = reach >= 1e6 ? [1e6, "Mb"] : reach >= 1e3 ? [1e3, "kb"] : [1, "bp"];
  return `${Number((bases / scale).toFixed(4))} ${unit}`;
}

// A p-value or q-value is never 0: a stored 0 was too small for a floating-point number.
function formatValue(value, { name, fractional }) {
  if (typeof value !== "number") return String(value ?? "NA");
  if (/[pq]value/.test(name) && value < 1e-300) return "<1e-300";
  if (!fractional || value === 0 || Math.abs(value) >= 100) return withCommas(value);
  return Math.abs(value) < 1e-3 ? value.toExponential(1) : value.toPrecision(3);
}

// "0.01", "0,01", "1e-3", "1,000,000", "5%" or "1.5Mb"; otherwise NaN. Commas before threes of digits are thousands.
function parseNumber(text) {
  const match = /^([-+]?[\d.,_]*\d(?:e[-+]?\d+)?) ?(%|bp?|[km]b?)?$/.exec(text.toLowerCase().replace("−", "-"));
  if (!match) return NaN;
  const grouped = /^[-+]?[1-9]\d*(,\d{3})+(\.|$)/.test(match[1]);
  const number = Number(match[1].replaceAll("_", "").replaceAll(",", grouped ? "" : "."));
  return match[2] === "%" ? number / 100 : match[2] ? Math.round(number * UNITS[match[2]]) : number;
}

// Ensembl writes "Chromosome 20: 10,618,332-10,654,694 reverse strand."
function fromEnsembl(text) {
  const short = text.replace(/\bchromosome +(?:chr)?(?=\w+ *:|(\d+\w?|[xy]|mt)\b)/i, "chr");
  return short.replace(/(?<=\d) +(forward|reverse) strand\.?/i, "");
}

// As on the command line: "chr2:8,000,000-48Mb", "chr2:8-48Mb", a BED line, or one position, whose start is its end.
function parseRegion(text) {
  const bed = /^\s*([^\s:]+)\s+(\d[\d,]*)\s+(\d[\d,]*)(\s|$)/.exec(text);
  const [, chrom, span] = bed ? [, bed[1], `${bed[2]}-${bed[3]}`] : (/^(.+):([^:]+)$/.exec(text) ?? []);
  const sides = span?.split(/[-‐-―−]|\.\./).map((side) => SIZE.exec(side.trim()));
  if (!sides || sides.length > 2 || sides.includes(null)) return null;
  const [[first, , firstUnit = ""], [last, , lastUnit = ""]] = [sides[0], sides.at(-1)];
  let [start, end] = [first, last].map(parseNumber);
  // A unit that is written once holds for both ends, if they are then in order.
  if (!firstUnit && (parseNumber(first + lastUnit) < end || start % 1)) start = parseNumber(first + lastUnit);
  if (!lastUnit && (end < start || end % 1)) end = parseNumber(last + firstUnit);
  return start <= end ? { chrom: chrom.trim(), start, end } : null;
}
