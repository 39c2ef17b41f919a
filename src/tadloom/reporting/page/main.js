// Putting the parts together.

const data = JSON.parse(byId("data").textContent);
const [entries, places, described] = await Promise.all([data.tables, data.genome, data.scene].map((each) => each && inflate(each).json()));
const genome = new Genome(places);
const viewer = described && new Viewer({ ...described, ...data.tiles, peaks: places.peaks }, genome, data.terms);
const tables = new Tables(entries, genome, data.terms, viewer);
listenForTips();
listenForSaving(viewer, tables);
if (viewer) {
  viewer.variants = tables.variants;
  listenToControls(viewer, tables);
  listenOnMap(viewer, tables);
  await drawGallery(data.cards, viewer, tables);
}
followAddress(viewer, tables);
await viewer?.draw();
// An address that was sent opens at what it shows.
if (location.hash.includes("=") && !scrollY) byId("explore").scrollIntoView();
keepAddress(viewer, tables);
document.body.dataset.ready = "true";
