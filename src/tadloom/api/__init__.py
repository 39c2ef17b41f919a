"""The public functions. They only wire the stages together."""
