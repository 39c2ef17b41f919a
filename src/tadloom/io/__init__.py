"""Files and objects in, bands and tables out."""
