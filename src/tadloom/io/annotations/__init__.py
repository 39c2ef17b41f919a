"""What is laid beside a map: intervals, calls, genes, expression, motifs and signal."""
