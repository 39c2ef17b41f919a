// What lies under the pointer: `lines` that tell of it, and the `table` and `row` that it has, if any.

const NEAR = 7; // Pixels.
const TOLD = ["change", "pattern", "log2_change", "strength", "score", "qvalue", "support", "frequency", "caution"];

class Pointing {
  constructor(viewer, tables) {
    Object.assign(this, { viewer, tables });
  }

  at(x, y) {
    const { layout } = this.viewer;
    if (!layout || x < layout.left || x > layout.left + layout.width) return null;
    const holds = (part) => part && y >= part.top && y < part.top + part.height;
    const [position, panel] = [layout.position(x), layout.maps.find(holds)];
    if (panel) return this.onMap(panel, position, y);
    const [marks, peaks] = [layout.marks.find(holds), layout.peaks.find(holds)];
    if (marks) return this.boundary([marks.track], position);
    if (peaks) return this.peak(peaks.peaks, position);
    if (holds(layout.scores)) return this.scores(position);
    const { gene } = (layout.genes?.drawn ?? []).find((each) => holds(each) && x >= each.left && x <= each.right) ?? {};
    return gene ? { lines: [`Gene ${gene.symbol}`, `${formatRegion(gene)} (${gene.strand})`, gene.id].filter(Boolean) } : null;
  }

  // The row of a place in the first of the tables that has one; the open table is asked first.
  rowOf(names, place, fits) {
    for (const name of names.includes(this.tables.table.name) ? [this.tables.table.name, ...names] : names) {
      const table = this.tables.named(name);
      const where = table?.shape === "boundary" ? "position" : "start";
      const row = table?.rows.find(
        (each) => table.value(each, where) === place.start && formatRegion(table.locate(each)) === formatRegion(place) && fits(table, each),
      );
      if (!row) continue;
      const told = TOLD.filter((column) => table.value(row, column) != null);
      return { table, row, facts: told.map((column) => `${column} ${formatValue(table.value(row, column))}`).join(", ") };
    }
    return {};
  }

  boundary(tracks, position) {
    const { view, layout, terms } = this.viewer;
    const away = ({ start }) => Math.abs(start - position) / layout.basesPerPixel;
    const [nearest] = tracks
      .flatMap((track) => rowsOn(track.marks, view.chrom).map(([start, kind]) => ({ track, start, kind })))
      .filter((mark) => away(mark) <= NEAR)
      .sort((a, b) => away(a) - away(b));
    if (!nearest) return null;
    const { track, start, kind } = nearest;
    const place = { chrom: view.chrom, start, end: start };
    const found = this.rowOf([track.table], place, (table, row) => table.agrees(row, track.values ?? {}));
    const meaning = kind !== "boundary" && `${kind}: ${terms[kind]}`;
    return { ...found, lines: [`Boundary ${formatRegion(place)}`, track.values && track.name, found.facts, meaning].filter(Boolean) };
  }

  // On the diagonal it is a boundary. Elsewhere it is a cell, and the domain whose outline is there or else the innermost.
  onMap(panel, position, y) {
    const { layout, scene, view, contrast, outlined } = this.viewer;
    const distance = layout.distance(panel, y);
    const boundary = Math.abs(y - layout.y(panel, 0)) < NEAR && this.boundary(layout.marks.map((row) => row.track), position);
    if (boundary) return boundary;
    const [from, to, slack] = [position - distance / 2, position + distance / 2, 3 * layout.basesPerPixel];
    const layer = scene.layers[panel.layer];
    const [domain] = (outlined ? rowsOn(layer.domains, view.chrom) : [])
      .filter(([start, end]) => start - slack <= from && to <= end + slack)
      .sort((a, b) => a[1] - a[0] - (b[1] - b[0]));
    const cell = this.cell(panel.layer, from, to);
    if (!domain) return cell.length ? { lines: [`Cell of ${layer.name}`, ...cell] } : null;
    const place = { chrom: view.chrom, start: domain[0], end: domain[1] };
    const fits = (table, row) => (table.holders?.[row.index].includes(panel.layer) ?? true) && (!contrast || table.inContrast(row, contrast));
    const found = this.rowOf(["domains", "domain_changes"], place, fits);
    const what = `${formatSize(place.end - place.start)}, level ${domain[2]}, in ${layer.name}`;
    return { ...found, lines: [`Domain ${formatRegion(place)}`, what, found.facts, ...cell].filter(Boolean) };
  }

  cell(layer, from, to) {
    const { tile, scene, view } = this.viewer;
    const [i, j] = [tile.bin(from), tile.bin(to)];
    const code = tile.code(layer, i, j);
    if (code === undefined) return [];
    const [first, second] = [i, j].map((bin) => withCommas(tile.origin + bin * scene.bin));
    const amount = Number(tile.contacts(code).toPrecision(2)).toLocaleString("en-US");
    const bound = code === 1 ? "At most" : code === scene.shades - 1 ? "At least" : "About";
    return [
      `Bins at ${view.chrom}:${first} and ${second}, ${formatSize((j - i) * scene.bin)} apart`,
      code ? `${bound} ${amount} contacts, balanced` : "Not measured: one of the bins has too few contacts",
    ];
  }

  scores(position) {
    const { tile, scene, view, layout } = this.viewer;
    const edge = view.region.start + Math.round((position - view.region.start) / scene.score_step) * scene.score_step;
    const told = layout.maps.map(({ layer }) => `${scene.layers[layer].name}: ${tile.score(layer, edge)?.toFixed(2) ?? "not measured"}`);
    return { lines: [`Score at ${view.chrom}:${withCommas(edge)}`, ...told] };
  }

  peak(peaks, position) {
    const { layout, view } = this.viewer;
    const away = ([start, end]) => Math.max(start - position, position - end) / layout.basesPerPixel;
    const [site] = sitesInView(layout, peaks).filter((each) => away(each) <= NEAR).sort((a, b) => away(a) - away(b));
    if (!site) return null;
    const [start, end, strand] = site;
    return { lines: [peaks.name, formatRegion({ chrom: view.chrom, start, end }) + (strand === "." ? "" : ` (${strand})`)] };
  }
}
