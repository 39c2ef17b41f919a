// The controls above the map.

function listenToControls(viewer, tables) {
  const { scene, genes, contrasts } = viewer;
  const isAlone = (region) => scene.regions.filter((each) => each.chrom === region.chrom).length === 1;
  offer(byId("chromosome"), scene.regions.map((region, i) => [i, isAlone(region) ? region.chrom : formatRegion(region)]));
  byId("chromosome").onchange = (event) => {
    const { chrom, measured: [start, end] } = scene.regions[event.target.value];
    viewer.go({ chrom, start, end });
  };
  byId("contrast").hidden = contrasts.length < 2;
  offer(byId("contrast"), [["", "All conditions"], ...contrasts.map(({ name }) => [name, name])]);
  byId("contrast").onchange = (event) => {
    viewer.contrast = contrasts.find(({ name }) => name === event.target.value) ?? null;
    tables.select();
    if (tables.chosen && viewer.contrast && !tables.chosen.table.inContrast(tables.chosen.row, viewer.contrast)) tables.choose(null, null);
    viewer.draw();
  };
  byId("go").onsubmit = (event) => {
    event.preventDefault();
    const problem = goTo(viewer, byId("location").value.trim());
    if (problem) byId("status").textContent = problem;
  };
  byId("location").onfocus = (event) => event.target.select();
  byId("location").oninput = ({ target: { value } }) => {
    const names = /^[^:\s]{2,}$/.test(value) ? genes.startingWith(value, 12) : [];
    byId("gene-names").replaceChildren(...names.map((name) => element("option", name)));
  };
  for (const [id, step] of Object.entries(STEPS)) byId(id).onclick = () => viewer.move(...step);
  byId("outlines").onchange = (event) => {
    viewer.outlined = event.target.checked;
    viewer.draw();
  };
  addEventListener("resize", () => viewer.layout?.fullWidth !== viewer.canvas.clientWidth && viewer.draw());
}

// Go to a chromosome, region or gene, or say why not.
function goTo(viewer, text) {
  const chroms = [...new Set(viewer.scene.regions.map((region) => region.chrom))];
  if (viewer.go({ chrom: text, start: 0, end: Infinity })) return;
  const [gene, region] = [viewer.genes.find(text), parseRegion(text)];
  if (gene) {
    viewer.sought = gene;
    return void viewer.visit(gene);
  }
  if (region && viewer.go(region)) return;
  if (region || /^chr\w{1,3}$/i.test(text)) {
    const near = viewer.scene.regions.filter((each) => sameChrom(each.chrom, region?.chrom)).map(formatRegion);
    const covered = near.length ? near : chroms;
    return `${text} was not analysed. The result covers ${covered.slice(0, 25).join(", ")}${covered.length > 25 ? " and more" : ""}.`;
  }
  const example = `Write a region like ${formatRegion(viewer.view)}.`;
  if (text.includes(":") || !text) return `“${text}” is no region. ${example}`;
  if (!viewer.genes.given) return `${example} To search by gene, make the report with --genes.`;
  const near = viewer.genes.startingWith(text, 5);
  return `No gene “${text}” lies in the analysed regions.${near.length ? ` Try ${near.join(", ")}.` : ""}`;
}
