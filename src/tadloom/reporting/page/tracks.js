// Drawing the rows under the maps: symbols for the boundaries, scores, peaks, genes and the axis.

function drawTracks(pen, layout, viewer) {
  const { chosen, view } = viewer;
  const { left, width, tracksTop } = layout;
  pen.within(left, tracksTop, width, layout.axis.top - tracksTop, () => {
    if (chosen?.chrom === view.chrom && chosen.shape === "boundary") {
      pen.line([[layout.x(chosen.start), tracksTop], [layout.x(chosen.start), layout.axis.top]], CHOSEN, 1, [5, 4]);
    }
    for (const row of layout.marks) drawMarks(pen, layout, row, viewer.scene);
    if (layout.scores) drawScores(pen, layout, viewer);
    for (const row of layout.peaks) drawPeaks(pen, layout, row);
    if (layout.genes) drawGenes(pen, layout, viewer);
  });
  const label = (words, y, colour) => pen.text(words, left - 4, y, { align: "right", colour, font: "11px", room: left - 4 });
  if (layout.scores) {
    const [{ top, height }, [low, high]] = [layout.scores, viewer.scene.score_range];
    label(Number(high.toFixed(1)), top + 5, SOFT);
    label(viewer.scene.score_name, top + height / 2, INK);
    label(Number(low.toFixed(1)), top + height - 6, SOFT);
  }
  if (layout.genes) label("Genes", layout.genes.top + layout.genes.height / 2, INK);
  label(view.chrom, layout.axis.top + 14, INK);
  drawAxis(pen, layout);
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

// The gene that was sought, then the longest, get a row and a name. The others share a grey row.
function drawGenes(pen, layout, { genes, view, sought }) {
  const { top, height } = layout.genes;
  const rows = Array.from({ length: Math.floor(height / ROW.genes) }, () => []);
  const font = "italic 11px";
  const shown = genes.within(view).sort((a, b) => (b === sought) - (a === sought));
  layout.genes.drawn = shown.map((gene) => {
    const [from, to] = [Math.max(gene.start, view.start), Math.min(gene.end, view.end)].map((position) => layout.x(position));
    const name = { "+": `${gene.symbol} ›`, "-": `‹ ${gene.symbol}` }[gene.strand] ?? gene.symbol;
    const half = pen.measure(name, font) / 2;
    const middle = clamp((from + to) / 2, layout.left + half, layout.left + layout.width - half);
    const [left, right] = [Math.min(from, middle - half) - 3, Math.max(to, middle + half) + 3];
    const row = rows.findIndex((taken) => taken.every(([a, b]) => right <= a || b <= left));
    const y = top + 2 + ROW.genes * (row < 0 ? rows.length : row);
    pen.box(from, y, Math.max(to - from, 1), 4, gene === sought ? CHOSEN : row < 0 ? FRAME : GENE);
    if (row < 0) return { gene, left: from - 2, right: to + 2, top: y - 2, height: 8 };
    rows[row].push([left, right]);
    pen.text(name, middle, y + 12, { align: "center", font, colour: gene === sought ? CHOSEN : INK });
    return { gene, left, right, top: y - 2, height: ROW.genes };
  });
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
