"""From a band to nested domains: score edges, select boundaries, assemble domains, assign levels."""
