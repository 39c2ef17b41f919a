"""How good a set of domains is: against peaks, another set of domains, and the map itself."""
