// The search of a table: from what the reader typed to a test of rows, or to the reason why there is none.

const SIGNS = { "≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "==": "=" };
const ORDERINGS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };
const COMPARISON = /^(\|?)([^\s<>=!≤≥≠|"]+)\|? ?(<=|>=|<>|!=|==|[<>=≤≥≠]) ?/;
const ALIASES = new Map(
  Object.entries({ qvalue: "q fdr padj", pvalue: "p", chrom: "chr chromosome", change: "type", pattern: "type", log2_change: "log2fc lfc" }),
);
const QUIET = ["unchanged", "untested", "non-overlap", "highly common", "unresolved"];
const KIND_COLUMNS = ["change", "pattern"];
const GENE_BINS = 5;

class Misunderstood extends Error {}

class Search {
  // `known` holds the `terms`, the `genes`, the `chroms` of the result and its `resolution`.
  constructor(table, known) {
    Object.assign(this, { table, known, notes: [] });
    this.rest = table.filter.replace(/\s+/g, " ").trim().toLowerCase();
    this.texts = table.columns.flatMap((column, i) => (column.numeric ? [] : [i]));
    const tests = [];
    try {
      while (this.rest) tests.push(this.phrase() ?? this.comparison() ?? this.region() ?? this.word());
    } catch (error) {
      if (!(error instanceof Misunderstood)) throw error;
      this.problem = error.message;
    }
    this.test = (row) => !this.problem && tests.every((test) => test(row));
  }

  // Take the most words for which `read` gives something, and return that.
  longest(read) {
    const words = this.rest.split(" ");
    for (let count = words.length; count > 0; count--) {
      const found = read(words.slice(0, count).join(" "), words.slice(count).join(" "));
      if (found) {
        this.rest = words.slice(count).join(" ");
        return found;
      }
    }
  }

  // One word, or several in quotes.
  take() {
    const [whole, quoted, plain] = /^["“]([^"”]*)["”]? ?|^(\S*) ?/.exec(this.rest);
    this.rest = this.rest.slice(whole.length);
    return quoted ?? plain;
  }

  // The values of a column of text, by their spelling in a search.
  spellings(column) {
    const spell = (value) => String(value ?? "NA").replace(/\s+/g, " ").trim().toLowerCase();
    return (this.table.columns[column].spellings ??= new Map(this.table.values(column).map((each) => [each, spell(each)])));
  }

  // A test for the rows in which any of the columns has a value that `fits`; null if no value does.
  matching(columns, fits) {
    const found = columns.map((i) => [i, new Set([...this.spellings(i)].filter(([, text]) => fits(text)).map(([value]) => value))]);
    return found.some(([, values]) => values.size) ? (row) => found.some(([i, values]) => values.has(row[i])) : null;
  }

  none(note) {
    this.notes.push(note);
    return () => false;
  }

  // A whole value of the table, or a type of change or pattern that it lacks.
  phrase() {
    return this.longest((words, after) => {
      if (/^([<>=≤≥≠]|!=)/.test(after) || /^\d[\d,]* \d/.test(after) || words === "na") return null;
      if (words.startsWith("chr") && this.isChrom(words)) return null;
      const absent = () => entryOf(this.known.terms, words) && this.none(`No row is “${words}”.`);
      return this.matching(this.texts, (text) => text === words) ?? (this.kindColumn() !== undefined && absent());
    });
  }

  kindColumn() {
    return KIND_COLUMNS.map((name) => this.table.places.get(name)).find((column) => column !== undefined);
  }

  isChrom(word) {
    const named = /^chr(\d+[a-z]?|[xyzwm]|mt|[ivx]+)$/.test(word) || this.known.chroms.some((each) => sameChrom(each, word));
    return this.table.has("chrom") && named;
  }

  comparison() {
    const [whole, absolute, name, written] = COMPARISON.exec(this.rest) ?? [];
    if (!whole) return null;
    this.rest = this.rest.slice(whole.length);
    const sign = SIGNS[written] ?? written;
    if (!this.rest) throw new Misunderstood(`Add a value after “${name}${written}”.`);
    const isSize = ["size", "length"].includes(name) && !this.table.has(name) && ["domain", "stretch"].includes(this.table.shape);
    if (isSize) return this.numeric((row) => this.table.value(row, "end") - this.table.value(row, "start"), name, sign);
    const column = this.column(name);
    if (this.table.columns[column].numeric) {
      return this.numeric((row) => (absolute && row[column] !== null ? Math.abs(row[column]) : row[column]), name, sign);
    }
    if (sign in ORDERINGS) throw new Misunderstood(`${name} holds words; compare it with = or !=.`);
    const test = this.textual(column);
    return sign === "=" ? test : (row) => !test(row);
  }

  column(name) {
    const names = this.table.columns.map((column) => column.name.toLowerCase());
    const bare = (text) => text.replace(/[-_]/g, "");
    const ways = [
      (each) => bare(each) === bare(name),
      (each) => ALIASES.get(each)?.split(" ").includes(name),
      (each) => each.startsWith(name),
    ];
    const found = ways.map((fits) => names.filter(fits)).find((each) => each.length) ?? [];
    if (found.length === 1) return names.indexOf(found[0]);
    if (found.length) throw new Misunderstood(`“${name}” could be ${found.join(" or ")}.`);
    throw new Misunderstood(`This table has no column “${name}”. It has ${names.join(", ")}.`);
  }

  numeric(read, name, sign) {
    if (/^na( |$)/.test(this.rest) && !(sign in ORDERINGS)) {
      this.take();
      return (row) => (read(row) === null) === (sign === "=");
    }
    const [limit] = this.longest((words) => !Number.isNaN(parseNumber(words)) && [parseNumber(words)]) ?? [];
    if (limit === undefined) throw new Misunderstood(`${name} holds numbers, and “${this.take()}” is none.`);
    const compare = ORDERINGS[sign] ?? ((a, b) => (a === b) === (sign === "="));
    return (row) => read(row) !== null && compare(read(row), limit);
  }

  // The value after "column=": a whole value, or several with commas between.
  textual(column) {
    const { name } = this.table.columns[column];
    const isKind = column === this.kindColumn();
    const one = (words) => {
      const test = this.matching([column], (text) => (name === "chrom" ? sameChrom(text, words) : text === words));
      if (test || words === "na") return test ?? (() => false);
      if (isKind && words === "changed") return this.changed();
      const possible = name === "chrom" ? this.isChrom(words) : isKind && entryOf(this.known.terms, words);
      return possible && (() => false);
    };
    const any = (words) => {
      const tests = words.replace(/["“”]/g, "").split(/ ?[,|] ?/).map(one);
      return one(words) || (tests.every(Boolean) && ((row) => tests.some((test) => test(row))));
    };
    const test = this.longest(any);
    if (test) return test;
    const values = this.table.values(column).slice(0, 12).map((value) => formatValue(value));
    throw new Misunderstood(`No ${name} is “${this.take()}”. Its values include ${values.join(", ")}.`);
  }

  changed() {
    const column = this.kindColumn();
    return (row) => !QUIET.includes(row[column]);
  }

  region() {
    if (!this.table.shape) return null;
    // Only a BED line may go on after its positions, and it then takes the whole search.
    const region = this.longest((words) => !/\s/.test(parseRegion(words)?.chrom ?? " ") && parseRegion(words));
    return region && this.touching(region, region.start === region.end ? this.known.resolution / 2 : 0);
  }

  touching({ chrom, start, end }, margin) {
    const onChrom = this.matching([this.table.places.get("chrom")], (text) => sameChrom(text, chrom));
    if (!onChrom) return this.none(`No row is on ${chrom}.`);
    const isPoint = this.table.shape === "boundary";
    return (row) => {
      const place = onChrom(row) && this.table.locate(row);
      if (!place) return false;
      if (isPoint) return place.end >= start - margin && place.start <= end + margin;
      return place.end > start && (place.start < end || place.start === start);
    };
  }

  word() {
    const word = this.take();
    if (word === "and") return () => true;
    if (["or", "not"].includes(word)) throw new Misunderstood("All parts of a search must hold. Write change=split,merge or change!=split.");
    if (/[<>=≤≥≠]/.test(word) && !this.matching(this.texts, (text) => text === word)) {
      throw new Misunderstood(`“${word}” is no comparison; write one like qvalue<0.01.`);
    }
    if (word === "changed" && this.kindColumn() !== undefined) return this.changed();
    if (word.startsWith("chr") && this.isChrom(word)) return this.touching({ chrom: word, start: 0, end: Infinity }, 0);
    const pattern = word.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replaceAll("*", "[^\\s,;]*");
    const inside = new RegExp(`(^|[\\s,;:._()/])${pattern}($|[\\s,;:._()/-])`);
    const named = this.matching(this.texts, (text) => inside.test(text));
    const number = parseNumber(word);
    if (!Number.isNaN(number)) return (row) => row.includes(number) || named?.(row);
    return named ?? this.gene(word) ?? this.unknown(word);
  }

  gene(word) {
    const gene = this.table.shape && this.known.genes.find(word);
    if (!gene) return null;
    const margin = this.table.shape === "boundary" ? GENE_BINS * this.known.resolution : 0;
    this.notes.push(`Rows ${margin ? `within ${formatSize(margin)} of` : "that overlap"} ${gene.symbol}, ${formatRegion(gene)}.`);
    return this.touching(gene, margin);
  }

  unknown(word) {
    if (this.table.shape && /:\d/.test(word)) throw new Misunderstood(`“${word}” is no region; write one like chr2:10-12Mb.`);
    const near = this.texts.flatMap((i) => [...this.spellings(i)].filter(([, text]) => text.includes(word)).map(([value]) => value));
    const hint = near.length ? ` Whole words match; try ${[...new Set(near)].slice(0, 3).join(", or ")}.` : "";
    return this.none(`No value is “${word}”.${hint}`);
  }
}
