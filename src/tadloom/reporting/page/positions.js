// Reading and writing numbers, sizes and regions. Regions are spelled as on the command line.

const UNITS = { "": 1, b: 1, bp: 1, k: 1e3, kb: 1e3, m: 1e6, mb: 1e6 };
const SIZE = /^(\d[\d,_]*(?:\.\d+)?) ?(bp?|[km]b?)?$/i;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const withCommas = (number) => (Math.round(number) + 0).toLocaleString("en-US");
const chromKey = (name) => String(name).toLowerCase().replace(/^(chr)?(0+(?=\d))?/, "").replace(/^mt$/, "m");
const sameChrom = (a, b) => chromKey(a) === chromKey(b);

function formatRegion({ chrom, start, end }) {
  return start === end ? `${chrom}:${withCommas(start)}` : `${chrom}:${withCommas(start)}-${withCommas(end)}`;
}

function formatSize(bases, reach = bases) {
  const [scale, unit] = reach >= 1e6 ? [1e6, "Mb"] : reach >= 1e3 ? [1e3, "kb"] : [1, "bp"];
  return `${Number((bases / scale).toFixed(4))} ${unit}`;
}

function formatValue(value, fractional = true) {
  if (value === null) return "NA";
  if (typeof value !== "number") return String(value);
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

// "chr2:8,000,000-48Mb", "chr2:8-48Mb", a BED line, or one position, whose start is its end; otherwise null.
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
