"""Training a network on maps and peaks: a method describes its examples, and the fitting is the same for all."""
