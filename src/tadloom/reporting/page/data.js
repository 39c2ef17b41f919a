// Unpacking the page's data, and reading and writing genomic positions. Users' text only ever enters the page as text.

const byId = (id) => document.getElementById(id);

function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

const unpackJson = (base64) => inflate(base64).json();
const unpackBytes = async (base64) => new Uint8Array(await inflate(base64).arrayBuffer());

const withCommas = (number) => Math.round(number).toLocaleString("en-US");
const formatRegion = ({ chrom, start, end }) => `${chrom}:${withCommas(start)}-${withCommas(end)}`;
const sameChrom = (a, b) => a.toLowerCase().replace(/^chr/, "") === b.toLowerCase().replace(/^chr/, "");

function formatSize(bases, reach = bases) {
  const [scale, unit] = reach >= 1e6 ? [1e6, "Mb"] : [1e3, "kb"];
  return `${Number((bases / scale).toFixed(4))} ${unit}`;
}

// A region as the command line takes it: "chr2:8,000,000-48Mb".
function parseRegion(text) {
  const match = /^(.+):([\d.]+)([km]?)b?p?-([\d.]+)([km]?)b?p?$/i.exec(text.replace(/[,\s]/g, ""));
  if (!match) return null;
  const [, chrom, from, fromUnit, to, toUnit] = match;
  const scale = (unit) => ({ "": 1, k: 1e3, m: 1e6 })[unit.toLowerCase()];
  const start = from * scale(fromUnit);
  const end = to * scale(toUnit);
  return start < end ? { chrom, start, end } : null;
}
