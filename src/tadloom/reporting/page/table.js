// The result's tables, one at a time: searched, sorted and paged. Choosing a row shows it on the map.

const PAGE_ROWS = 10;
const COMPARISONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
};
const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

function formatCell(value, fractional) {
  if (value === null) return "NA";
  if (typeof value !== "number") return String(value);
  if (!fractional || value === 0 || Math.abs(value) >= 100) return withCommas(value);
  return Math.abs(value) < 1e-3 ? value.toExponential(1) : value.toPrecision(3);
}

class Tables {
  constructor(tables, viewer) {
    this.viewer = viewer;
    for (const table of tables) {
      table.tab = element("button", table.title, { onclick: () => this.open(table) });
      byId("tabs").append(table.tab);
    }
    byId("search").oninput = () => this.select();
    byId("previous").onclick = () => this.showPage(this.page - 1);
    byId("next").onclick = () => this.showPage(this.page + 1);
    if (tables.length) this.open(tables[0]);
  }

  open(table) {
    Object.assign(this, { table, order: null, chosen: null });
    for (const tab of byId("tabs").children) tab.setAttribute("aria-pressed", tab === table.tab);
    byId("about").textContent = table.about;
    const header = element("tr");
    table.columns.forEach((name, column) => {
      const cell = element("th", "", { className: table.numeric[column] ? "number" : "" });
      cell.append(element("button", name));
      cell.onclick = () => this.sortBy(column);
      header.append(cell);
    });
    byId("table").tHead.replaceChildren(header);
    this.select();
  }

  sortBy(column) {
    this.order = { column, sign: this.order?.column === column ? -this.order.sign : 1 };
    [...byId("table").tHead.rows[0].cells].forEach((cell, i) => {
      cell.setAttribute("aria-sort", i !== column ? "none" : this.order.sign > 0 ? "ascending" : "descending");
    });
    this.select();
  }

  // Where a row lies, or null for a table without positions.
  locate(row) {
    const value = (name) => row[this.table.columns.indexOf(name)];
    const [chrom, position] = [value("chrom"), value("position")];
    const [start, end] = [position ?? value("start"), position ?? value("end")];
    return [chrom, start, end].every((part) => part != null) ? { chrom: String(chrom), start, end } : null;
  }

  // A word of the search is a comparison with a column, a region, a chromosome, or text that some cell holds.
  test(word) {
    const { columns, numeric, rows } = this.table;
    const [, name, sign, limit] = /^([^<>=]+)(<=|>=|<|>|=)(.+)$/.exec(word) ?? [];
    const column = columns.findIndex((each) => each.toLowerCase() === name);
    if (column >= 0) {
      const read = (value) => (numeric[column] ? Number(String(value).replaceAll(",", "")) : String(value).toLowerCase());
      return (row) => row[column] !== null && COMPARISONS[sign](read(row[column]), read(limit));
    }
    const chrom = columns.indexOf("chrom");
    const isChrom = chrom >= 0 && word.startsWith("chr") && rows.some((row) => sameChrom(String(row[chrom]), word));
    const region = isChrom ? { chrom: word, start: 0, end: Infinity } : parseRegion(word);
    if (region && chrom >= 0) {
      return (row) => {
        const place = this.locate(row);
        return place && sameChrom(place.chrom, region.chrom) && place.end >= region.start && place.start <= region.end;
      };
    }
    const sought = /^[\d,]+$/.test(word) ? word.replaceAll(",", "") : word;
    return (row) => row.some((value) => value !== null && String(value).toLowerCase().includes(sought));
  }

  select() {
    const words = byId("search").value.toLowerCase().replace(/\s*([<>=]+)\s*/g, "$1").split(/\s+/).filter(Boolean);
    const tests = words.map((word) => this.test(word));
    this.rows = this.table.rows.filter((row) => tests.every((test) => test(row)));
    if (this.order) {
      const { column, sign } = this.order;
      const compare = this.table.numeric[column] ? (a, b) => a - b : alphabetical;
      const missingLast = (a, b) => (a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b));
      this.rows.sort((a, b) => missingLast(a[column], b[column]));
    }
    this.showPage(0);
  }

  showPage(page) {
    this.page = page;
    const first = page * PAGE_ROWS;
    const shown = this.rows.slice(first, first + PAGE_ROWS);
    byId("table").tBodies[0].replaceChildren(...shown.map((row) => this.line(row)));
    byId("previous").disabled = page === 0;
    byId("next").disabled = first + PAGE_ROWS >= this.rows.length;
    byId("count").textContent = shown.length
      ? `${withCommas(first + 1)} to ${withCommas(first + shown.length)} of ${withCommas(this.rows.length)}`
      : "No rows";
  }

  line(row) {
    const line = element("tr");
    const { numeric, fractional } = this.table;
    const cell = (value, i) => element("td", formatCell(value, fractional[i]), { className: numeric[i] ? "number" : "" });
    line.append(...row.map(cell));
    const place = this.viewer && this.locate(row);
    if (!place) return line;
    line.tabIndex = 0;
    line.setAttribute("aria-selected", row === this.chosen);
    line.onclick = () => {
      this.chosen = row;
      for (const other of line.parentNode.rows) other.setAttribute("aria-selected", other === line);
      this.viewer.show(place);
    };
    line.onkeydown = (event) => event.key === "Enter" && line.click();
    return line;
  }
}
