// Drawing one window of the genome: maps turned by 45 degrees, their domains, the marks and the scores.

const MARGIN = { left: 62, right: 8, top: 4 };
const HEIGHT = { marks: 22, scores: 64, axis: 26, gap: 4 };

class Drawing {
  constructor(canvas, scene, view) {
    const count = scene.layers.length;
    Object.assign(this, { scene, view, ratio: window.devicePixelRatio || 1 });
    this.width = Math.max(canvas.clientWidth - MARGIN.left - MARGIN.right, 100);
    this.mapHeight = Math.round(this.width * (count === 1 ? 0.22 : count === 2 ? 0.15 : 0.09));
    this.basesPerPixel = (view.end - view.start) / this.width;
    this.mapsEnd = MARGIN.top + count * (this.mapHeight + HEIGHT.gap);
    this.scoresEnd = this.mapsEnd + HEIGHT.marks + (scene.score_name ? HEIGHT.scores : 0);
    canvas.style.height = `${this.scoresEnd + HEIGHT.axis}px`;
    canvas.width = canvas.clientWidth * this.ratio;
    canvas.height = (this.scoresEnd + HEIGHT.axis) * this.ratio;
    this.pen = canvas.getContext("2d");
    this.pen.scale(this.ratio, this.ratio);
    this.pen.font = "12px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
    // Domains are right-angled, unless the page holds too few diagonals to fill the panel that way.
    this.depth = Math.min(2 * this.mapHeight * this.basesPerPixel, scene.bin * (scene.diagonals - 1));
  }

  x(position) {
    return MARGIN.left + (position - this.view.start) / this.basesPerPixel;
  }

  line(points, colour, width = 1, dashes = []) {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: width });
    this.pen.setLineDash(dashes);
    this.pen.beginPath();
    points.forEach((point, i) => point && this.pen[points[i - 1] ? "lineTo" : "moveTo"](...point));
    this.pen.stroke();
  }

  text(words, x, y, align, colour = "#1a1a1a") {
    Object.assign(this.pen, { textAlign: align, fillStyle: colour });
    this.pen.fillText(words, x, y);
  }

  within(top, height, draw) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(MARGIN.left, top, this.width, height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  // Of two maps, the second hangs below the first as its mirror image.
  layer(index, cells, outlines, chosen) {
    const { name, domains } = this.scene.layers[index];
    const top = MARGIN.top + index * (this.mapHeight + HEIGHT.gap);
    const down = this.scene.layers.length === 2 && index === 1;
    const y = (distance) => top + this.mapHeight * (down ? distance / this.depth : 1 - distance / this.depth);
    const triangle = (a, b) => [[this.x(a), y(0)], [this.x((a + b) / 2), y(b - a)], [this.x(b), y(0)]];
    if (cells) this.cells(cells, top, down);
    this.within(top, this.mapHeight, () => {
      const colours = this.scene.level_colours;
      const inView = ([chrom, start, end]) => chrom === this.view.chrom && end > this.view.start && start < this.view.end;
      const shown = outlines ? domains.filter(inView).sort((a, b) => b[3] - a[3]) : [];
      for (const [, start, end] of shown) this.line(triangle(start, end), "#ffffff8c", 3);
      for (const [, start, end, level] of shown) {
        this.line(triangle(start, end), colours[Math.min(level, colours.length) - 1], 1.4);
      }
      if (chosen && chosen.start < chosen.end) this.line(triangle(chosen.start, chosen.end), "#000", 3);
      const labelY = down ? top + this.mapHeight - 14 : top + 14;
      this.pen.fillStyle = "#ffffffe6";
      if (name) this.pen.fillRect(MARGIN.left + 5, labelY - 9, this.pen.measureText(name).width + 8, 18);
      this.text(name, MARGIN.left + 9, labelY, "left");
    });
    Object.assign(this.pen, { strokeStyle: "#8c8c8c", lineWidth: 1 });
    this.pen.strokeRect(MARGIN.left, top, this.width, this.mapHeight);
    for (const distance of ticks(1, this.depth * 0.93, 3)) {
      this.text(formatSize(distance, this.depth), MARGIN.left - 6, y(distance), "right");
    }
  }

  // `cells` holds a colour code for each bin and diagonal.
  cells(cells, top, down) {
    const { bin, diagonals, palette } = this.scene;
    const [columns, rows] = [this.width, this.mapHeight].map((size) => Math.round(size * this.ratio));
    const image = this.pen.createImageData(columns, rows);
    const bins = cells.length / diagonals;
    const offset = this.view.start - Math.floor(this.view.region.start / bin) * bin;
    for (let row = 0; row < rows; row++) {
      const half = (this.depth * ((down ? row : rows - 1 - row) + 0.5)) / rows / 2;
      for (let column = 0; column < columns; column++) {
        const middle = offset + ((column + 0.5) * this.basesPerPixel) / this.ratio;
        const i = Math.floor((middle - half) / bin);
        const j = Math.floor((middle + half) / bin);
        if (i < 0 || j >= bins || j - i >= diagonals) continue;
        image.data.set(palette[cells[i * diagonals + j - i]], 4 * (row * columns + column));
      }
    }
    this.pen.putImageData(image, MARGIN.left * this.ratio, top * this.ratio);
  }

  marks() {
    this.within(this.mapsEnd, HEIGHT.marks, () => {
      for (const [chrom, position, kind] of this.scene.marks) {
        if (chrom !== this.view.chrom || position < this.view.start || position > this.view.end) continue;
        const { glyph, colour } = this.scene.mark_kinds[kind];
        this.text(glyph, this.x(position), this.mapsEnd + HEIGHT.marks / 2, "center", colour);
      }
    });
  }

  // A curve holds a code for each step: 0 where nothing was measured, else 1 to 255 across the range of the scores.
  scores(curves) {
    const { score_step: step, score_range: [low, high], score_name: name, layers } = this.scene;
    const top = this.mapsEnd + HEIGHT.marks;
    const origin = this.view.region.start;
    const first = Math.max(Math.floor((this.view.start - origin) / step), 0);
    const last = Math.ceil((this.view.end - origin) / step);
    const y = (code) => top + 2 + (HEIGHT.scores - 4) * (1 - (code - 1) / 254);
    this.within(top, HEIGHT.scores, () => {
      curves.forEach((codes, index) => {
        const point = (code, i) => code && [this.x(origin + (first + i) * step), y(code)];
        if (codes) this.line(Array.from(codes.subarray(first, last + 1), point), layers[index].colour, 1.4);
      });
    });
    this.text(Number(high.toFixed(1)), MARGIN.left - 6, top + 5, "right", "#5c6470");
    this.text(Number(low.toFixed(1)), MARGIN.left - 6, top + HEIGHT.scores - 6, "right", "#5c6470");
    this.text(name, MARGIN.left - 6, top + HEIGHT.scores / 2, "right");
  }

  axis() {
    const y = this.scoresEnd;
    this.line([[MARGIN.left, y], [MARGIN.left + this.width, y]], "#1a1a1a");
    for (const position of ticks(this.view.start, this.view.end, this.width / 110)) {
      const x = this.x(position);
      this.line([[x, y], [x, y + 4]], "#1a1a1a");
      if (x < MARGIN.left + this.width - 24) this.text(formatSize(position, this.view.end), x, y + 14, "center");
    }
  }

  pointer(position) {
    this.within(0, this.scoresEnd, () => {
      this.line([[this.x(position), 0], [this.x(position), this.scoresEnd]], "#000", 1, [5, 4]);
    });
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
