// The address holds what the reader sees: the window, the contrast, the table with its filter, and the chosen row.

const PICK = "only.";

function currentAddress(viewer, { table, chosen }) {
  const { order } = table;
  const parts = {
    region: viewer && formatRegion(viewer.view).replaceAll(",", ""),
    contrast: viewer?.contrast?.name,
    gene: viewer?.sought?.symbol,
    outlines: viewer?.outlined === false && "off",
    table: table.name,
    filter: table.filter,
    ...Object.fromEntries([...table.picks].map(([name, value]) => [PICK + name, value])),
    sort: order && (order.sign < 0 ? "-" : "") + table.columns[order.column].name,
    row: chosen && `${chosen.table.name}:${chosen.row.index + 1}`,
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`.replaceAll("%3A", ":");
}

// What the address leaves out, or names wrongly, is as at first.
function followAddress(viewer, tables) {
  const parts = new URLSearchParams(location.hash.slice(1));
  const part = (name) => parts.get(name) ?? "";
  const table = tables.named(part("table")) ?? tables.all[0];
  const [, chosenName, number] = /^(.*):(\d+)$/.exec(part("row")) ?? [];
  const column = table.places.get(part("sort").replace(/^-/, ""));
  table.filter = part("filter");
  table.order = column === undefined ? null : { column, sign: part("sort").startsWith("-") ? -1 : 1 };
  const offered = table.choices.map((each) => table.columns[each].name);
  table.picks = new Map(offered.map((name) => [name, part(PICK + name)]).filter(([, value]) => value));
  if (viewer) {
    viewer.contrast = viewer.contrasts.find(({ name }) => name === part("contrast")) ?? null;
    viewer.sought = viewer.genes.find(part("gene")) ?? null;
    byId("contrast").value = viewer.contrast?.name ?? "";
    byId("outlines").checked = viewer.outlined = part("outlines") !== "off";
  }
  tables.open(table);
  tables.choose(tables.named(chosenName), tables.named(chosenName)?.rows[number - 1]);
  tables.select(true);
  const [region, subject] = [parseRegion(part("region")), viewer?.chosen ?? viewer?.sought];
  if (viewer && !(region && viewer.go(region)) && !(subject && viewer.visit(subject))) viewer.go(viewer.scene.home);
}

function keepAddress(viewer, tables) {
  let timer;
  // Browsers limit how often a page may set its address, and a drag changes it at every frame.
  document.addEventListener("statechange", () => {
    clearTimeout(timer);
    timer = setTimeout(() => history.replaceState(null, "", currentAddress(viewer, tables)), 100);
  });
  addEventListener("hashchange", () => followAddress(viewer, tables));
  // The links to the page's own sections leave the address as it is.
  for (const link of document.querySelectorAll("nav a")) {
    link.onclick = (event) => {
      event.preventDefault();
      document.querySelector(link.hash).scrollIntoView();
    };
  }
}
