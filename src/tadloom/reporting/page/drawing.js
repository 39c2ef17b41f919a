// Drawing a window of the genome: the maps, turned by 45 degrees, the tracks under them, and the legend.
// All of it is drawn from a `frame`, which `Viewer.frame` makes.

const [INK, SOFT, FRAME, CHOSEN, GENE, GAINED] = ["#1a1a1a", "#5c6470", "#8c8c8c", "#8a00e6", "#0072b2", "#00b4d8"];
const FONT = "system-ui, sans-serif";
// A row's `presence` has one of these letters for each condition.
const [PRESENT, ABSENT, UNCLEAR] = "pau";
// Heights and widths, in CSS pixels.
const ROW = { name: 17, gap: 3, marks: 20, scores: 58, eigenvector: 36, peaks: 16, features: 24, axis: 26 };
const NARROW = 600;
const RAMP = 70;

// One analysed region's contacts and scores, unpacked. The `grid` holds the size of a bin and the number of diagonals.
class Tile {
  static async unpack(grid, region, scene) {
    const all = (each) => Promise.all(each.map(async (bytes) => bytes && new Uint8Array(await inflate(bytes).arrayBuffer())));
    const [cells, scores] = await Promise.all([all(grid.tiles[region.index].cells), all(scene.scores[region.index])]);
    return Object.assign(new Tile(), grid.tiles[region.index], { cells, scores, grid, region, scene });
  }

  get origin() {
    return this.region.start - (this.region.start % this.grid.bin);
  }

  bin(position) {
    return Math.floor((position - this.origin) / this.grid.bin);
  }

  // The colour code of two bins: 0 if they were not measured, and undefined if the page does not hold them.
  code(map, i, j) {
    const [{ diagonals }, cells] = [this.grid, this.cells[map]];
    return cells && i >= 0 && j - i < diagonals && j * diagonals < cells.length ? cells[i * diagonals + j - i] : undefined;
  }

  contacts(code) {
    const [low, high] = this.range;
    return low * (high / low) ** ((code - 1) / (this.scene.shades - 2));
  }

  // The contacts that are white and darkest in a view that reaches `depth` from the diagonal.
  limits(depth) {
    const step = Math.floor(depth / this.grid.bin / this.scene.floor_step);
    return [this.floors[clamp(step - 1, 0, this.floors.length - 1)], this.range[1]];
  }

  // For each code, its four bytes in an image.
  colours(depth) {
    const { palette, shades } = this.scene;
    const [low, high] = this.limits(depth);
    const share = (code) => clamp(Math.log(this.contacts(code) / low) / Math.log(high / low), 0, 1);
    const colours = Array.from({ length: shades }, (_, code) => palette[code && 1 + Math.round(share(code) * (palette.length - 2))]);
    return new Uint32Array(Uint8Array.from(colours.flat()).buffer);
  }

  // A score's code is 0 where nothing was measured, and otherwise 1 to 255 across the range of the scores.
  score(layer, position) {
    const { score_step: step, score_range: [low, high] } = this.scene;
    const code = this.scores[layer]?.[Math.round((position - this.region.start) / step)];
    return code ? low + ((high - low) * (code - 1)) / 254 : null;
  }
}

// Where the parts of a picture lie: a panel for each map, then the rows of the tracks, then the axis.
class Layout {
  constructor({ view, maps, tracks, peaks, variants, genome, scene, tile, isSmall }, fullWidth) {
    Object.assign(this, { view, fullWidth, narrow: fullWidth < NARROW, height: 0 });
    this.left = isSmall ? 1 : this.narrow ? 48 : 62;
    this.width = Math.max(fullWidth - this.left - 6, 100);
    this.basesPerPixel = (view.end - view.start) / this.width;
    const mapHeight = Math.max(Math.round(this.width * ([0.22, 0.15][maps.length - 1] ?? 0.075)), maps.length > 2 ? 52 : 80);
    // Domains are right-angled, unless the page holds too few diagonals to fill the panel that way.
    this.depth = Math.min(2 * mapHeight * this.basesPerPixel, tile.grid.bin * (tile.grid.diagonals - 1));
    // Names stand outside the maps. Of two maps, the second hangs below the first as its mirror image.
    this.maps = maps.map((map, i) => {
      const down = maps.length === 2 && i === 1;
      const [first, second] = down ? [this.add(mapHeight), this.add(ROW.name)] : [this.add(ROW.name), this.add(mapHeight)];
      this.add(ROW.gap);
      return { ...map, down, ...(down ? first : second), nameY: (down ? second : first).top + ROW.name / 2 + 1 };
    });
    this.tracksTop = this.height;
    const named = (height, isNamed) => ({ nameY: isNamed ? this.add(ROW.name - 3).top + 8 : null, ...this.add(height) });
    this.marks = tracks.map((track) => ({ track, ...named(ROW.marks, tracks.length > 1) }));
    this.scores = !isSmall && scene.score_name && this.add(ROW.scores);
    const hasEigenvector = maps.some(({ layer }) => rowsOn(scene.layers[layer].eigenvector, view.chrom).length);
    this.eigenvector = !isSmall && hasEigenvector && this.add(ROW.eigenvector);
    this.peaks = peaks.map((each) => ({ peaks: each, ...named(ROW.peaks, true) }));
    this.variants = variants.length > 0 && this.add(2 * ROW.features + 8);
    this.genes = genome.hasGenes && this.add(ROW.features * (this.narrow ? 2 : 3) + 8);
    this.axis = this.add(ROW.axis);
  }

  add(height) {
    this.height += height;
    return { top: this.height - height, height };
  }

  x(position) {
    return this.left + (position - this.view.start) / this.basesPerPixel;
  }

  position(x) {
    return this.view.start + (x - this.left) * this.basesPerPixel;
  }

  // In a map's panel, the height of a distance between two loci, and the reverse.
  y({ top, height, down }, distance) {
    return top + height * (down ? distance / this.depth : 1 - distance / this.depth);
  }

  distance({ top, height, down }, y) {
    return this.depth * (down ? (y - top) / height : 1 - (y - top) / height);
  }

  inView(start, end = start) {
    return end >= this.view.start && start <= this.view.end;
  }
}

// Lines, boxes and text on a canvas with a white ground.
class Pen {
  constructor(canvas, width, height, ratio) {
    Object.assign(canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
    Object.assign(this, { ratio, context: canvas.getContext("2d") });
    this.box(0, 0, canvas.width, canvas.height, "#fff");
    this.context.scale(ratio, ratio);
    this.context.textBaseline = "middle";
  }

  // The line breaks where a point is missing.
  line(points, colour, width = 1, dashes = []) {
    const { context } = this;
    Object.assign(context, { strokeStyle: colour, lineWidth: width });
    context.setLineDash(dashes);
    context.beginPath();
    points.forEach((point, i) => point && context[points[i - 1] ? "lineTo" : "moveTo"](...point));
    context.stroke();
  }

  ring(x, y, radius, colour, width) {
    const around = Array.from({ length: 25 }, (_, i) => (i * Math.PI) / 12);
    this.line(around.map((angle) => [x + radius * Math.cos(angle), y + radius * Math.sin(angle)]), colour, width);
  }

  box(x, y, width, height, colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(x, y, width, height);
  }

  text(words, x, y, { align = "left", colour = INK, font = "12px", room } = {}) {
    Object.assign(this.context, { textAlign: align, fillStyle: colour, font: `${font} ${FONT}` });
    this.context.fillText(words, x, y, room);
  }

  measure(words, font = "12px") {
    this.context.font = `${font} ${FONT}`;
    return this.context.measureText(words).width;
  }

  within(x, y, width, height, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(x, y, width, height);
    this.context.clip();
    draw();
    this.context.restore();
  }
}

// Round numbers from `low` to `high`, at most about `count` of them.
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// Draw on a canvas of this width, and return the layout.
function paintOn(canvas, frame, width, ratio) {
  const layout = new Layout(frame, width);
  paint(new Pen(canvas, width, layout.height, ratio), layout, frame);
  return layout;
}

function paint(pen, layout, frame) {
  const { chosen, scene, view } = frame;
  const { left, width, tracksTop, axis } = layout;
  for (const panel of layout.maps) drawMap(pen, layout, panel, frame);
  pen.within(left, tracksTop, width, axis.top - tracksTop, () => {
    const guides = ["boundary", "variant"].includes(chosen?.shape) ? [chosen.start, chosen.end] : [];
    const end = layout.genes ? layout.genes.top + 6 : axis.top;
    for (const x of guides.map((position) => layout.x(position))) pen.line([[x, tracksTop], [x, end]], CHOSEN, 1, [5, 4]);
    for (const row of layout.marks) drawMarks(pen, layout, row, scene);
    if (layout.scores) drawScores(pen, layout, frame);
    if (layout.eigenvector) drawEigenvector(pen, layout, frame);
    for (const row of layout.peaks) drawPeaks(pen, layout, row);
    if (layout.variants) drawVariants(pen, layout, frame);
    if (layout.genes) drawGenes(pen, layout, frame);
  });
  drawAxis(pen, layout);
  if (frame.isSmall) return;
  const label = (words, y, colour = INK) => pen.text(words, left - 4, y, { align: "right", colour, font: "11px", room: left - 4 });
  for (const panel of layout.maps) {
    const distances = ticks(1, layout.depth * 0.93, panel.height > 90 ? 3 : 2);
    for (const distance of distances) label(formatSize(distance, layout.depth), layout.y(panel, distance), SOFT);
  }
  for (const [name, row] of [[scene.score_name, layout.scores], ["Variants", layout.variants], ["Genes", layout.genes]]) {
    if (row) label(name, row.top + row.height / 2);
  }
  if (layout.scores) {
    label(Number(scene.score_range[1].toFixed(1)), layout.scores.top + 5, SOFT);
    label(Number(scene.score_range[0].toFixed(1)), layout.scores.top + layout.scores.height - 6, SOFT);
  }
  if (layout.eigenvector) {
    const isUnnamed = layout.maps.some(({ layer }) => scene.layers[layer].unnamed.includes(view.chrom));
    [...(isUnnamed ? "+−" : "AB")].forEach((side, i) => label(side, layout.eigenvector.top + 9 + 18 * i));
  }
  label(view.chrom, axis.top + 14);
}

function drawMap(pen, layout, panel, { scene, tile, view, chosen, outlined, isSmall }) {
  const { domains, unclear, blocks, loops } = scene.layers[panel.layer];
  const { left, width, depth } = layout;
  const cell = (a, b) => [layout.x((a + b) / 2), layout.y(panel, Math.abs(b - a))];
  const triangle = ({ start, end }) => [cell(start, start), cell(start, end), cell(end, end)];
  const emphasise = (points, weight, dashes, colour = CHOSEN) => {
    pen.line(points, "#fff", weight + 2, dashes);
    pen.line(points, colour, weight, dashes);
  };
  if (tile.cells[panel.map]) drawCells(pen, layout, panel, tile);
  pen.within(left, panel.top, width, panel.height, () => {
    const shown = outlined ? rowsOn(domains, view.chrom).filter(([start, end]) => layout.inView(start, end)) : [];
    const weight = shown.length > width / 8 ? 0.6 : 1.3;
    for (const [start, end] of shown) pen.line(triangle({ start, end }), "#ffffff8c", 2.1 * weight);
    for (const [start, end, level] of shown.sort((a, b) => b[2] - a[2])) {
      pen.line(triangle({ start, end }), scene.level_colours[Math.min(level, scene.level_colours.length) - 1], weight);
    }
    for (const [start, end] of outlined ? rowsOn(blocks, view.chrom) : []) pen.line(triangle({ start, end }), SOFT, 1, [1, 3]);
    // The ring of a loop that is short for the window would hide the diagonal.
    const ringed = outlined ? rowsOn(loops, view.chrom).filter(([start, end]) => end - start > 24 * layout.basesPerPixel) : [];
    for (const [start, end] of ringed) pen.ring(...cell(start, end), 5, GENE, 1.3);
    const doubtful = outlined ? rowsOn(unclear, view.chrom).filter(([position]) => layout.inView(position)) : [];
    for (const [position] of doubtful.length < width / 14 ? doubtful : []) {
      const [x, y] = [layout.x(position), layout.y(panel, 0) + (panel.down ? 7 : -7)];
      pen.box(x - 5, y - 6, 10, 12, "#fff");
      pen.text("?", x, y + 1, { align: "center", font: "600 11px" });
    }
    if (!chosen) return;
    const { shape, start, end } = chosen;
    const presence = chosen.presence?.[panel.layer] ?? PRESENT;
    const upright = (position, from = 0) => [from, depth].map((distance) => [layout.x(position), layout.y(panel, distance)]);
    // A small picture is there to show the cells, so its boundary is marked only at the far edge.
    if (isSmall && shape === "boundary") return emphasise(upright(start, 0.8 * depth), 2);
    for (const domain of chosen.domains.get(panel.layer) ?? []) emphasise(triangle(domain), 2);
    if (presence === ABSENT) return;
    if (shape === "loop") return pen.ring(...cell(start, end), 10, CHOSEN, 2.5);
    if (shape === "domain") emphasise(triangle(chosen), 3);
    else if (shape === "boundary") emphasise(upright(start), 2, presence === UNCLEAR ? [2, 7] : [6, 4]);
    else if (shape === "variant") for (const position of new Set([start, end])) emphasise(upright(position), 1.5, [6, 4]);
    else pen.box(layout.x(start), panel.top, Math.max(layout.x(end) - layout.x(start), 2), panel.height, `${CHOSEN}30`);
    if (!["domain", "boundary"].includes(shape)) emphasise([cell(start, start), cell(end, end)], 8);
    for (const gains of chosen.gains) emphasise([cell(gains.start, gains.start), cell(gains.end, gains.end)], 8, [], GAINED);
  });
  const [right, bottom] = [left + width, panel.top + panel.height];
  pen.line([[left, panel.top], [right, panel.top], [right, bottom], [left, bottom], [left, panel.top]], FRAME);
  pen.text(panel.name, left, panel.nameY, { font: "600 12px", room: width });
}

function drawCells(pen, layout, panel, tile) {
  const [columns, rows] = [layout.width, panel.height].map((size) => Math.round(size * pen.ratio));
  const image = pen.context.createImageData(columns, rows);
  const [pixels, colours] = [new Uint32Array(image.data.buffer).fill(0xffffffff), tile.colours(layout.depth)];
  for (let row = 0; row < rows; row++) {
    const half = layout.distance(panel, panel.top + (row + 0.5) / pen.ratio) / 2;
    for (let column = 0; column < columns; column++) {
      const middle = layout.view.start + ((column + 0.5) * layout.basesPerPixel) / pen.ratio;
      pixels[row * columns + column] = colours[tile.code(panel.map, tile.bin(middle - half), tile.bin(middle + half)) ?? 0];
    }
  }
  const { e, f } = pen.context.getTransform();
  pen.context.putImageData(image, Math.round(e + layout.left * pen.ratio), Math.round(f + panel.top * pen.ratio));
}

function drawMarks(pen, layout, { track, top, height, nameY }, scene) {
  if (nameY) pen.text(track.name, layout.left, nameY, { colour: SOFT, font: "11px", room: layout.width });
  const marks = rowsOn(track.marks, layout.view.chrom).filter(([position]) => layout.inView(position));
  const font = marks.length > layout.width / 10 ? "8px" : "13px";
  for (const [position, kind] of marks.sort((a, b) => scene.marks[b[1]].steady - scene.marks[a[1]].steady)) {
    const { glyph, colour } = scene.marks[kind];
    pen.text(glyph, layout.x(position), top + height / 2, { align: "center", colour, font });
  }
}

function drawScores(pen, layout, { scene, tile, view }) {
  const { score_step: step, score_range: [low, high] } = scene;
  const { top, height } = layout.scores;
  const first = view.start - ((view.start - view.region.start) % step);
  for (const { layer } of layout.maps) {
    const points = Array.from({ length: Math.ceil((view.end - first) / step) + 1 }, (_, i) => {
      const score = tile.score(layer, first + i * step);
      return score !== null && [layout.x(first + i * step), top + 2 + ((height - 4) * (high - score)) / (high - low)];
    });
    pen.line(points, scene.layers[layer].colour, points.length > layout.width ? 0.6 : 1.4);
  }
}

function drawEigenvector(pen, layout, { scene, view }) {
  const { top, height } = layout.eigenvector;
  const y = (value) => top + (height * (1 - clamp(value / 1.2, -1, 1))) / 2;
  pen.line([[layout.left, y(0)], [layout.left + layout.width, y(0)]], FRAME, 0.6);
  for (const { eigenvector, colour } of layout.maps.map(({ layer }) => scene.layers[layer])) {
    const bins = rowsOn(eigenvector, view.chrom).filter(([start, end]) => layout.inView(start, end));
    const steps = bins.flatMap(([start, end, value], i) => [
      ...(bins[i - 1]?.[1] === start ? [] : [null]),
      [layout.x(start), y(value)],
      [layout.x(end), y(value)],
    ]);
    pen.line(steps, colour, bins.length > layout.width / 2 ? 0.7 : 1.4);
  }
}

// The sites of a file of peaks that are in view, as start, end and strand.
function sitesInView(layout, peaks) {
  const sites = [];
  for (const [strand, steps] of Object.entries(entryOf(peaks.sites, layout.view.chrom) ?? {})) {
    for (let i = 0, end = 0; i < steps.length; i += 2) {
      const start = end + steps[i];
      end = start + steps[i + 1];
      if (layout.inView(start, end)) sites.push([start, end, strand]);
    }
  }
  return sites;
}

function drawPeaks(pen, layout, { peaks, top, height, nameY }) {
  pen.text(peaks.name, layout.left, nameY, { colour: SOFT, font: "11px", room: layout.width });
  const sites = sitesInView(layout, peaks);
  for (const [start, end, strand] of sites) {
    const [x, length] = [layout.x(start), Math.max((end - start) / layout.basesPerPixel, 1)];
    const [y, tall] = strand === "." ? [top + 2, height - 4] : [strand === "+" ? top : top + height / 2, height / 2];
    if (strand === "." || length > 8 || sites.length > layout.width) pen.box(x, y, length, tall, peaks.colour);
    else pen.text(strand === "+" ? "▶" : "◀", x + length / 2, y + tall / 2, { align: "center", colour: peaks.colour, font: "9px" });
  }
}

// Bars with names, in rows. Those that come first get the room; the others share a grey row. Returns where they lie.
function drawFeatures(pen, layout, { top, height }, features, font) {
  const rows = Array.from({ length: Math.floor(height / ROW.features) }, () => []);
  return features.map((feature) => {
    const { start, end, label, isChosen, colour } = feature;
    const [from, to] = [Math.max(start, layout.view.start), Math.min(end, layout.view.end)].map((position) => layout.x(position));
    const half = pen.measure(label, font) / 2;
    const middle = clamp((from + to) / 2, layout.left + half, layout.left + layout.width - half);
    const [left, right] = [Math.min(from, middle - half) - 3, Math.max(to, middle + half) + 3];
    const row = rows.findIndex((taken) => taken.every(([a, b]) => right <= a || b <= left));
    const y = top + 2 + ROW.features * (row < 0 ? rows.length : row);
    pen.box(from, y, Math.max(to - from, 1), 4, isChosen ? CHOSEN : row < 0 ? FRAME : colour);
    if (row < 0) return { feature, left: from - 2, right: to + 2, top: y - 2, height: 8 };
    rows[row].push([left, right]);
    pen.text(label, middle, y + 12, { align: "center", font, colour: isChosen ? CHOSEN : INK });
    return { feature, left, right, top: y - 2, height: ROW.features };
  });
}

// The genes that were sought, or that the chosen row names, come first and in their order; then those at a chosen
// boundary; then the longest.
function drawGenes(pen, layout, { genome, view, chosen, sought }) {
  const first = [...(chosen?.genes ?? []), ...sought].reverse();
  const reach = 2 * genome.resolution;
  const isNear = (gene) => chosen?.shape === "boundary" && gene.start - reach <= chosen.start && chosen.start <= gene.end + reach;
  const genes = genome.genesIn(view).map((gene) => {
    const label = { "+": `${gene.symbol} ›`, "-": `‹ ${gene.symbol}` }[gene.strand] ?? gene.symbol;
    const place = first.indexOf(gene.symbol);
    return { ...gene, label, colour: GENE, priority: place + isNear(gene) / 2, isChosen: place >= 0 };
  });
  layout.genes.drawn = drawFeatures(pen, layout, layout.genes, genes.sort((a, b) => b.priority - a.priority), "italic 11px");
}

function drawVariants(pen, layout, { variants, view, chosen }) {
  const inView = variants.filter((each) => overlap(each, view));
  const shown = inView.map((each) => ({ ...each, colour: INK, isChosen: each.name === chosen?.variant }));
  layout.variants.drawn = drawFeatures(pen, layout, layout.variants, shown.sort((a, b) => b.isChosen - a.isChosen), "11px");
}

function drawAxis(pen, layout) {
  const { left, width, view, axis: { top } } = layout;
  pen.line([[left, top], [left + width, top]], INK);
  for (const position of ticks(view.start, view.end, width / (layout.narrow ? 70 : 110))) {
    const [x, words] = [layout.x(position), formatSize(position, view.end)];
    pen.line([[x, top], [x, top + 4]], INK);
    const half = pen.measure(words) / 2;
    if (x - half > left && x + half < layout.fullWidth) pen.text(words, x, top + 14, { align: "center" });
  }
}

// Each entry has a `name` and what it is `about`, and a `glyph` with its `colour`, or a `ramp` of colours.
function legendEntries(layout, { scene, tile, chosen, view, outlined, terms }) {
  const layers = layout.maps.map(({ layer }) => scene.layers[layer]);
  const colour = (rgba) => `rgb(${rgba.slice(0, 3)})`;
  const entries = [];
  const add = (glyph, colour, name, about) => entries.push({ glyph, colour, name, about });
  if (layout.maps.some(({ map }) => tile.cells[map])) {
    entries.push({
      ramp: scene.palette.slice(1).filter((_, i) => i % 17 === 0).map(colour),
      name: `${tile.limits(layout.depth).map(roughly).join(" to ")} contacts`,
      about: "Balanced contacts between two bins, on a logarithmic scale; several maps are scaled to the same depth. A point lies midway between its two bins, as high as they are apart.",
    });
    add("■", colour(scene.palette[0]), "not measured", "Grey cells are of a bin with too few contacts, as in repeats and centromeres, or lie outside the analysed region.");
  }
  const outlines = (part) => (outlined ? layers.flatMap((layer) => rowsOn(layer[part], view.chrom)) : []);
  scene.level_colours.slice(0, Math.max(0, ...new Set(outlines("domains").map((domain) => domain[2])))).forEach((each, i) => {
    const about = i ? `A domain inside one of level ${i}.` : "A domain that no other contains.";
    add("∧", each, `level ${i + 1}${i + 1 < scene.level_colours.length ? "" : "+"}`, about);
  });
  if (outlines("blocks").length) add("⋯", SOFT, "compartment, no TAD", terms["compartment domain"]);
  if (outlines("loops").length) add("○", GENE, "loop", terms.loop);
  if (layout.eigenvector) add("⌐", INK, "eigenvector", terms.eigenvector);
  if (outlines("unclear").length) add("?", INK, "unclear boundary", terms.unclear);
  const kinds = new Set(layout.marks.flatMap(({ track }) => rowsOn(track.marks, view.chrom).map((mark) => mark[1])));
  for (const [kind, mark] of Object.entries(scene.marks)) if (kinds.has(kind)) add(mark.glyph, mark.colour, kind, terms[kind]);
  for (const { colour, name } of layers.filter((layer) => layer.scored)) {
    add("━", colour, layers.length > 1 ? name : "score", "The score: how much each edge between two bins looks like a boundary.");
  }
  if (layout.genes) add("▬", FRAME, "gene without room for its name", "Point at it, or zoom in, to see its name.");
  if (chosen) add("━", CHOSEN, "chosen", "The chosen row and its genes. A boundary is dashed where it is present, dotted where it is unclear, and not drawn where it is absent.");
  if (chosen?.gains.length) add("━", GAINED, "sequence gained", "The sequence that the variant brings within reach of its genes.");
  return entries;
}

function writeLegend(entries) {
  const items = entries.map(({ glyph, colour, ramp, name, about }) => {
    const [item, symbol] = [element("span", name, { about }), element("i", glyph, { className: ramp ? "ramp" : "" })];
    if (ramp) symbol.style.background = `linear-gradient(to right, ${ramp})`;
    else symbol.style.color = colour;
    item.prepend(symbol);
    return item;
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
