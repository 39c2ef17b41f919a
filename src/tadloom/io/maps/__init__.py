"""Contact maps. `opener` is the way in."""
