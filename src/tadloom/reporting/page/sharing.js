// Taking things out of the page: its address, the filtered table as TSV or BED, a row by copying, and the view as a picture.

const PICK = "only.";
// The first of these columns that a row has names it in a BED file.
const BED_NAMES = "change pattern symbol gene variant id name reason sample cell".split(" ");
const PICTURE = { width: 1100, ratio: 3, head: 46 };

// The address holds what the reader sees.
function currentAddress(viewer, { table, chosen, page }) {
  const { order } = table;
  const parts = {
    region: viewer && formatRegion(viewer.view).replaceAll(",", ""),
    contrast: viewer?.contrast?.name,
    person: viewer?.person?.name,
    gene: viewer?.sought[0],
    outlines: viewer?.outlined === false && "off",
    table: table.name,
    filter: table.filter,
    ...Object.fromEntries([...table.picks].map(([name, value]) => [PICK + name, value])),
    sort: order && (order.sign < 0 ? "-" : "") + order.name,
    page: (page || chosen) && page + 1,
    row: chosen && `${chosen.table.name}:${chosen.row.index + 1}`,
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`.replaceAll("%3A", ":");
}

// What the address leaves out, or names wrongly, is as at first. The first variant, if any, is chosen at first.
function followAddress(viewer, tables) {
  const parts = new URLSearchParams(location.hash.slice(1));
  const part = (name) => parts.get(name) ?? "";
  const table = tables.named(part("table")) ?? tables.all[0];
  const isFirstView = !["row", "table", "region"].some(part);
  const [, chosenName, number] = /^(.*):(\d+)$/.exec(isFirstView ? "variants:1" : part("row")) ?? [];
  table.filter = part("filter");
  table.order = part("sort") ? { name: part("sort").replace(/^-/, ""), sign: part("sort").startsWith("-") ? -1 : 1 } : null;
  table.picks = new Map(table.choices.map((name) => [name, part(PICK + name)]).filter(([, value]) => value));
  tables.open(table);
  if (viewer) {
    for (const list of ["contrast", "person"].map(byId)) {
      list.selectedIndex = Math.max([...list.options].findIndex(({ value }) => value === part(list.id)), 0);
    }
    byId("outlines").checked = part("outlines") !== "off";
    readControls(viewer, tables);
    tables.open(table);
  }
  tables.choose(tables.named(chosenName), tables.named(chosenName)?.rows[number - 1]);
  if (/^\d+$/.test(part("page"))) tables.showPage(part("page") - 1);
  else tables.turnToChosen();
  if (!viewer) return;
  const [region, [gene]] = [parseRegion(part("region")), viewer.genome.genesCalled(part("gene")).filter((each) => !each.outside)];
  const subject = viewer.chosen?.window ?? gene;
  viewer.sought = gene ? [gene.symbol] : [];
  viewer.go((region && viewer.fit(region)) ?? (subject && viewer.around(subject)) ?? viewer.fit(viewer.scene.home));
}

function keepAddress(viewer, tables) {
  let timer;
  // Browsers limit how often a page may set its address, and a drag changes it at every frame.
  document.addEventListener("statechange", () => {
    clearTimeout(timer);
    timer = setTimeout(() => history.replaceState(null, "", currentAddress(viewer, tables)), 100);
  });
  addEventListener("hashchange", () => followAddress(viewer, tables));
  // The links to the page's own sections move the focus there, and leave the address as it is.
  for (const link of document.querySelectorAll("nav a")) {
    link.onclick = (event) => {
      event.preventDefault();
      const section = Object.assign(document.querySelector(link.hash), { tabIndex: -1 });
      section.focus();
      section.scrollIntoView();
    };
  }
}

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

// BED6 in the order of the genome. A boundary reaches half a bin either way. Of several contrasts, a name says which.
function asBed(table, rows, resolution, viewer) {
  const half = table.shape === "boundary" ? Math.floor(resolution / 2) : 0;
  const lines = rows.filter((row) => table.locate(row)).map((row) => {
    const [value, { chrom, start, end }] = [(name) => table.value(row, name), table.locate(row)];
    const name = BED_NAMES.map(value).find((each) => each != null) ?? ".";
    const own = value("reference") && `${value("condition")} vs ${value("reference")}`;
    const contrast = viewer?.contrasts.length > 1 && (own || viewer.contrast?.name);
    const label = [name, ...(contrast ? [contrast] : [])].join("|").replace(/\s/g, "_");
    const score = Math.round(1000 * clamp(value("score") ?? 0, 0, 1));
    return [chrom, value("start") ?? Math.max(start - half, 0), value("end") ?? end + half, label, score, value("strand") ?? "."];
  });
  return asLines(lines.sort((a, b) => (a[0] > b[0]) - (a[0] < b[0]) || a[1] - b[1] || a[2] - b[2]));
}

function savePicture(frame) {
  const [canvas, layout] = [element("canvas"), new Layout(frame, PICTURE.width)];
  const legend = placeLegend(new Pen(canvas, 1, 1, 1), legendEntries(layout, frame), layout.left, layout.width);
  const pen = new Pen(canvas, PICTURE.width + 10, PICTURE.head + layout.height + (legend.at(-1)?.y ?? 0) + 16, PICTURE.ratio);
  const { view, tile, contrast, chosen } = frame;
  const caption = [formatRegion(view), `${formatSize(tile.grid.bin)} bins`, contrast?.name, chosen && `chosen: ${chosen.words}`];
  pen.text(document.querySelector("h1").textContent, layout.left, 15, { font: "600 15px", room: layout.width });
  pen.text(caption.filter(Boolean).join(" · "), layout.left, 34, { room: layout.width });
  pen.context.translate(0, PICTURE.head);
  paint(pen, layout, frame);
  pen.context.translate(0, layout.height);
  drawLegend(pen, legend);
  canvas.toBlob((blob) => download(blob, `${view.chrom}_${view.start}-${view.end}.png`));
}

function listenForSaving(viewer, tables) {
  const save = (text, ending) => {
    const name = [tables.table.name, viewer?.contrast?.name, "filtered", ending].filter(Boolean).join(".");
    download(new Blob([text], { type: "text/tab-separated-values" }), name);
  };
  byId("save-tsv").onclick = () => save(asTsv(tables.table, tables.rows), "tsv");
  byId("save-bed").onclick = () => save(asBed(tables.table, tables.rows, tables.genome.resolution, viewer), "bed");
  if (viewer) byId("save-picture").onclick = () => savePicture(viewer.shown);
  // With no text selected, copying takes the focused row.
  document.addEventListener("copy", (event) => {
    const { row } = document.activeElement;
    if (!row || !getSelection().isCollapsed) return;
    event.clipboardData.setData("text/plain", asLines([row.map(tsvCell)]));
    event.preventDefault();
  });
}
