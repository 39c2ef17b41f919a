"""From boundaries and domains to peaks, motifs, genes and their expression."""
