// What a chosen row is on the map.

// Its place and `shape`; the `layers` in which it holds; by layer, the `domains` that it names; and `words` for it.
function describeChoice(table, row, scene) {
  const place = table.locate(row);
  if (!place) return null;
  const value = (name) => table.value(row, name);
  const layers = table.holders?.[row.index] ?? scene.layers.map((_, i) => i);
  const domains = new Map();
  for (const side of ["reference", "condition"]) {
    const spans = value(`domains_${side}`)?.split(";").map(parseRegion).filter(Boolean);
    if (spans) domains.set(scene.layers.findIndex((layer) => layer.name === value(side)), spans);
  }
  const noun = table.name === "gaps" ? "gap" : table.shape;
  const kind = value("change") ?? value("pattern") ?? value("reason");
  const some = layers.length && layers.length < scene.layers.length ? layers.map((i) => scene.layers[i].name).join(", ") : null;
  const owner = value("cell") != null ? `cell ${value("cell")}` : (value("sample") ?? some);
  const words = [`${noun} ${formatRegion(place)}`, kind, owner != null && `in ${owner}`].filter(Boolean).join(", ");
  return { ...place, shape: table.shape, layers, domains, words };
}
