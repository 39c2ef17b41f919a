// Putting the parts together.

const data = JSON.parse(byId("data").textContent);
const [entries, scene, annotations] = await Promise.all([data.tables, data.scene, data.annotations].map((each) => each && unpackJson(each)));
const genes = new Genes(annotations?.genes);
const viewer = scene && new Viewer(scene, data.tiles, annotations, genes, data.terms);
const known = { terms: data.terms, genes, chroms: scene?.regions.map((region) => region.chrom) ?? [], resolution: data.resolution ?? 2 };
const tables = new Tables(entries, known, viewer);
if (viewer) {
  listenToControls(viewer, tables);
  listenOnMap(viewer, tables);
}
listenForTips();
listenForSaving(viewer, tables);
followAddress(viewer, tables);
await viewer?.draw();
// An address that was sent opens at what it shows.
if (location.hash.includes("=") && !scrollY) byId("explore").scrollIntoView();
keepAddress(viewer, tables);
document.body.dataset.ready = "true";
