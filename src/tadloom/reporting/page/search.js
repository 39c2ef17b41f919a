// From what the reader typed to a place on the genome or a test of rows, or to the reason why there is none.

// A word as the source of a regular expression, in which * stands for any letters.
const wildcard = (word) => word.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replace(/\*+/g, "[^\\s,;]*");

// The regions that were analysed, the chromosomes that were skipped and why, and the genes.
class Genome {
  constructor({ regions, skipped, resolution, genes, other_genes: others }) {
    Object.assign(this, { regions, skipped, resolution, hasGenes: Boolean(genes), on: new Map(), named: new Map() });
    const enter = (gene) => {
      for (const name of [gene.symbol, gene.id, gene.id?.replace(/\.\d+$/, "")]) {
        if (name && !this.named.has(name.toLowerCase())) this.named.set(name.toLowerCase(), gene);
      }
    };
    for (const [chrom, rows] of Object.entries(genes ?? {})) {
      const found = rows.map(([start, end, strand, symbol, id]) => ({ chrom, start, end, strand, symbol, id }));
      this.on.set(chrom, found.sort((a, b) => b.end - b.start - (a.end - a.start)));
      found.forEach(enter);
    }
    for (const [chrom, rows] of Object.entries(others ?? {})) for (const [symbol] of rows) enter({ chrom, symbol, outside: true });
  }

  // The longest come first.
  genesIn(place) {
    return (this.on.get(place.chrom) ?? []).filter((gene) => gene.end > place.start && gene.start < place.end);
  }

  // By name or id. Those outside the analysed regions come last, and have no position.
  genesCalled(word) {
    const pattern = new RegExp(`^${wildcard(word.toLowerCase())}$`);
    const names = word.includes("*") ? [...this.named.keys()].filter((name) => pattern.test(name)) : [word.toLowerCase()];
    const found = new Set(names.flatMap((name) => this.named.get(name) ?? []));
    return [...found].sort((a, b) => Boolean(a.outside) - Boolean(b.outside) || alphabetical(a.symbol, b.symbol));
  }

  // The genes whose names start with the word or, if there are none, differ from it in one letter.
  genesLike(word) {
    const letters = [...word.replaceAll("*", "")].map(wildcard);
    const edits = letters.map((letter, i) => letters.with(i, `(?:.?|.${letter})`).join(""));
    const near = new RegExp(`^(?:${edits.join("|")})$`, "i");
    const longer = this.genesCalled(`${word}*`);
    const found = longer.length ? longer : [...this.named].filter(([name]) => near.test(name)).map(([, gene]) => gene);
    return [...new Set(found.map((gene) => gene.symbol))];
  }

  regionsOn(chrom) {
    const exact = this.regions.filter((each) => each.chrom === chrom);
    return exact.length ? exact : this.regions.filter((each) => sameChrom(each.chrom, chrom));
  }

  isChrom(word) {
    return /^chr(\d+[a-z]?|[xyzwm]|mt|[ivx]+)$/i.test(word) || this.regionsOn(word).length > 0;
  }

  // Why there is nothing on `what`, which lies on a chromosome.
  notAnalysed(what, chrom) {
    const near = this.regionsOn(chrom).map(formatRegion);
    const [, reason] = Object.entries(this.skipped).find(([name]) => sameChrom(name, chrom)) ?? [];
    if (reason && !near.length) return `${what} was skipped: ${reason}.`;
    const covered = near.length ? near : [...new Set(this.regions.map((region) => region.chrom))];
    return `${what} was not analysed. The result covers ${listing(covered, 25)}.`;
  }

  geneNotAnalysed({ symbol, chrom }) {
    const where = this.regionsOn(chrom).length ? `in a part of ${chrom} that` : `on ${chrom}, which`;
    return this.notAnalysed(`${symbol} lies ${where}`, chrom);
  }
}

const SIGNS = { "≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "==": "=" };
const ORDERINGS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };
const COMPARISON = /^(\|?)([^\s<>=!≤≥≠|"]+)\|? ?(<=|>=|<>|!=|==|[<>=≤≥≠]) ?/;
const ALIASES = { qvalue: "q fdr padj", pvalue: "p", chrom: "chr chromosome", change: "type", pattern: "type", log2_change: "log2fc lfc" };
// The words that a table's rows may be tagged with, beside the values of their columns.
const TAGS = ["changed", "stronger", "weaker", "gained", "lost"];
const GENE_BINS = 5;

class Misunderstood extends Error {}

class Search {
  constructor(table, genome, terms) {
    Object.assign(this, { table, genome, terms, notes: [] });
    this.rest = fromEnsembl(table.filter.replace(/\s+/g, " ")).trim().toLowerCase();
    this.texts = table.columns.filter((column) => !column.numeric);
    const tests = [];
    try {
      while (this.rest) tests.push(this.region(true) ?? this.phrase() ?? this.comparison() ?? this.region(false) ?? this.word());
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

  // The values of a column of text whose spelling in a search `fits`.
  values(column, fits) {
    const spell = (value) => String(value ?? "NA").replace(/\s+/g, " ").trim().toLowerCase();
    column.spellings ??= this.table.values(column).map((each) => [each, spell(each)]);
    return column.spellings.filter(([, text]) => fits(text)).map(([value]) => value);
  }

  // A test for the rows in which any of the columns has a value that `fits`; null if no value does.
  matching(columns, fits) {
    const found = columns.map((column) => [column.at, new Set(this.values(column, fits))]);
    return found.some(([, values]) => values.size) ? (row) => found.some(([at, values]) => values.has(row[at])) : null;
  }

  tagged(word) {
    return this.table.isTagged && TAGS.includes(word) && ((row) => row.tags.includes(word));
  }

  none(note) {
    this.notes.push(note);
    return () => false;
  }

  // A tag, a whole value of the table, or a type of change or pattern that it lacks. A gene may be one of a list.
  phrase() {
    const columns = this.texts.filter(({ name }) => !/genes?$|^symbol$/.test(name));
    return this.longest((words, after) => {
      if (/^([<>=≤≥≠]|!=)/.test(after) || /^\d[\d,]* \d/.test(after) || words === "na") return null;
      if (words.startsWith("chr") && this.genome.isChrom(words)) return null;
      const isLacking = this.table.kind && entryOf(this.terms, words);
      const test = this.tagged(words) || this.matching(columns, (text) => text === words);
      return test || (isLacking && this.none(`No row is “${words}”.`));
    });
  }

  comparison() {
    const [whole, absolute, name, written] = COMPARISON.exec(this.rest) ?? [];
    if (!whole) return null;
    this.rest = this.rest.slice(whole.length);
    const [{ table }, sign] = [this, SIGNS[written] ?? written];
    if (!this.rest) throw new Misunderstood(`Add a value after “${name}${written}”.`);
    if (["size", "length"].includes(name) && !table.column(name) && table.shape && table.shape !== "boundary") {
      return this.numeric((row) => table.locate(row) && table.locate(row).end - table.locate(row).start, name, sign);
    }
    const column = this.column(name);
    const { at } = column;
    if (column.numeric) return this.numeric((row) => (absolute && row[at] !== null ? Math.abs(row[at]) : row[at]), name, sign);
    if (sign in ORDERINGS) throw new Misunderstood(`${name} holds words; compare it with = or !=.`);
    const test = this.textual(column);
    return sign === "=" ? test : (row) => !test(row);
  }

  column(name) {
    const { columns } = this.table;
    const bare = (text) => text.replace(/[-_]/g, "");
    const ways = [
      (each) => bare(each) === bare(name),
      (each) => entryOf(ALIASES, each)?.split(" ").includes(name),
      (each) => each.startsWith(name),
    ];
    const found = ways.map((fits) => columns.filter((each) => fits(each.name.toLowerCase()))).find((each) => each.length) ?? [];
    if (found.length === 1) return found[0];
    if (found.length) throw new Misunderstood(`“${name}” could be ${found.map((each) => each.name).join(" or ")}.`);
    throw new Misunderstood(`This table has no column “${name}”. It has ${columns.map((each) => each.name).join(", ")}.`);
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
    const [isChrom, isKind] = [column.name === "chrom", column === this.table.kind];
    const one = (words) => {
      const ungrouped = words.replace(/(?<=\d),(?=\d{3})/g, "");
      const test = this.matching([column], (text) => (isChrom ? sameChrom(text, words) : text === words || text === ungrouped));
      const isPossible = words === "na" || (isChrom ? this.genome.isChrom(words) : isKind && entryOf(this.terms, words));
      return test || (isKind && this.tagged(words)) || (isPossible && (() => false));
    };
    const test = this.longest((words) => {
      const tests = words.replace(/["“”]/g, "").split(/ ?[,|] ?/).map(one);
      return one(words) || (tests.every(Boolean) && ((row) => tests.some((each) => each(row))));
    });
    if (test) return test;
    const values = this.table.values(column).slice(0, 12).map((value) => formatValue(value, column));
    throw new Misunderstood(`No ${column.name} is “${this.take()}”. Its values include ${values.join(", ")}.`);
  }

  // A region on a known chromosome goes before a value that is spelled alike, as the ids of domains are.
  region(onlyKnown) {
    const read = (words) => {
      const region = parseRegion(words);
      return region && !/\s/.test(region.chrom) && (!onlyKnown || this.genome.isChrom(region.chrom)) && region;
    };
    const region = this.table.shape && this.longest(read);
    return region && this.touching(region, region.start === region.end ? this.genome.resolution / 2 : 0);
  }

  touching(place, margin) {
    const { table, genome } = this;
    const { chrom, start, end } = place;
    const onChrom = this.matching([table.column(table.place[0])], (text) => sameChrom(text, chrom));
    const isAnalysed = !genome.regions.length || genome.regionsOn(chrom).some((each) => overlap(each, place));
    if (!isAnalysed) this.notes.push(genome.notAnalysed(end === Infinity ? chrom : formatRegion(place), chrom));
    if (!onChrom) return isAnalysed ? this.none(`No row is on ${chrom}.`) : () => false;
    return (row) => {
      const own = onChrom(row) && table.locate(row);
      if (!own) return false;
      if (own.start === own.end) return own.end >= start - margin && own.start <= end + margin;
      return own.end > start && (own.start < end || own.start === start);
    };
  }

  word() {
    const word = this.take();
    if (word === "and") return () => true;
    if (["or", "not"].includes(word)) throw new Misunderstood("All parts of a search must hold. Write change=split,merge or change!=split.");
    if (/[<>=≤≥≠]/.test(word) && !this.matching(this.texts, (text) => text === word)) {
      throw new Misunderstood(`“${word}” is no comparison; write one like qvalue<0.01.`);
    }
    if (this.table.shape && word.startsWith("chr") && this.genome.isChrom(word)) {
      return this.touching({ chrom: word, start: 0, end: Infinity }, 0);
    }
    const inside = new RegExp(`(^|[\\s,;:._()/])${wildcard(word)}($|[\\s,;:._()/-])`);
    const named = this.matching(this.texts, (text) => inside.test(text));
    const number = parseNumber(word);
    if (!Number.isNaN(number)) return (row) => row.includes(number) || named?.(row);
    const tests = [named, this.genes(word)].filter(Boolean);
    return tests.length ? (row) => tests.some((test) => test(row)) : this.unknown(word);
  }

  // The rows at the genes of this name, and the variants that affect them.
  genes(word) {
    const { table, genome } = this;
    const found = table.shape && table.shape !== "gene" ? genome.genesCalled(word) : [];
    if (!found.length) return null;
    const genes = found.filter((gene) => !gene.outside);
    if (!genes.length) return this.none(genome.geneNotAnalysed(found[0]));
    const margin = table.shape === "boundary" ? GENE_BINS * genome.resolution : 0;
    const names = genes.map((gene) => gene.symbol);
    const which = genes.length > 1 ? listing(names, 8) : `${names[0]}, ${formatRegion(genes[0])}`;
    const others = found.slice(genes.length).map((gene) => gene.symbol);
    this.notes.push(`Rows that name or ${margin ? `lie within ${formatSize(margin)} of` : "overlap"} ${which}.`);
    if (others.length) this.notes.push(`Not analysed: ${listing(others, 8)}.`);
    const [reaches, symbols] = [new Map(), new Set(names)];
    for (const { chrom, start, end } of genes) {
      if (!reaches.has(chromKey(chrom))) reaches.set(chromKey(chrom), []);
      reaches.get(chromKey(chrom)).push({ chrom, start: start - margin, end: end + margin });
    }
    const isNear = (own) => reaches.get(chromKey(own?.chrom))?.some((reach) => overlap(reach, own));
    return (row) => isNear(table.locate(row)) || row.effects?.some((effect) => symbols.has(effect.symbol));
  }

  unknown(word) {
    if (this.table.shape && /:\d/.test(word)) throw new Misunderstood(`“${word}” is no region; write one like chr2:10-12Mb.`);
    if (TAGS.includes(word)) throw new Misunderstood(`This table does not say what is “${word}”; a table of changes does.`);
    const parts = this.texts.flatMap((column) => this.values(column, (text) => text.includes(word)));
    const near = [...parts, ...this.genome.genesLike(word)];
    const hint = near.length ? ` Whole words match; try ${[...new Set(near)].slice(0, 3).join(", or ")}.` : "";
    return this.none(`No value${this.genome.hasGenes ? " or gene" : ""} is “${word}”.${hint}`);
  }
}
