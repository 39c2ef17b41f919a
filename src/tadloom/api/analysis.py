"""What the functions of `enrich` and `genes` share: named inputs, checks of options, figures and the run's record."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from tadloom.biology.features import Features, Source, read_features
from tadloom.biology.genes import distinct_genes
from tadloom.errors import InputError
from tadloom.io.annotations.intervals import read_genes
from tadloom.io.tables import TableSource
from tadloom.plots.style import attachment
from tadloom.results.result import Result
from tadloom.runs.arguments import by_name, label

log = logging.getLogger(__name__)


@dataclass
class Analysis:
    """A run of one analysis, which gathers what `run.json` will say of it."""

    kind: str
    features: list[Features] = field(default_factory=list)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    attachments: dict[str, Callable[[Path], object]] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    """Parameters that were settled on the way."""

    def open(self, source: Source, intervals: str | None = None) -> Features:
        features = read_features(source, intervals)
        features.warnings = self.warnings
        self.features.append(features)
        self.uses(source, features.name, "calls")
        return features

    def named(self, sources: Any, role: str) -> dict[str, Any]:
        """The inputs of one option by name, each noted for the record."""
        found = by_name(sources, role)
        for name, source in found.items():
            self.uses(source, name, role)
        return found

    def genes(self, source: TableSource) -> pd.DataFrame:
        """Every gene of a BED or GTF file, once."""
        self.uses(source, label(source, "genes"), "genes")
        if (genes := read_genes(source)).empty:
            raise InputError(f"{label(source, 'the table')} has no genes.")
        return distinct_genes(genes)

    def uses(self, source: object, name: str, role: str) -> None:
        path = str(Path(source).absolute()) if isinstance(source, str | Path) else None
        self.inputs.append({"name": name, "path": path, "role": role})

    def warn(self, message: str) -> None:
        log.warning(message)
        self.warnings.append(message)

    def figure(self, name: str, build: Callable[..., Any], *arguments: Any) -> None:
        """Attach a figure, as PNG to look at and as PDF for print."""
        self.attachments |= {f"{name}.{form}": attachment(build, *arguments) for form in ("png", "pdf")}

    def result(self, tables: dict[str, pd.DataFrame], **parameters: Any) -> Result:
        run: dict[str, Any] = {"parameters": parameters | self.notes, "inputs": self.inputs, "warnings": self.warnings}
        if self.features:
            first = self.features[0]
            run |= {"resolution": first.resolution, "assembly": first.assembly, "annotations": first.annotations}
        return Result(self.kind, tables, run, self.attachments)
