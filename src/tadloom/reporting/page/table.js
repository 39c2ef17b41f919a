// One table of the result: its values, where its rows lie, and how the reader has filtered and sorted it.

const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

class Table {
  constructor(entry) {
    Object.assign(this, entry, { filter: "", picks: new Map(), order: null });
    this.places = new Map(this.columns.map((column, i) => [column.name, i]));
    this.rows.forEach((row, index) => (row.index = index));
    this.columns.forEach(({ numeric }, i) => {
      if (numeric) for (const row of this.rows) if (typeof row[i] === "string") row[i] = Number(row[i]); // Infinity.
    });
  }

  has(name) {
    return this.places.has(name);
  }

  value(row, name) {
    return row[this.places.get(name)];
  }

  // A column's distinct values.
  values(column) {
    return (this.columns[column].values ??= [...new Set(this.rows.map((row) => row[column]))]);
  }

  // Where a row lies, or null. A boundary's start is its end.
  locate(row) {
    const [start, end] = this.shape === "boundary" ? ["position", "position"] : ["start", "end"];
    const place = { chrom: this.value(row, "chrom"), start: this.value(row, start), end: this.value(row, end) };
    return Object.values(place).every((part) => part != null) ? { ...place, chrom: String(place.chrom) } : null;
  }

  // Whether the row has these values, in those of the columns that the table has.
  agrees(row, values) {
    return Object.entries(values).every(([name, value]) => !this.has(name) || this.value(row, name) === value);
  }

  // Whether the row belongs to a contrast: it is of that contrast, or of one of its two conditions.
  inContrast(row, { values }) {
    if (this.has("reference")) return this.agrees(row, values);
    return !this.has("condition") || [values.reference, values.condition].includes(this.value(row, "condition"));
  }

  sorted(rows) {
    if (!this.order) return rows;
    const { column, sign } = this.order;
    const compare = this.columns[column].numeric ? (a, b) => a - b : alphabetical;
    const missingLast = (a, b) => (a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b));
    return rows.sort((a, b) => missingLast(a[column], b[column]));
  }
}
