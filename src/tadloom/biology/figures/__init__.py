"""The figure of each analysis, drawn from its tables."""
