"""Regions, pairs and structural variants, placed among the domains and boundaries of a set of calls."""
