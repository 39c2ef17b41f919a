"""Pictures of maps and results. Each drawing function takes a matplotlib axis; none touches pyplot's state."""
