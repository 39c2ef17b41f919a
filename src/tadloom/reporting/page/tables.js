// The result's tables on the page, one at a time: filtered, sorted and paged. Choosing a row shows it on the map.

const PAGE_ROWS = 10;
const PRINTED_ROWS = 200;
const CHANGED = "changed";

class Tables {
  constructor(entries, known, viewer) {
    Object.assign(this, { all: entries.map((entry) => new Table(entry)), known, viewer, chosen: null });
    for (const table of this.all) {
      table.tab = explained(element("button", table.title, { onclick: () => this.open(table) }), table.about);
      byId("tabs").append(table.tab);
    }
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

  open(table) {
    this.table = table;
    for (const each of this.all) each.tab.setAttribute("aria-pressed", each === table);
    byId("search").value = table.filter;
    byId("search").placeholder = `Search: ${["words", table.shape && "chr2:10-12Mb", table.has("qvalue") && "q<0.01"].filter(Boolean).join(", ")}`;
    byId("save-bed").hidden = !table.shape;
    const cut = ` Only the first ${withCommas(table.rows.length)} of its ${withCommas(table.total)} rows are in this page.`;
    byId("about").textContent = `${table.about} From ${table.name}.tsv.${table.rows.length < table.total ? cut : ""}`;
    byId("choices").replaceChildren(...table.choices.map((column) => this.choice(column)));
    const header = element("tr");
    header.append(...table.shown.map((column) => this.heading(column)));
    byId("table").tHead.replaceChildren(header);
    const kinds = KIND_COLUMNS.filter((name) => table.has(name)).flatMap((name) => table.values(table.places.get(name)));
    define(byId("meanings"), [
      ...table.shown.map((i) => [table.columns[i].name, table.columns[i].about]),
      ...kinds.filter((kind) => entryOf(this.known.terms, kind)).map((kind) => [`“${kind}”`, this.known.terms[kind]]),
    ]);
    this.select();
  }

  // A list of a column's values to choose from.
  choice(column) {
    const { name } = this.table.columns[column];
    const select = element("select", "", { name });
    const values = this.table.values(column).map((value) => String(value ?? "NA")).sort(alphabetical);
    const some = KIND_COLUMNS.includes(name) ? [[CHANGED, "changed, in any way"]] : [];
    const label = { chrom: "chromosome", change: "type" }[name] ?? name;
    offer(select, [["", `any ${label}`], ...some, ...values.map((each) => [each, each])], this.table.picks.get(name));
    select.setAttribute("aria-label", label);
    select.onchange = () => {
      if (select.value) this.table.picks.set(name, select.value);
      else this.table.picks.delete(name);
      this.select();
    };
    return select;
  }

  heading(column) {
    const { name, about, numeric } = this.table.columns[column];
    const [cell, button] = [element("th", "", { className: numeric ? "number" : "", scope: "col" }), element("button")];
    button.append(...name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]));
    cell.append(explained(button, about));
    cell.onclick = () => {
      const { order } = this.table;
      this.table.order = { column, sign: order?.column === column ? -order.sign : 1 };
      this.select();
    };
    return cell;
  }

  // Find the rows that pass, and show the page with the chosen row if `toChosen`, else the first.
  select(toChosen = false) {
    const { table } = this;
    const search = new Search(table, this.known);
    const picked = [...table.picks].map(([name, wanted]) => (row) => {
      const value = String(table.value(row, name) ?? "NA");
      return wanted === CHANGED && KIND_COLUMNS.includes(name) ? !QUIET.includes(value) : value === wanted;
    });
    const contrast = this.viewer?.contrast;
    const tests = [search.test, ...picked, (row) => !contrast || table.inContrast(row, contrast)];
    this.rows = table.sorted(table.rows.filter((row) => tests.every((test) => test(row))));
    byId("advice").textContent = search.problem ?? search.notes.join(" ");
    byId("search").setAttribute("aria-invalid", Boolean(search.problem));
    byId("save-tsv").disabled = byId("save-bed").disabled = !this.rows.length;
    const filters = [contrast?.name, ...[...table.picks].map((pick) => pick.join(" = ")), table.filter.trim()].filter(Boolean);
    byId("printed-filter").textContent = `${table.title}. Filter: ${filters.join("; ") || "none"}.`;
    [...byId("table").tHead.rows[0].cells].forEach((cell, i) => {
      const sign = table.order?.column === table.shown[i] ? table.order.sign : 0;
      cell.setAttribute("aria-sort", ["descending", "none", "ascending"][sign + 1]);
    });
    this.showPage(toChosen ? Math.floor(Math.max(this.rows.indexOf(this.chosen?.row), 0) / PAGE_ROWS) : 0);
    announce();
  }

  showPage(page) {
    this.page = page;
    this.showRows(page * PAGE_ROWS, PAGE_ROWS);
    byId("previous").disabled = page === 0;
    byId("next").disabled = (page + 1) * PAGE_ROWS >= this.rows.length;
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
  }

  line(row) {
    const { table } = this;
    const line = element("tr", "", { tabIndex: 0, row });
    for (const column of table.shown) {
      const { name, numeric, fractional } = table.columns[column];
      const text = formatValue(row[column], fractional);
      const cell = element("td", "", { className: numeric ? "number" : text.length > 60 ? "long" : "" });
      cell.append(...text.split(/(?<=[;,](?!\d)|;)/).flatMap((part) => [part, element("wbr")]));
      line.append(explained(cell, KIND_COLUMNS.includes(name) && entryOf(this.known.terms, text)));
    }
    line.setAttribute("aria-selected", row === this.chosen?.row);
    line.onclick = () => {
      this.choose(table, row);
      if (getSelection().isCollapsed) this.viewer?.showChosen();
    };
    line.addEventListener("keydown", (event) => {
      const neighbour = { ArrowDown: line.nextSibling, ArrowUp: line.previousSibling }[event.key];
      if (event.key === "Enter") line.click();
      if (neighbour) {
        event.preventDefault();
        neighbour.focus();
      }
    });
    return line;
  }

  choose(table, row) {
    this.chosen = row ? { table, row } : null;
    for (const line of byId("table").tBodies[0].rows) line.setAttribute("aria-selected", line.row === row);
    this.viewer?.choose(row && describeChoice(table, row, this.viewer.scene));
    announce();
  }

  // Choose a row and bring it into sight. A filter that hides it is dropped.
  reveal(table, row) {
    this.choose(table, row);
    this.open(table);
    if (!this.rows.includes(row)) {
      table.filter = "";
      table.picks.clear();
      this.open(table);
    }
    this.select(true);
  }
}
