// The genes of --genes, by name.

class Genes {
  constructor(byChrom) {
    this.given = Boolean(byChrom);
    this.on = new Map();
    this.named = new Map();
    for (const [chrom, rows] of Object.entries(byChrom ?? {})) {
      const genes = rows.map(([start, end, strand, symbol, id]) => ({ chrom, start, end, strand, symbol, id }));
      this.on.set(chrom, genes.sort((a, b) => b.end - b.start - (a.end - a.start)));
      for (const gene of genes) {
        for (const name of [gene.symbol, gene.id, gene.id.replace(/\.\d+$/, "")]) {
          if (name && !this.find(name)) this.named.set(name.toLowerCase(), gene);
        }
      }
    }
  }

  find(name) {
    return this.named.get(name.toLowerCase());
  }

  // The longest come first.
  within({ chrom, start, end }) {
    return (this.on.get(chrom) ?? []).filter((gene) => gene.end > start && gene.start < end);
  }

  startingWith(letters, most) {
    const sought = letters.toLowerCase();
    const found = [...this.named].filter(([name]) => name.startsWith(sought)).map(([, gene]) => gene.symbol);
    return [...new Set(found)].sort().slice(0, most);
  }
}
