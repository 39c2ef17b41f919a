"""Nested domains (TADs) on Hi-C maps: call them, compare them, and relate them to genes.

The names in `__all__` are the public interface; every submodule is private. They load on first use, so that
importing the package, and `tadloom --help`, stay quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_PUBLIC = {
    "InputError": "errors",
    "Result": "results.result",
    "TadloomError": "errors",
    "annotate": "annotating.annotate",
    "call": "calling.call",
    "compare": "comparing.analyses",
    "consensus": "comparing.analyses",
    "enrich_genesets": "biology.genesets",
    "enrich_motifs": "biology.motifs",
    "enrich_peaks": "biology.peaks",
    "enrich_profile": "biology.profiles",
    "evaluate": "evaluation.evaluate",
    "genes_coregulation": "biology.coregulation",
    "genes_depth": "biology.expression",
    "genes_expression": "biology.expression",
    "genes_hierarchy": "biology.hierarchy",
    "info": "comparing.info",
    "load": "results.result",
    "plot": "plots.plot",
    "report": "reporting.report",
    "simulate": "simulation.simulate",
    "timecourse": "comparing.analyses",
    "train": "training.train",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'tadloom' has no attribute {name!r}")
    return getattr(import_module(f"tadloom.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
