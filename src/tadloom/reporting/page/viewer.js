// The map's window and its controls.

class Viewer {
  constructor(scene, tiles) {
    Object.assign(this, { scene, tiles, canvas: byId("map"), chosen: null, unpacked: null });
    this.place(scene.home);
    this.listen();
    this.writeLegend();
  }

  // Move the window, keeping it inside one analysed region. False if the place was not analysed.
  place({ chrom, start, end }) {
    const shared = (region) => Math.min(region.end, end) - Math.max(region.start, start);
    const [region] = this.scene.regions
      .filter((each) => sameChrom(each.chrom, chrom) && shared(each) > 0)
      .sort((a, b) => shared(b) - shared(a));
    if (!region) return false;
    [start, end] = end === Infinity ? [region.start, region.end] : [start, end];
    const span = Math.min(Math.max(end - start, 16 * this.scene.bin), region.end - region.start);
    const left = Math.min(Math.max((start + end - span) / 2, region.start), region.end - span);
    this.view = { chrom: region.chrom, start: left, end: left + span, region };
    return true;
  }

  go(place) {
    if (place && this.place(place)) return this.draw();
    byId("status").textContent = `Not an analysed region. Try ${formatRegion(this.view)}.`;
  }

  move(shift, zoom = 1, from = this.view) {
    const span = from.end - from.start;
    const middle = Math.min(Math.max((from.start + from.end) / 2 + shift * span, from.region.start), from.region.end);
    this.go({ chrom: from.chrom, start: middle - (span * zoom) / 2, end: middle + (span * zoom) / 2 });
  }

  // Show a row of a table: a boundary, whose start is its end, or a domain.
  show(chosen) {
    const middle = (chosen.start + chosen.end) / 2;
    const half = Math.max((this.scene.home.end - this.scene.home.start) / 2, 2 * (chosen.end - chosen.start));
    this.chosen = chosen;
    this.go({ chrom: chosen.chrom, start: middle - half, end: middle + half });
    this.canvas.scrollIntoView({ block: "nearest" });
  }

  // Only the region in view is held unpacked.
  unpack(region) {
    if (this.unpacked?.region !== region) {
      const { cells, scores } = this.tiles[this.scene.regions.indexOf(region)];
      const all = (packed) => Promise.all(packed.map((each) => each && unpackBytes(each)));
      this.unpacked = { region, arrays: Promise.all([all(cells), all(scores)]) };
    }
    return this.unpacked.arrays;
  }

  async draw() {
    const view = this.view;
    const [cells, curves] = await this.unpack(view.region);
    if (view !== this.view) return;
    const chosen = this.chosen && sameChrom(this.chosen.chrom, view.chrom) ? this.chosen : null;
    const drawing = new Drawing(this.canvas, this.scene, view);
    this.scene.layers.forEach((_, index) => drawing.layer(index, cells[index], byId("outlines").checked, chosen));
    if (this.scene.score_name) drawing.scores(curves);
    drawing.axis();
    const isBoundary = chosen && chosen.start === chosen.end;
    if (isBoundary) drawing.pointer(chosen.start);
    drawing.marks();
    byId("location").value = formatRegion(view);
    byId("status").textContent = !chosen
      ? "Choose a row below to see it here. Drag to move."
      : `Chosen: ${isBoundary ? `${chosen.chrom}:${withCommas(chosen.start)}` : formatRegion(chosen)}`;
  }

  listen() {
    byId("go").onsubmit = (event) => {
      event.preventDefault();
      const text = byId("location").value.trim();
      this.go(parseRegion(text) ?? { chrom: text, start: 0, end: Infinity });
    };
    byId("left").onclick = () => this.move(-0.4);
    byId("right").onclick = () => this.move(0.4);
    byId("closer").onclick = () => this.move(0, 1 / 1.6);
    byId("farther").onclick = () => this.move(0, 1.6);
    byId("outlines").onchange = window.onresize = () => this.draw();
    this.canvas.onpointerdown = (press) => {
      const from = this.view;
      const width = this.canvas.clientWidth - MARGIN.left - MARGIN.right;
      this.canvas.setPointerCapture(press.pointerId);
      this.canvas.onpointermove = (event) => this.move((press.clientX - event.clientX) / width, 1, from);
    };
    this.canvas.onlostpointercapture = () => (this.canvas.onpointermove = null);
  }

  writeLegend() {
    const { layers, level_colours: levels, mark_kinds: kinds, palette, has_maps: hasMaps, mark_track: track } = this.scene;
    const entry = (glyph, colour, name) => {
      const [item, symbol] = [element("span", name), element("i", glyph)];
      symbol.style.color = colour;
      item.prepend(symbol);
      byId("legend").append(item);
    };
    if (hasMaps) {
      const [item, ramp] = [element("span", "fewer"), element("i", "", { className: "ramp" })];
      ramp.style.background = `linear-gradient(to right, ${palette.slice(1).map((rgba) => `rgb(${rgba.slice(0, 3)})`)})`;
      item.append(ramp, "more contacts");
      byId("legend").append(item);
    }
    const deepest = layers.flatMap((layer) => layer.domains).reduce((most, domain) => Math.max(most, domain[3]), 0);
    levels.slice(0, deepest).forEach((colour, i) => entry("∧", colour, `level ${i + 1}${i + 1 < levels.length ? "" : "+"}`));
    if (track) byId("legend").append(element("span", `${track}:`));
    for (const { glyph, colour, name } of kinds) entry(glyph, colour, name);
    for (const { colour, name, scored } of layers) if (scored && layers.length > 1) entry("━", colour, name);
  }
}
