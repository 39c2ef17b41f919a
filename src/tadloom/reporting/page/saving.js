// Taking things out of the page: the filtered table as TSV or BED, a row by copying, and the view as a picture.

const PICTURE = { width: 1100, ratio: 3, head: 46 };

function download(blob, name) {
  const link = element("a", "", { href: URL.createObjectURL(blob), download: name.replace(/[^\w.-]+/g, "_") });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// As in the result's own files: text that a spreadsheet would run as a formula gets a leading apostrophe.
function tsvCell(value) {
  if (value === null) return "NA";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return String(value).replace("Infinity", "inf");
  const text = /^'*([=@\t\r]|[+-].)/s.test(value) ? `'${value}` : value;
  return /^(NA)?$|["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const asLines = (rows) => rows.map((cells) => `${cells.join("\t")}\n`).join("");
const asTsv = (table, rows) => asLines([table.columns.map(({ name }) => name), ...rows].map((row) => row.map(tsvCell)));

// BED6 in the order of the genome. A boundary reaches half a bin either way.
function asBed(table, rows, resolution) {
  const lines = rows.filter((row) => table.locate(row)).map((row) => {
    const value = (name) => table.value(row, name);
    const half = Math.floor(resolution / 2);
    const [start, end] = table.has("start") ? [value("start"), value("end")] : [Math.max(value("position") - half, 0), value("position") + half];
    const name = ["change", "pattern", "symbol", "id", "name", "reason", "sample", "cell"].map(value).find((each) => each != null) ?? ".";
    const score = Math.round(1000 * clamp(value("score") ?? 0, 0, 1));
    return [String(value("chrom")), start, end, String(name).replace(/\s/g, "_"), score, value("strand") ?? "."];
  });
  return asLines(lines.sort((a, b) => (a[0] > b[0]) - (a[0] < b[0]) || a[1] - b[1] || a[2] - b[2]));
}

function savePicture(viewer) {
  const [canvas, layout] = [element("canvas"), new Layout(viewer, PICTURE.width)];
  const entries = legendEntries({ ...viewer, layout }, viewer.terms);
  const legend = placeLegend(new Pen(canvas, 1, 1, 1), entries, layout.left, layout.width);
  const pen = new Pen(canvas, PICTURE.width + 10, PICTURE.head + layout.height + (legend.at(-1)?.y ?? 0) + 16, PICTURE.ratio);
  const chosen = viewer.chosen?.chrom === viewer.view.chrom && `chosen: ${viewer.chosen.words}`;
  const place = [formatRegion(viewer.view), `${formatSize(viewer.scene.bin)} bins`, viewer.contrast?.name, chosen];
  pen.text(document.querySelector("h1").textContent, layout.left, 15, { font: "600 15px", room: layout.width });
  pen.text(place.filter(Boolean).join(" · "), layout.left, 34, { room: layout.width });
  pen.context.translate(0, PICTURE.head);
  viewer.paint(pen, layout);
  pen.context.translate(0, layout.height);
  drawLegend(pen, legend);
  const { chrom, start, end } = viewer.view;
  canvas.toBlob((blob) => download(blob, `${chrom}_${start}-${end}.png`));
}

function listenForSaving(viewer, tables) {
  const save = (text, ending) => download(new Blob([text], { type: "text/tab-separated-values" }), `${tables.table.name}.filtered.${ending}`);
  byId("save-tsv").onclick = () => save(asTsv(tables.table, tables.rows), "tsv");
  byId("save-bed").onclick = () => save(asBed(tables.table, tables.rows, tables.known.resolution), "bed");
  if (viewer) byId("save-picture").onclick = () => savePicture(viewer);
  // With no text selected, copying takes the focused row.
  document.addEventListener("copy", (event) => {
    const { row } = document.activeElement;
    if (!row || !getSelection().isCollapsed) return;
    event.clipboardData.setData("text/plain", asLines([row.map(tsvCell)]));
    event.preventDefault();
  });
}
