"""The default method: the strength of each boundary in each map, and tests of its change."""
