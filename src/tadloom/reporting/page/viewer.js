// The map's window: where it is, which contrast and row it shows, and drawing it.

class Viewer {
  constructor(scene, tiles, annotations, genes, terms) {
    Object.assign(this, { scene, tiles, annotations, genes, terms, canvas: byId("map") });
    Object.assign(this, { contrast: null, chosen: null, sought: null, outlined: true });
    this.contrasts = scene.tracks.filter((track) => track.values);
    this.homeSpan = scene.home.end - scene.home.start;
    this.place(scene.home);
  }

  shownLayers() {
    return this.contrast?.layers ?? this.scene.layers.flatMap((layer, i) => (layer.domains ? [i] : []));
  }

  shownTracks() {
    const own = this.scene.tracks.filter((track) => !track.values);
    return this.contrast ? [this.contrast] : own.length ? own : this.contrasts;
  }

  // Move the window, keeping it inside one analysed region. False if the place was not analysed.
  place({ chrom, start, end }) {
    const shared = (region) => Math.min(region.end, end) - Math.max(region.start, start);
    const exact = this.scene.regions.filter((each) => each.chrom === chrom);
    const [region] = (exact.length ? exact : this.scene.regions.filter((each) => sameChrom(each.chrom, chrom)))
      .filter((each) => shared(each) > 0 || (start === end && shared(each) === 0))
      .sort((a, b) => shared(b) - shared(a));
    if (!region) return false;
    [start, end] = end === Infinity ? region.measured : [start, end];
    const span = this.fitted(end - start || this.homeSpan, region);
    const left = Math.round(clamp((start + end - span) / 2, region.start, region.end - span));
    this.view = { chrom: region.chrom, start: left, end: left + span, region };
    return true;
  }

  fitted(span, region) {
    return Math.round(Math.min(Math.max(span, 16 * this.scene.bin), region.end - region.start));
  }

  go(place) {
    const found = this.place(place);
    if (found) this.draw();
    return found;
  }

  // Go to a place with room around it, as far as there are contacts.
  visit({ chrom, start, end }) {
    if (!this.place({ chrom, start, end })) return false;
    const [first, last] = this.view.region.measured;
    const [low, high] = [Math.min(first, start), Math.max(last, end)];
    const span = Math.min(Math.max(this.homeSpan, 2.5 * (end - start)), high - low);
    const left = clamp((start + end - span) / 2, low, high - span);
    return this.go({ chrom, start: left, end: left + span });
  }

  // Shift a window by a share of its length, and scale it about the point at the share `anchor` of its length.
  move(shift, zoom = 1, anchor = 0.5, from = this.view) {
    const { chrom, region } = from;
    const span = this.fitted((from.end - from.start) * zoom, region);
    const start = clamp(from.start + (anchor + shift) * (from.end - from.start) - anchor * span, region.start, region.end - span);
    this.go({ chrom, start, end: start + span });
  }

  choose(chosen) {
    this.chosen = chosen ?? null;
    this.draw();
  }

  showChosen() {
    if (!this.chosen) return;
    if (this.visit(this.chosen)) this.canvas.scrollIntoView({ block: "nearest" });
    else this.choose({ ...this.chosen, words: `${this.chosen.words}, outside the analysed regions` });
  }

  // Only the region in view is held unpacked.
  async draw() {
    const { view, canvas } = this;
    canvas.setAttribute("aria-busy", true);
    if (this.unpacking?.region !== view.region) {
      const packed = this.tiles[this.scene.regions.indexOf(view.region)];
      this.unpacking = { region: view.region, tile: Tile.unpack(packed, view.region, this.scene) };
    }
    const tile = await this.unpacking.tile;
    if (view !== this.view) return;
    this.tile = tile;
    this.layout = new Layout(this, canvas.clientWidth);
    this.paint(new Pen(canvas, canvas.clientWidth, this.layout.height, devicePixelRatio), this.layout);
    writeLegend(legendEntries(this, this.terms));
    byId("location").value = byId("printed-region").textContent = formatRegion(view);
    byId("chromosome").value = this.scene.regions.indexOf(view.region);
    byId("status").textContent = this.chosen
      ? `Chosen: ${this.chosen.words}`
      : "Point to see what is there, and click to choose it. Drag to move; the wheel zooms.";
    canvas.setAttribute("aria-busy", false);
    announce();
  }

  paint(pen, layout) {
    for (const panel of layout.maps) drawMap(pen, layout, panel, this);
    drawTracks(pen, layout, this);
  }
}
