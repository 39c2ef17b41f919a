// One analysed region's contacts and scores, unpacked.

class Tile {
  static async unpack(packed, region, scene) {
    const all = (each) => Promise.all(each.map((bytes) => bytes && unpackBytes(bytes)));
    const [cells, scores] = await Promise.all([all(packed.cells), all(packed.scores)]);
    return Object.assign(new Tile(), packed, { cells, scores, region, scene, origin: region.start - (region.start % scene.bin) });
  }

  bin(position) {
    return Math.floor((position - this.origin) / this.scene.bin);
  }

  // The colour code of two bins: 0 if they were not measured, and undefined if the page does not hold them.
  code(layer, i, j) {
    const { diagonals } = this.scene;
    const cells = this.cells[layer];
    return cells && i >= 0 && j - i < diagonals && j * diagonals < cells.length ? cells[i * diagonals + j - i] : undefined;
  }

  contacts(code) {
    const [low, high] = this.range;
    return low * (high / low) ** ((code - 1) / (this.scene.shades - 2));
  }

  // The contacts that are white and darkest in a view that reaches `depth` from the diagonal.
  limits(depth) {
    const step = Math.floor(depth / this.scene.bin / this.scene.floor_step);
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
