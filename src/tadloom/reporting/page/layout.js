// Where the parts of a picture lie, in CSS pixels: a panel for each map, then the rows of the tracks, then the axis.

const ROW = { name: 17, gap: 3, marks: 20, scores: 58, peaks: 16, genes: 24, axis: 26 };
const NARROW = 600;

class Layout {
  constructor(viewer, fullWidth) {
    const { scene, view, annotations } = viewer;
    const layers = viewer.shownLayers();
    Object.assign(this, { view, fullWidth, narrow: fullWidth < NARROW });
    this.left = this.narrow ? 48 : 62;
    this.width = Math.max(fullWidth - this.left - 6, 100);
    this.basesPerPixel = (view.end - view.start) / this.width;
    this.mapHeight = Math.max(Math.round(this.width * ([0.22, 0.15][layers.length - 1] ?? 0.075)), layers.length > 2 ? 52 : 80);
    // Domains are right-angled, unless the page holds too few diagonals to fill the panel that way.
    this.depth = Math.min(2 * this.mapHeight * this.basesPerPixel, scene.bin * (scene.diagonals - 1));
    this.height = 0;
    // Names stand outside the maps. Of two maps, the second hangs below the first as its mirror image.
    this.maps = layers.map((layer, i) => {
      const down = layers.length === 2 && i === 1;
      const [first, second] = down ? [this.add(this.mapHeight), this.add(ROW.name)] : [this.add(ROW.name), this.add(this.mapHeight)];
      this.add(ROW.gap);
      return { layer, down, ...(down ? first : second), nameY: (down ? second : first).top + ROW.name / 2 + 1 };
    });
    this.tracksTop = this.height;
    const tracks = viewer.shownTracks();
    const named = (height, isNamed) => ({ nameY: isNamed ? this.add(ROW.name - 3).top + 8 : null, ...this.add(height) });
    this.marks = tracks.map((track) => ({ track, ...named(ROW.marks, tracks.length > 1) }));
    this.scores = scene.score_name && this.add(ROW.scores);
    this.peaks = annotations.peaks.map((peaks) => ({ peaks, ...named(ROW.peaks, true) }));
    this.genes = viewer.genes.given && this.add(ROW.genes * (this.narrow ? 2 : 3) + 8);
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
