// The map's viewer: its window, what is chosen on it, and the pointer, keys and controls that change them.

const NEAR = 7; // Pixels.
const STEPS = { left: [-0.4], right: [0.4], closer: [0, 1 / 1.6], farther: [0, 1.6] };
const KEYS = { ArrowLeft: "left", ArrowRight: "right", "+": "closer", "=": "closer", "-": "farther" };
// Of a variant's genes, so many of the first are brought into view with it.
const GENES_IN_VIEW = 6;

// What a chosen row is on the map: its place and `shape`, the `window` that shows it, its `presence` in each layer,
// the `domains`, `genes` and gained sequence that it names, and `words` and `facts` for it. Null if it lies nowhere.
function describeChoice(table, row, { scene, genome }) {
  const value = (name) => table.value(row, name);
  const subject = row.breakpoints?.length ? placeVariant(row, genome) : table.locate(row);
  if (!subject) return null;
  const chosen = { shape: table.shape, window: subject, gains: [], genes: [value("symbol") ?? String(value("genes")).split(",")[0]], ...subject };
  const domains = new Map();
  for (const side of ["reference", "condition"]) {
    const spans = value(`domains_${side}`)?.split(";").map(parseRegion).filter(Boolean);
    if (spans) domains.set(scene.layers.findIndex((layer) => layer.name === value(side)), spans);
  }
  const where = (letter) => scene.layers.filter((_, i) => row.presence?.[i] === letter).map((layer) => layer.name);
  const some = where(PRESENT).length < scene.layers.length && listing(where(PRESENT), 6);
  const owner = value("cell") != null ? `cell ${value("cell")}` : (value("sample") ?? some);
  const noun = chosen.shape === "variant" ? `${value("variant")},` : table.name === "gaps" ? "gap" : chosen.shape;
  const effect = value("effect") && `${value("gene")} ${value("effect")}`;
  const kind = value("change") ?? value("pattern") ?? effect ?? value("reason");
  const doubt = where(UNCLEAR).length && `unclear in ${listing(where(UNCLEAR), 6)}`;
  const words = [`${noun} ${formatRegion(chosen)}`, kind, owner && `in ${owner}`, doubt].filter(Boolean).join(", ");
  return { ...chosen, presence: row.presence, domains, words, variant: value("variant"), facts: row.sentence ?? table.facts(row) };
}

// A variant with its first genes, and the sequence that the very first gains. Of a translocation, the end at that gene.
function placeVariant({ breakpoints, effects }, genome) {
  const analysed = breakpoints.filter((each) => genome.regionsOn(each.chrom).length);
  const place = analysed.find((each) => sameChrom(each.chrom, effects[0]?.chrom)) ?? analysed[0] ?? breakpoints[0];
  const chrom = genome.regionsOn(place.chrom)[0]?.chrom ?? place.chrom;
  const affected = effects.filter((effect) => sameChrom(effect.chrom, chrom)).slice(0, GENES_IN_VIEW);
  const gains = sameChrom(affected[0]?.gains?.chrom, chrom) ? [affected[0].gains] : [];
  const ends = [place, ...affected, ...gains].flatMap(({ start, end }) => [start, end]);
  const window = { chrom, start: Math.min(...ends), end: Math.max(...ends), margin: 0.175 };
  return { ...place, chrom, shape: "variant", window, gains, genes: affected.map((effect) => effect.symbol) };
}

class Viewer {
  constructor(scene, genome, terms) {
    Object.assign(this, { scene, genome, terms, canvas: byId("map"), variants: [] });
    Object.assign(this, { contrast: null, person: null, chosen: null, sought: [], outlined: true });
    this.contrasts = scene.tracks.filter((track) => track.layers);
    this.homeSpan = scene.home.end - scene.home.start;
    this.view = this.fit(scene.home);
  }

  // All that a picture of a window needs. A map is the `map`th of its grid, with the domains and scores of a `layer`.
  async frame(view, { contrast, person, chosen } = this) {
    const { scene } = this;
    const grid = person ? scene.people_grid : scene.grid;
    // Only the last region is held unpacked.
    if (this.held?.region !== view.region || this.held.grid !== grid) {
      this.held = { grid, region: view.region, tile: Tile.unpack(grid, view.region, scene) };
    }
    const layers = contrast?.layers ?? scene.layers.flatMap((layer, i) => (layer.domains ? [i] : []));
    const maps = person?.maps ?? layers.map((layer) => ({ name: scene.layers[layer].name, layer, map: layer }));
    const own = scene.tracks.filter((track) => !track.layers);
    const tracks = contrast ? [contrast] : own.length ? own : this.contrasts;
    const inSight = chosen && overlap(chosen, view) ? chosen : null;
    return { ...this, view, maps, tracks, peaks: scene.peaks, chosen: inSight, tile: await this.held.tile };
  }

  // The nearest window that lies inside one analysed region; null if the place was not analysed.
  fit({ chrom, start, end }) {
    const shared = (region) => Math.min(region.end, end) - Math.max(region.start, start);
    const [region] = this.genome.regionsOn(chrom)
      .filter((each) => shared(each) > 0 || (start === end && shared(each) === 0))
      .sort((a, b) => shared(b) - shared(a));
    if (!region) return null;
    [start, end] = end === Infinity ? region.measured : [start, end];
    const span = this.fitSpan(end - start || this.homeSpan, region);
    const left = Math.round(clamp((start + end - span) / 2, region.start, region.end - span));
    return { chrom: region.chrom, start: left, end: left + span, region };
  }

  fitSpan(span, region) {
    return Math.round(Math.min(Math.max(span, 16 * this.scene.grid.bin), region.end - region.start));
  }

  // A window of at least `least` bases with a `margin` of so many lengths around a place, as far as there are contacts.
  around({ chrom, start, end, margin = 0.75 }, least = this.homeSpan) {
    const [first, last] = this.fit({ chrom, start, end })?.region.measured ?? [];
    if (first === undefined) return null;
    const [low, high] = [Math.min(first, start), Math.max(last, end)];
    const span = Math.min(Math.max(least, (1 + 2 * margin) * (end - start)), high - low);
    const left = clamp((start + end - span) / 2, low, high - span);
    return this.fit({ chrom, start: left, end: left + span });
  }

  // Show a window, if there is one. What is typed next replaces its name in the box.
  go(view) {
    if (!view) return false;
    this.view = view;
    byId("location").value = byId("printed-region").textContent = formatRegion(view);
    if (document.activeElement === byId("location")) byId("location").select();
    byId("chromosome").value = view.region.index;
    this.say();
    this.draw();
    return true;
  }

  say(problem, note) {
    const hint = "Point to see what is there, and click to choose it. Drag to move; pinch, or hold Ctrl and turn the wheel, to zoom.";
    Object.assign(byId("status"), { textContent: problem ?? note ?? hint, className: problem ? "problem" : "" });
    byId("location").setAttribute("aria-invalid", Boolean(problem));
  }

  // Shift a window by a share of its length, and scale it about the point at the share `anchor` of its length.
  move(shift, zoom = 1, anchor = 0.5, from = this.view) {
    const { chrom, region } = from;
    const span = this.fitSpan((from.end - from.start) * zoom, region);
    const start = clamp(from.start + (anchor + shift) * (from.end - from.start) - anchor * span, region.start, region.end - span);
    this.go(this.fit({ chrom, start, end: start + span }));
  }

  choose(chosen) {
    this.chosen = chosen ?? null;
    byId("chosen").classList.toggle("filled", Boolean(chosen));
    byId("chosen-words").textContent = chosen ? `Chosen: ${chosen.words}.` : "";
    byId("chosen-facts").textContent = chosen?.facts ?? "";
    this.draw();
  }

  showChosen() {
    if (!this.chosen) return;
    const { window, chrom } = this.chosen;
    if (!this.go(this.around(window))) this.say(this.genome.notAnalysed(formatRegion(this.chosen), chrom));
    byId("stage").scrollIntoView({ block: "nearest" });
  }

  async draw() {
    const { canvas } = this;
    canvas.setAttribute("aria-busy", true);
    const latest = (this.drawing = this.frame(this.view));
    const frame = await latest;
    if (latest !== this.drawing) return;
    this.shown = frame;
    this.layout = paintOn(canvas, frame, canvas.clientWidth, devicePixelRatio);
    writeLegend(legendEntries(this.layout, frame));
    byId("chosen").classList.toggle("in-sight", Boolean(frame.chosen));
    canvas.setAttribute("aria-busy", false);
    announce();
  }

  // Go to a chromosome, region or gene, or say why not.
  goTo(text) {
    const { genome } = this;
    const [genes, region] = [text ? genome.genesCalled(text) : [], parseRegion(text)];
    if (this.go(this.fit({ chrom: text, start: 0, end: Infinity }))) return;
    if (genes.length && !genes[0].outside) {
      this.sought = genes.map((gene) => gene.symbol);
      this.go(this.around(genes[0]));
      if (genes.length > 1) this.say(null, `Showing ${this.sought[0]}. Others: ${listing(this.sought.slice(1), 12)}.`);
    } else if (genes.length) this.say(genome.geneNotAnalysed(genes[0]));
    else if (region) this.go(this.fit(region)) || this.say(genome.notAnalysed(text, region.chrom));
    else if (genome.isChrom(text)) this.say(genome.notAnalysed(text, text));
    else this.say(this.advice(text));
  }

  advice(text) {
    const [example, near] = [formatRegion(this.view), this.genome.genesLike(text)];
    if (text.includes(":") || !text) return `“${text}” is no region. Write one like ${example}.`;
    if (!this.genome.hasGenes) return `Write a region like ${example}. To search by gene, make the report with --genes.`;
    return `There is no gene “${text}”.${near.length ? ` Try ${listing(near, 5)}.` : ""}`;
  }
}

// What lies under the pointer: `lines` that tell of it, and the `table` and `row` that it has, if any.
class Pointing {
  constructor({ layout, shown }, tables) {
    Object.assign(this, shown, { layout, tables });
  }

  at(x, y) {
    const { layout } = this;
    if (!layout || x < layout.left || x > layout.left + layout.width) return null;
    const holds = (part) => part && y >= part.top && y < part.top + part.height;
    const feature = (row) => row?.drawn?.find((each) => holds(each) && x >= each.left && x <= each.right)?.feature;
    const position = layout.position(x);
    const [panel, marks, peaks] = [layout.maps, layout.marks, layout.peaks].map((parts) => parts.find(holds));
    if (panel) return this.onMap(panel, position, y);
    if (marks) return this.boundary([marks.track], position);
    if (peaks) return this.peak(peaks.peaks, position);
    if (holds(layout.scores)) return this.scores(position);
    const [gene, variant] = [layout.genes, layout.variants].map(feature);
    if (variant) return { ...variant, lines: [`Variant ${variant.name}`, variant.row.sentence] };
    return gene && { lines: [`Gene ${gene.symbol}`, `${formatRegion(gene)} (${gene.strand})`, gene.id].filter(Boolean) };
  }

  // The row of a place in the first of the tables that has one; the open table is asked first.
  rowOf(names, place, fits) {
    for (const name of names.includes(this.tables.table.name) ? [this.tables.table.name, ...names] : names) {
      const table = this.tables.named(name);
      const isThere = (row) => table.value(row, table.place[1]) === place.start && formatRegion(table.locate(row)) === formatRegion(place);
      const row = table?.rows.find((each) => isThere(each) && fits(table, each));
      if (row) return { table, row, facts: table.facts(row) };
    }
    return {};
  }

  boundary(tracks, position) {
    const { view, layout, terms } = this;
    const away = ({ start }) => Math.abs(start - position) / layout.basesPerPixel;
    const [nearest] = tracks
      .flatMap((track) => rowsOn(track.marks, view.chrom).map(([start, kind]) => ({ track, start, kind })))
      .filter((mark) => away(mark) <= NEAR)
      .sort((a, b) => away(a) - away(b));
    if (!nearest) return null;
    const { track, start, kind } = nearest;
    const [place, contrast] = [{ chrom: view.chrom, start, end: start }, track.layers && track];
    const names = [contrast ? "changes" : "boundaries", "boundaries", "called_boundaries"];
    const found = this.rowOf(names, place, (table, row) => table.inContrast(row, contrast));
    const meaning = kind !== "boundary" && `${kind}: ${terms[kind]}`;
    return { ...found, lines: [`Boundary ${formatRegion(place)}`, contrast?.name, found.facts, meaning].filter(Boolean) };
  }

  // On the diagonal it is a boundary. Elsewhere it is a cell, and the domain whose outline is there or else the innermost.
  onMap(panel, position, y) {
    const { layout, scene, view, contrast, outlined } = this;
    const distance = layout.distance(panel, y);
    const boundary = Math.abs(y - layout.y(panel, 0)) < NEAR && this.boundary(this.tracks, position);
    if (boundary) return boundary;
    const [from, to, slack] = [position - distance / 2, position + distance / 2, 3 * layout.basesPerPixel];
    const layer = scene.layers[panel.layer];
    const [domain] = (outlined ? rowsOn(layer.domains, view.chrom) : [])
      .filter(([start, end]) => start - slack <= from && to <= end + slack)
      .sort((a, b) => a[1] - a[0] - (b[1] - b[0]));
    const cell = this.cell(panel.map, from, to);
    if (!domain) return cell.length ? { lines: [`Cell of ${panel.name}`, ...cell] } : null;
    const place = { chrom: view.chrom, start: domain[0], end: domain[1] };
    const fits = (table, row) => row.presence?.[panel.layer] !== ABSENT && table.inContrast(row, contrast);
    const found = this.rowOf(["domains", "domain_changes", "called_domains"], place, fits);
    const what = `${formatSize(place.end - place.start)}, level ${domain[2]}, in ${layer.name}`;
    return { ...found, lines: [`Domain ${formatRegion(place)}`, what, found.facts, ...cell].filter(Boolean) };
  }

  cell(map, from, to) {
    const { tile, scene, view } = this;
    const [i, j] = [tile.bin(from), tile.bin(to)];
    const code = tile.code(map, i, j);
    if (code === undefined) return [];
    const [first, second] = [i, j].map((bin) => withCommas(tile.origin + bin * tile.grid.bin));
    const bound = code === 1 ? "At most" : code === scene.shades - 1 ? "At least" : "About";
    return [
      `Bins at ${view.chrom}:${first} and ${second}, ${formatSize((j - i) * tile.grid.bin)} apart`,
      code ? `${bound} ${roughly(tile.contacts(code))} contacts, balanced` : "Not measured: one of the bins has too few contacts",
    ];
  }

  scores(position) {
    const { tile, scene, view, layout } = this;
    const edge = view.region.start + Math.round((position - view.region.start) / scene.score_step) * scene.score_step;
    const told = layout.maps.map(({ layer }) => `${scene.layers[layer].name}: ${tile.score(layer, edge)?.toFixed(2) ?? "not measured"}`);
    return { lines: [`Score at ${view.chrom}:${withCommas(edge)}`, ...told] };
  }

  peak(peaks, position) {
    const { layout, view } = this;
    const away = ([start, end]) => Math.max(start - position, position - end) / layout.basesPerPixel;
    const [site] = sitesInView(layout, peaks).filter((each) => away(each) <= NEAR).sort((a, b) => away(a) - away(b));
    if (!site) return null;
    const [start, end, strand] = site;
    return { lines: [peaks.name, formatRegion({ chrom: view.chrom, start, end }) + (strand === "." ? "" : ` (${strand})`)] };
  }
}

// One pointer drags the map and two pinch it. The wheel scrolls the page, and zooms with Ctrl, as a touchpad's pinch does.
function listenOnMap(viewer, tables) {
  const { canvas } = viewer;
  const share = (clientX) => (clientX - canvas.getBoundingClientRect().left - viewer.layout.left) / viewer.layout.width;
  const point = ({ clientX, clientY }) => {
    const { left, top } = canvas.getBoundingClientRect();
    const found = new Pointing(viewer, tables).at(clientX - left, clientY - top);
    showTip(found?.lines, clientX, clientY);
    canvas.style.cursor = found?.row ? "pointer" : "";
    return found;
  };
  const pointers = new Map();
  const grip = () => {
    const [a, b = a] = pointers.values();
    return { x: (a.clientX + b.clientX) / 2, spread: Math.max(Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY), 1) };
  };
  let press = null;
  const restart = (moved) => (press = pointers.size ? { ...grip(), from: viewer.view, moved } : null);
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    pointers.set(event.pointerId, event);
    canvas.setPointerCapture(event.pointerId);
    restart(pointers.size > 1);
  };
  canvas.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return void point(event);
    pointers.set(event.pointerId, event);
    const { x, spread } = grip();
    press.moved ||= Math.abs(x - press.x) > 4;
    if (!press.moved) return;
    showTip(null);
    viewer.move(share(press.x) - share(x), press.spread / spread, share(x), press.from);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (event.type === "pointerup" && !press.moved) {
      const { table, row } = point(event) ?? {};
      tables.choose(table, row);
      tables.turnToChosen();
    }
    restart(true);
  };
  // The browser may take one finger to scroll the page, but not two.
  const keepPinch = (event) => event.touches.length > 1 && event.cancelable && event.preventDefault();
  canvas.addEventListener("touchmove", keepPinch, { passive: false });
  canvas.onwheel = (event) => {
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => clamp(delta * (event.deltaMode ? 40 : 1), -300, 300));
    if (event.ctrlKey || event.metaKey) viewer.move(0, Math.exp(clamp(down, -40, 40) / 100), share(event.clientX));
    else if (Math.abs(across) > Math.abs(down)) viewer.move(across / viewer.layout.width);
    else return;
    event.preventDefault();
    showTip(null);
  };
  canvas.onkeydown = (event) => {
    if (event.key in KEYS && !(event.ctrlKey || event.metaKey || event.altKey)) viewer.move(...STEPS[KEYS[event.key]]);
  };
}

function listenToControls(viewer, tables) {
  const { scene, genome, contrasts } = viewer;
  const name = (region) => (genome.regionsOn(region.chrom).length === 1 ? region.chrom : formatRegion(region));
  offer(byId("chromosome"), genome.regions.map((region) => [region.index, name(region)]));
  byId("chromosome").onchange = (event) => {
    const { chrom, measured: [start, end] } = genome.regions[event.target.value];
    viewer.go(viewer.fit({ chrom, start, end }));
  };
  for (const [id, all, options] of [["contrast", "All conditions", contrasts], ["person", "Summed maps", scene.people]]) {
    byId(id).hidden = options.length < 2;
    offer(byId(id), [["", all], ...options.map((each) => [each.name, each.name])]);
    byId(id).onchange = () => {
      readControls(viewer, tables);
      tables.open(tables.table);
    };
  }
  byId("outlines").onchange = () => readControls(viewer, tables);
  byId("go").onsubmit = (event) => {
    event.preventDefault();
    byId("gene-names").replaceChildren();
    viewer.goTo(fromEnsembl(byId("location").value).trim());
    if (document.activeElement === byId("location")) byId("location").select();
  };
  byId("location").onfocus = (event) => event.target.select();
  byId("location").oninput = ({ target: { value } }) => {
    const genes = /^[^:\s]{2,}$/.test(value) ? genome.genesCalled(`${value}*`).slice(0, 12) : [];
    byId("gene-names").replaceChildren(...genes.map((gene) => element("option", gene.symbol)));
  };
  for (const [id, step] of Object.entries(STEPS)) byId(id).onclick = () => viewer.move(...step);
  addEventListener("resize", () => viewer.layout?.fullWidth !== viewer.canvas.clientWidth && viewer.draw());
}

function readControls(viewer, tables) {
  const picked = (id, options) => options.find(({ name }) => name === byId(id).value) ?? null;
  const before = viewer.contrast;
  Object.assign(viewer, { contrast: picked("contrast", viewer.contrasts), person: picked("person", viewer.scene.people) });
  viewer.outlined = byId("outlines").checked;
  if (viewer.contrast !== before) tables.followContrast();
  viewer.draw();
}

// The best rows as small pictures. A click on one shows it in the viewer.
async function drawGallery(cards, viewer, tables) {
  for (const [i, { table: name, row: index, layers }] of cards.entries()) {
    const [card, table] = [byId("gallery").children[i], tables.named(name)];
    const chosen = describeChoice(table, table.rows[index], viewer);
    const least = Math.max(viewer.homeSpan / 2.2, 40 * viewer.scene.grid.bin);
    const view = viewer.around(chosen.window, least) ?? viewer.view;
    const frame = await viewer.frame(view, { contrast: layers && { layers }, chosen });
    const peaks = chosen.shape === "variant" ? frame.peaks : [];
    const small = { ...frame, tracks: [], peaks, variants: [], sought: [], outlined: !frame.tile.range, isSmall: true };
    paintOn(card.querySelector("canvas"), small, card.clientWidth, Math.max(devicePixelRatio, 2));
    card.querySelector("button").onclick = () => {
      const own = viewer.contrasts.find((each) => String(each.layers) === String(layers));
      byId("contrast").value = name === "changes" && viewer.contrasts.length > 1 ? (own?.name ?? "") : "";
      readControls(viewer, tables);
      tables.choose(table, table.rows[index]);
      tables.open(table);
      tables.turnToChosen();
      viewer.showChosen();
      viewer.canvas.focus({ preventScroll: true });
    };
  }
}
