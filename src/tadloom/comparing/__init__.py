"""Boundaries across samples: differences, consensus and time courses."""
