"""What the functions of `enrich` and `genes` share: named inputs, checks of options, figures and the run's record."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from tadloom.api.arguments import as_list
from tadloom.biology.features import Features, Source, read_features
from tadloom.biology.genes import distinct_genes
from tadloom.errors import InputError
from tadloom.genome import parse_size
from tadloom.io.annotations.intervals import read_genes
from tadloom.io.tables import TableSource
from tadloom.plots.style import attachment
from tadloom.results.result import Result

log = logging.getLogger(__name__)

Inputs = TableSource | Sequence[TableSource] | Mapping[str, TableSource]
"""One file or table, several, or several by name."""
GeneLists = str | Path | Sequence[str | Path] | Mapping[str, str | Path | Iterable[str]]

_ENDINGS = re.compile(r"(\.(bed|narrowpeak|broadpeak|bw|bigwig|gmt|txt|tsv|csv))?(\.gz)?$", re.IGNORECASE)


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


def label(source: object, otherwise: str) -> str:
    """A file's or folder's name without its ending."""
    if not isinstance(source, str | Path):
        return otherwise
    return Path(source).resolve().name if Path(source).is_dir() else _ENDINGS.sub("", Path(source).name)


def by_name(sources: Any, role: str) -> dict[str, Any]:
    """Name one input, a list or a mapping of them. Inputs of the same name are told apart by their folders."""
    if sources is None or isinstance(sources, Mapping):
        return {str(name): source for name, source in (sources or {}).items()}
    sources = list(sources) if isinstance(sources, Iterator) else as_list(sources)  # Path.glob gives an iterator.
    names = [label(source, role if len(sources) == 1 else f"{role} {n}") for n, source in enumerate(sources, 1)]
    names = [
        f"{Path(source).absolute().parent.name}/{Path(source).name}" if names.count(name) > 1 else name
        for name, source in zip(names, sources, strict=True)
    ]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is given twice; give each input once, under a name of its own.")
    return dict(zip(names, sources, strict=True))


def size_option(name: str, size: int | str) -> int:
    """A positive size in base pairs, of at most 5 Mb."""
    if not 0 < (bases := parse_size(size)) <= 5_000_000:
        raise InputError(f"{_flag(name)} must be from 1 bp to 5 Mb, not {size}.")
    return bases


def check_range(low: float, high: float = float("inf"), **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not low <= value <= high:
            allowed = f"at least {low:g}" if high == float("inf") else f"from {low:g} to {high:,.10g}"
            raise InputError(f"{_flag(name)} must be {allowed}, not {value}.")


def check_random(permutations: int | None, seed: int | None) -> None:
    check_range(1, 1_000_000, permutations=permutations)
    check_range(0, seed=seed)


def check_choice(choices: Sequence[str], **options: str | None) -> None:
    for name, value in options.items():
        if value is not None and value not in choices:
            raise InputError(f"{_flag(name)} must be {' or '.join(choices)}, not {value!r}.")


def refuse(reason: str, **options: object) -> None:
    """Refuse the options that were given although they would have no effect."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{_flag(name)} has no effect {reason}; leave it out.")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
