"""One file for each format of annotations. The tables that list them are in `intervals`, `calls` and `expression`."""
