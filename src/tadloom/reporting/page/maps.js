// Drawing a map turned by 45 degrees, with its name, its domains and the chosen row.

function drawMap(pen, layout, panel, { scene, tile, view, chosen, outlined }) {
  const { name, domains } = scene.layers[panel.layer];
  const { left, width, depth } = layout;
  const y = (distance) => layout.y(panel, distance);
  const triangle = (a, b) => [[layout.x(a), y(0)], [layout.x((a + b) / 2), y(b - a)], [layout.x(b), y(0)]];
  const emphasise = (points, weight, dashes) => {
    pen.line(points, "#fff", weight + 2.5);
    pen.line(points, CHOSEN, weight, dashes);
  };
  if (tile.cells[panel.layer]) drawCells(pen, layout, panel, tile);
  pen.within(left, panel.top, width, panel.height, () => {
    const shown = outlined ? rowsOn(domains, view.chrom).filter(([start, end]) => layout.inView(start, end)) : [];
    const weight = shown.length > width / 8 ? 0.6 : 1.3;
    for (const [start, end] of shown) pen.line(triangle(start, end), "#ffffff8c", 2.1 * weight);
    for (const [start, end, level] of shown.sort((a, b) => b[2] - a[2])) {
      pen.line(triangle(start, end), scene.level_colours[Math.min(level, scene.level_colours.length) - 1], weight);
    }
    if (chosen?.chrom !== view.chrom) return;
    for (const { start, end } of chosen.domains.get(panel.layer) ?? []) emphasise(triangle(start, end), 2);
    if (!chosen.layers.includes(panel.layer)) return;
    const [from, to] = [layout.x(chosen.start), layout.x(chosen.end)];
    if (chosen.shape === "domain") emphasise(triangle(chosen.start, chosen.end), 3);
    else if (chosen.shape === "boundary") emphasise([[from, y(0)], [from, y(depth)]], 2, [6, 4]);
    else {
      pen.box(from, panel.top, to - from, panel.height, `${CHOSEN}30`);
      emphasise([[from, y(0)], [to, y(0)]], 8);
    }
  });
  const [right, bottom] = [left + width, panel.top + panel.height];
  pen.line([[left, panel.top], [right, panel.top], [right, bottom], [left, bottom], [left, panel.top]], FRAME);
  pen.text(name, left, panel.nameY, { font: "600 12px", room: width });
  for (const distance of ticks(1, depth * 0.93, panel.height > 90 ? 3 : 2)) {
    pen.text(formatSize(distance, depth), left - 4, y(distance), { align: "right", colour: SOFT, font: "11px", room: left - 4 });
  }
}

function drawCells(pen, layout, panel, tile) {
  const [columns, rows] = [layout.width, panel.height].map((size) => Math.round(size * pen.ratio));
  const image = pen.context.createImageData(columns, rows);
  const [pixels, colours] = [new Uint32Array(image.data.buffer).fill(0xffffffff), tile.colours(layout.depth)];
  for (let row = 0; row < rows; row++) {
    const half = layout.distance(panel, panel.top + (row + 0.5) / pen.ratio) / 2;
    for (let column = 0; column < columns; column++) {
      const middle = layout.view.start + ((column + 0.5) * layout.basesPerPixel) / pen.ratio;
      pixels[row * columns + column] = colours[tile.code(panel.layer, tile.bin(middle - half), tile.bin(middle + half)) ?? 0];
    }
  }
  const { e, f } = pen.context.getTransform();
  pen.context.putImageData(image, Math.round(e + layout.left * pen.ratio), Math.round(f + panel.top * pen.ratio));
}
