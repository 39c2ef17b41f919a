// The legend: its entries, and their two forms, on the page and in a saved picture.

const RAMP = 70;

// Each entry has a `name` and what it is `about`, and a `glyph` with its `colour`, or a `ramp` of colours.
function legendEntries(viewer, terms) {
  const { scene, tile, layout, chosen, view } = viewer;
  const layers = layout.maps.map(({ layer }) => scene.layers[layer]);
  const colour = (rgba) => `rgb(${rgba.slice(0, 3)})`;
  const entries = [];
  const add = (glyph, colour, name, about) => entries.push({ glyph, colour, name, about });
  if (tile.range && layers.some((layer) => layer.mapped)) {
    const [low, high] = tile.limits(layout.depth).map((limit) => Number(limit.toPrecision(2)).toLocaleString("en-US"));
    entries.push({
      ramp: scene.palette.slice(1).filter((_, i) => i % 17 === 0).map(colour),
      name: `${low} to ${high} contacts`,
      about: "Balanced contacts between two bins, on a logarithmic scale; several maps are scaled to the same depth. A point lies midway between its two bins, as high as they are apart.",
    });
    add("■", colour(scene.palette[0]), "not measured", "Grey cells are of a bin with too few contacts, as in repeats and centromeres, or lie outside the analysed region.");
  }
  const levels = new Set(viewer.outlined ? layers.flatMap((layer) => rowsOn(layer.domains, view.chrom).map((domain) => domain[2])) : []);
  scene.level_colours.slice(0, Math.max(0, ...levels)).forEach((each, i) => {
    const about = i ? `A domain inside one of level ${i}.` : "A domain that no other contains.";
    add("∧", each, `level ${i + 1}${i + 1 < scene.level_colours.length ? "" : "+"}`, about);
  });
  const kinds = new Set(layout.marks.flatMap(({ track }) => rowsOn(track.marks, view.chrom).map((mark) => mark[1])));
  for (const [kind, mark] of Object.entries(scene.marks)) if (kinds.has(kind)) add(mark.glyph, mark.colour, kind, terms[kind]);
  for (const { colour, name } of layers.filter((layer) => layer.scored)) {
    add("━", colour, layers.length > 1 ? name : "score", "The score: how much each edge between two bins looks like a boundary.");
  }
  if (layout.genes) add("▬", FRAME, "gene without room for its name", "Point at it, or zoom in, to see its name.");
  if (chosen?.chrom === view.chrom) add("━", CHOSEN, "chosen", "The chosen row, in the conditions where it holds. A split or merge also has its domains outlined.");
  return entries;
}

function writeLegend(entries) {
  const items = entries.map(({ glyph, colour, ramp, name, about }) => {
    const [item, symbol] = [element("span", name), element("i", glyph, { className: ramp ? "ramp" : "" })];
    if (ramp) symbol.style.background = `linear-gradient(to right, ${ramp})`;
    else symbol.style.color = colour;
    item.prepend(symbol);
    return explained(item, about);
  });
  byId("legend").replaceChildren(...items);
  define(byId("legend-meanings"), entries.map(({ name, about }) => [name, about]));
}

// Give each entry its `x` and `y`, in lines that start at `left`.
function placeLegend(pen, entries, left, width) {
  let [x, y] = [0, 10];
  return entries.map((entry) => {
    const symbol = entry.ramp ? RAMP + 5 : 16;
    const length = symbol + pen.measure(entry.name);
    if (x && x + length > width) [x, y] = [0, y + 18];
    x += length + 14;
    return { ...entry, x: left + x - length - 14, y, symbol };
  });
}

function drawLegend(pen, placed) {
  for (const { glyph, colour, ramp, name, x, y, symbol } of placed) {
    if (ramp) ramp.forEach((each, i) => pen.box(x + (RAMP * i) / ramp.length, y - 5, RAMP / ramp.length + 0.5, 10, each));
    else pen.text(glyph, x, y, { colour });
    pen.text(name, x + symbol, y);
  }
}
