// The result's tables, shown one at a time: filtered, sorted and paged. Choosing a row shows it on the map.

const PAGE_ROWS = 10;
const PRINTED_ROWS = 200;
// What is told of a row on the map.
const FACTS = "verdict log2_change qvalue caution strength score support frequency grade gain percentile".split(" ");
// The columns that the boundaries take from the table of changes when a contrast is picked.
const OF_CONTRAST = "reference condition change verdict log2_change pvalue qvalue caution".split(" ");

// A row is a list of values, with its `index` and the entry's `extras`: its `presence`, `tags` and `sentence`.
class Table {
  constructor(entry) {
    Object.assign(this, entry, { filter: "", picks: new Map(), order: null, isTagged: "tags" in entry.extras });
    this.arrange(entry.columns, entry.rows, entry.shown);
    const numbers = this.columns.filter((column) => column.numeric);
    this.rows.forEach((row, index) => {
      row.index = index;
      for (const name in entry.extras) row[name] = entry.extras[name][index];
      for (const { at } of numbers) if (typeof row[at] === "string") row[at] = Number(row[at]); // Infinity.
    });
    this.own = [entry.columns, entry.rows, entry.shown];
  }

  arrange(columns, rows, shown) {
    Object.assign(this, { rows, shown });
    this.columns = columns.map(({ name, about, numeric, fractional }, at) => ({ name, about, numeric, fractional, at }));
    this.named = new Map(this.columns.map((column) => [column.name, column]));
    this.kind = this.column("pattern") ?? this.column("change");
  }

  column(name) {
    return this.named.get(name);
  }

  value(row, name) {
    return row[this.column(name)?.at];
  }

  values(column) {
    return (column.values ??= [...new Set(this.rows.map((row) => row[column.at]))]);
  }

  // Where a row lies, or null. A boundary's start is its end.
  locate(row, names = this.place) {
    const [chrom, start, end] = (names ?? []).map((name) => this.value(row, name));
    return chrom != null && start != null && end != null ? { chrom: String(chrom), start, end } : null;
  }

  facts(row) {
    const told = FACTS.filter((name) => this.value(row, name) != null);
    return told.map((name) => `${name} ${formatValue(this.value(row, name), this.column(name))}`).join(", ");
  }

  // Whether the row is of a contrast, or is not absent from both of its conditions.
  inContrast(row, contrast) {
    if (!contrast) return true;
    const [reference, condition] = ["reference", "condition"].map((name) => this.value(row, name));
    if (reference !== undefined && (reference !== contrast.reference || condition !== contrast.condition)) return false;
    if (reference === undefined && condition !== undefined) return [contrast.reference, contrast.condition].includes(condition);
    return reference !== undefined || !row.presence || contrast.layers.some((layer) => row.presence[layer] !== ABSENT);
  }

  // Give each boundary the test of one contrast in place of that over all conditions; or, without one, its own again.
  follow(contrast, changes) {
    this.arrange(...this.own);
    if (!contrast) return;
    const kept = this.columns.filter(({ name }) => !OF_CONTRAST.includes(name));
    const added = OF_CONTRAST.flatMap((name) => changes.column(name) ?? []);
    const tested = changes.rows.filter((row) => changes.inContrast(row, contrast));
    const tests = new Map(tested.map((row) => [formatRegion(changes.locate(row)), row]));
    const rows = this.rows.map((row) => {
      const test = tests.get(formatRegion(this.locate(row)));
      const values = [...kept.map(({ at }) => row[at]), ...added.map(({ at }) => test?.[at] ?? null)];
      return Object.assign(values, { index: row.index, presence: row.presence, tags: test?.tags ?? "" });
    });
    const leading = changes.shown.filter((name) => ["chrom", "position", ...OF_CONTRAST].includes(name));
    this.arrange([...kept, ...added], rows, [...new Set([...leading, ...this.shown])]);
    this.shown = this.shown.filter((name) => this.column(name));
  }

  sorted(rows) {
    const column = this.column(this.order?.name);
    if (!column) return rows;
    const compare = column.numeric ? (a, b) => a - b : alphabetical;
    const missingLast = (a, b) => (a === null || b === null ? (a === null) - (b === null) : this.order.sign * compare(a, b));
    return rows.sort((a, b) => missingLast(a[column.at], b[column.at]));
  }
}

class Tables {
  constructor(entries, genome, terms, viewer) {
    Object.assign(this, { all: entries.map((entry) => new Table(entry)), genome, terms, viewer, chosen: null });
    for (const table of this.all) {
      table.tab = element("button", table.title, { about: table.about, onclick: () => this.open(table) });
      byId("tabs").append(table.tab);
    }
    this.variants = this.linkVariants(this.named("variants"), this.named("variant_genes"));
    byId("search").oninput = (event) => {
      this.table.filter = event.target.value;
      this.select();
    };
    byId("previous").onclick = () => this.showPage(this.page - 1);
    byId("next").onclick = () => this.showPage(this.page + 1);
    addEventListener("beforeprint", () => this.showRows(0, PRINTED_ROWS));
    addEventListener("afterprint", () => this.showPage(this.page));
  }

  named(name) {
    return this.all.find((table) => table.name === name);
  }

  // The rows of both tables get their variant's `breakpoints`, and the `effects` on genes that they stand for.
  // Returns what the track of variants shows.
  linkVariants(table, genes) {
    const [named, track] = [new Map(), []];
    for (const row of table?.rows ?? []) {
      const name = table.value(row, "variant");
      if (!named.has(name)) {
        const breakpoints = [table.locate(row), table.locate(row, ["mate_chrom", "mate_position", "mate_position"])].filter(Boolean);
        const about = ["type", "grade"].flatMap((column) => table.value(row, column) ?? []).join(", ");
        named.set(name, { breakpoints, effects: [] });
        track.push(...breakpoints.map((place) => ({ ...place, name, label: `${name} (${about})`, table, row })));
      }
      Object.assign(row, named.get(name));
    }
    for (const row of genes?.rows ?? []) {
      const gains = genes.locate(row, ["new_chrom", "new_start", "new_end"]);
      const effect = { ...genes.locate(row), symbol: genes.value(row, "gene"), gains };
      const variant = named.get(genes.value(row, "variant"));
      variant?.effects.push(effect);
      Object.assign(row, variant, { effects: [effect] });
    }
    return track;
  }

  followContrast() {
    const [{ contrast }, { table, row }] = [this.viewer, this.chosen ?? {}];
    this.named("boundaries")?.follow(this.named("changes") && contrast, this.named("changes"));
    const same = table?.rows[row.index];
    this.choose(table, same && table.inContrast(same, contrast) ? same : null);
  }

  open(table) {
    this.table = table;
    for (const each of this.all) each.tab.setAttribute("aria-pressed", each === table);
    const places = table.shape ? [this.genome.hasGenes && "a gene", "chr2:10-12Mb"] : [];
    const examples = ["words", ...places, table.column("qvalue") && "q<0.01"];
    Object.assign(byId("search"), { value: table.filter, placeholder: `Search: ${examples.filter(Boolean).join(", ")}` });
    byId("save-bed").hidden = !table.shape;
    const cut = ` Only the first ${withCommas(table.rows.length)} of its ${withCommas(table.total)} rows are in this page.`;
    byId("about").textContent = `${table.about} From ${table.name}.tsv.${table.rows.length < table.total ? cut : ""}`;
    byId("choices").replaceChildren(...table.choices.flatMap((name) => table.column(name) ?? []).map((column) => this.choice(column)));
    const columns = table.shown.map((name) => table.column(name));
    byId("table").tHead.rows[0].replaceChildren(...columns.map((column) => this.heading(column)));
    const words = columns.filter((column) => this.hasTerms(column)).flatMap((column) => table.values(column));
    define(byId("meanings"), [
      ...columns.map(({ name, about }) => [name, about]),
      ...words.filter((word) => entryOf(this.terms, word)).map((word) => [`“${word}”`, this.terms[word]]),
    ]);
    this.select();
  }

  hasTerms({ name }) {
    return /^(change|pattern|verdict|caution|presence.*)$/.test(name);
  }

  // A list of a column's values to choose from.
  choice(column) {
    const [{ name }, { table }] = [column, this];
    const label = { chrom: "chromosome", change: "type" }[name] ?? name;
    const select = element("select", "", { name });
    select.setAttribute("aria-label", label);
    const values = table.values(column).map((value) => String(value ?? "NA")).sort(alphabetical);
    const changed = column === table.kind && table.isTagged ? [["changed", "changed, in any way"]] : [];
    offer(select, [["", `any ${label}`], ...changed, ...values.map((each) => [each, each])], table.picks.get(name));
    select.onchange = () => {
      if (select.value) table.picks.set(name, select.value);
      else table.picks.delete(name);
      this.select();
    };
    return select;
  }

  heading({ name, about, numeric }) {
    const [cell, button] = [element("th", "", { className: numeric ? "number" : "", scope: "col" }), element("button", "", { about })];
    button.append(...name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]));
    cell.append(button);
    cell.onclick = () => {
      const { order } = this.table;
      this.table.order = { name, sign: order?.name === name ? -order.sign : 1 };
      this.select();
    };
    return cell;
  }

  // Find the rows that pass the filter, and show the first of them.
  select() {
    const [{ table }, contrast] = [this, this.viewer?.contrast];
    const search = new Search(table, this.genome, this.terms);
    const isPicked = (row, [name, wanted]) => {
      if (wanted === "changed" && name === table.kind?.name) return row.tags?.includes(wanted);
      return String(table.value(row, name) ?? "NA") === wanted;
    };
    const picks = [...table.picks].filter(([name]) => table.column(name));
    const passes = (row) => search.test(row) && picks.every((pick) => isPicked(row, pick)) && table.inContrast(row, contrast);
    this.rows = table.sorted(table.rows.filter(passes));
    byId("advice").textContent = search.problem ?? search.notes.join(" ");
    byId("search").setAttribute("aria-invalid", Boolean(search.problem));
    byId("save-tsv").disabled = byId("save-bed").disabled = !this.rows.length;
    const filters = [contrast?.name, ...picks.map((pick) => pick.join(" = ")), table.filter.trim()].filter(Boolean);
    byId("printed-filter").textContent = `${table.title}. Filter: ${filters.join("; ") || "none"}.`;
    [...byId("table").tHead.rows[0].cells].forEach((cell, i) => {
      const sign = table.order?.name === table.shown[i] ? table.order.sign : 0;
      cell.setAttribute("aria-sort", ["descending", "none", "ascending"][sign + 1]);
    });
    this.showPage(0);
  }

  showPage(page) {
    const last = Math.max(Math.ceil(this.rows.length / PAGE_ROWS) - 1, 0);
    this.page = clamp(page, 0, last);
    this.showRows(this.page * PAGE_ROWS, PAGE_ROWS);
    byId("previous").disabled = this.page === 0;
    byId("next").disabled = this.page === last;
    announce();
  }

  // Turn to the chosen row's page, if the open table has it. The table and its filter stay as they are.
  turnToChosen() {
    const place = this.rows.indexOf(this.chosen?.row);
    if (place >= 0) this.showPage(Math.floor(place / PAGE_ROWS));
  }

  showRows(first, count) {
    const shown = this.rows.slice(first, first + count);
    byId("table").tBodies[0].replaceChildren(...shown.map((row) => this.line(row)));
    const range = `${withCommas(first + 1)} to ${withCommas(first + shown.length)} of ${withCommas(this.rows.length)}`;
    byId("count").textContent = shown.length ? range : "No rows";
    byId("printed-count").textContent = `${shown.length ? `Rows ${range}` : "No rows"}; the table has ${withCommas(this.table.total)}.`;
    // The least width of the table, in ems. On paper its letters shrink until that fits.
    const { classList, style } = byId("table");
    classList.add("measured");
    style.setProperty("--ems", byId("table").offsetWidth / parseFloat(getComputedStyle(byId("table")).fontSize));
    classList.remove("measured");
    this.markChosen();
  }

  line(row) {
    const { table } = this;
    const line = element("tr", "", { tabIndex: 0, row });
    for (const column of table.shown.map((name) => table.column(name))) {
      const text = formatValue(row[column.at], column);
      const className = column.numeric ? "number" : text.length > 60 ? "long" : "";
      const cell = element("td", "", { className, about: this.hasTerms(column) && entryOf(this.terms, text) });
      cell.append(...text.split(/(?<=[;,](?!\d)|;)/).flatMap((part) => [part, element("wbr")]));
      line.append(cell);
    }
    line.onclick = () => {
      this.choose(table, row);
      if (getSelection().isCollapsed) this.viewer?.showChosen();
    };
    line.onkeydown = (event) => {
      const neighbour = { ArrowDown: line.nextSibling, ArrowUp: line.previousSibling }[event.key];
      if (event.key === "Enter") line.click();
      if (neighbour) {
        event.preventDefault();
        neighbour.focus();
      }
    };
    return line;
  }

  choose(table, row) {
    this.chosen = row ? { table, row } : null;
    this.viewer?.choose(row && describeChoice(table, row, this.viewer));
    this.markChosen();
    announce();
  }

  // Mark the chosen row, and offer the way to it from its facts under the map.
  markChosen() {
    const { table, row } = this.chosen ?? {};
    for (const line of byId("table").tBodies[0].rows) line.setAttribute("aria-selected", line.row === row);
    if (!this.viewer) return;
    const isHidden = table === this.table && !this.rows.includes(row);
    const textContent = isHidden ? "The filter hides its row" : `Show its row in ${table?.title}`;
    Object.assign(byId("to-row"), { hidden: !row, disabled: isHidden, textContent }).onclick = () => {
      this.open(table);
      this.turnToChosen();
      document.querySelector("#table [aria-selected=true]")?.focus();
    };
  }
}
