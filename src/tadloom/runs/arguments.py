"""Arguments that the public functions treat alike: lists and names of inputs, ranges, and unused options."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tadloom.errors import InputError
from tadloom.genome import parse_size
from tadloom.io.tables import TableSource

Inputs = TableSource | Sequence[TableSource] | Mapping[str, TableSource]
"""One file or table, several, or several by name."""
GeneLists = str | Path | Sequence[str | Path] | Mapping[str, str | Path | Iterable[str]]

_ENDINGS = re.compile(
    r"(\.(bed|bedgraph|bg|bdg|narrowpeak|broadpeak|bw|bigwig|gmt|txt|tsv|csv))?(\.gz)?$", re.IGNORECASE
)


def as_list(value: Any) -> list[Any]:
    """One source or several, as a list."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def label(source: object, otherwise: str) -> str:
    """A file's or folder's name without its ending."""
    if not isinstance(source, str | Path):
        return otherwise
    name = Path(source).resolve().name if Path(source).is_dir() else _ENDINGS.sub("", Path(source).name)
    return os.fsencode(name).decode(errors="replace")  # A name in Latin-1 could not be put in a table.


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
