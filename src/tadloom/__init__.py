"""Nested domains (TADs) on Hi-C maps: call them, compare them, and relate them to genes.

The names in `__all__` are the public interface; every submodule is private. They load on first use, so that
importing the package, and `tadloom --help`, stay quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "InputError": "errors",
    "Result": "results.result",
    "TadloomError": "errors",
    "annotate": "api.annotate",
    "call": "api.call",
    "compare": "api.compare",
    "consensus": "api.consensus",
    "enrich_genesets": "api.enrich_genesets",
    "enrich_motifs": "api.enrich_motifs",
    "enrich_peaks": "api.enrich_peaks",
    "enrich_profile": "api.enrich_profile",
    "evaluate": "api.evaluate",
    "genes_coregulation": "api.genes_coregulation",
    "genes_depth": "api.genes_depth",
    "genes_expression": "api.genes_expression",
    "genes_hierarchy": "api.genes_hierarchy",
    "info": "api.info",
    "load": "results.result",
    "plot": "api.plot",
    "report": "api.report",
    "simulate": "api.simulate",
    "timecourse": "api.timecourse",
    "train": "api.train",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'tadloom' has no attribute {name!r}")
    return getattr(import_module(f"tadloom.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
