"""A map as the user gave it, before its format is known: a file or an object, and the options for reading it."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import parse_region, parse_size
from tadloom.io.fields import Preview
from tadloom.io.formats import split_address
from tadloom.io.limits import MAX_POSITION
from tadloom.io.maps.contact_map import ReadOptions

_ACCEPTED = "a contact map: a cooler, .hic, HiCExplorer's .h5, NumPy's .npy or .npz, or text"


class Locus(NamedTuple):
    chrom: str
    start: int = 0
    end: int | None = None


@dataclass(frozen=True)
class MapInput:
    data: Any
    """An object in memory; None for a file or a folder."""
    path: Path | None
    inside: str
    """What follows `::` in the address."""
    options: ReadOptions

    @classmethod
    def of(cls, source: Any, options: ReadOptions) -> "MapInput":
        """A cooler or hictkpy object stands for its file."""
        library = type(source).__module__.partition(".")[0]
        if library == "cooler" and hasattr(source, "uri"):
            source = source.uri
        elif library == "hictkpy" and hasattr(source, "path"):
            if options.get("resolution") is None and hasattr(source, "resolution"):
                options = options | ReadOptions(resolution=source.resolution())
            source = source.uri() if hasattr(source, "uri") else source.path()
        if not isinstance(source, str | os.PathLike):
            return cls(source, None, "", options | ReadOptions(chrom=options.get("chrom") or "chr1"))
        if (text := os.fspath(source)).startswith(("http:/", "https:/", "s3:/", "ftp:/", "gs:/")):
            raise InputError(f"{text} is a URL; download the file, and give its path.")
        path, inside = split_address(os.path.expanduser(text))  # noqa: PTH111 (it leaves an unknown ~name as it is)
        return cls(None, Path(path), inside.strip("/"), options)

    def __str__(self) -> str:
        if self.path is None:
            return "the DataFrame" if isinstance(self.data, pd.DataFrame) else "the matrix"
        return f"{self.path}::{self.inside}" if self.inside else str(self.path)

    @property
    def file(self) -> Path:
        assert self.path
        return self.path

    @property
    def owner(self) -> object:
        """For messages about a row: a file has lines, and anything else rows."""
        return self.path if self.data is None else self

    def row(self, number: int) -> str:
        return f"{self}, row {number}"

    @cached_property
    def preview(self) -> Preview:
        return Preview.of(self.file if self.data is None else self.data, expected=_ACCEPTED)

    @property
    def resolution(self) -> int | None:
        if (asked := self.options.get("resolution")) is None:
            return None
        if not 0 < (resolution := parse_size(asked)) <= MAX_POSITION:
            raise InputError(f"{asked} cannot be a resolution; give a bin size such as 25kb.")
        return resolution

    @property
    def locus(self) -> Locus | None:
        """What `--chrom` says. A name such as `HLA-A*01:01` stays a name."""
        name, _, span = (text := str(self.options.get("chrom") or "")).rpartition(":")
        if not name or not re.fullmatch(r" ?\d.*", span) or re.fullmatch(r"\d{2,3}[A-Z]?", span):
            return Locus(text) if text else None
        if re.fullmatch(r" ?[\d,_]+(\.\d+)? ?[A-Za-z]*", span):
            return Locus(name, parse_size(span))
        return Locus(*parse_region(text, {name.strip(): MAX_POSITION}, "--chrom"))

    def used(self, name: str | None) -> dict[str, Any]:
        """An option, if it was given, as a map records it."""
        return {key: value for key, value in self.options.items() if key == name and value is not None}

    def need(self, *, chrom: bool, resolution: bool, hint: str = "") -> None:
        """Ask, in one message, for whichever of the chromosome and the bin size is needed and was not given."""
        lacking = {}
        if chrom and self.locus is None:
            lacking["chromosome"] = "--chrom (such as --chrom chr22)"
        if resolution and self.resolution is None:
            lacking["bin size"] = "-r/--resolution (such as -r 50kb)"
        if lacking:
            raise InputError(
                f"{self} does not state its {' or '.join(lacking)}; give {' and '.join(lacking.values())}{hint}."
            )

    def from_first_bin(self, numbers: np.ndarray) -> np.ndarray:
        """Bin numbers, counted from 0."""
        if (numbers := numbers - (self.options.get("first_bin") or 0)).min() < 0:
            raise InputError(f"{self} has a bin 0, so leave out --first-bin 1.")
        return numbers

    def first_bin_used(self, file_tells: bool) -> dict[str, int]:
        """A wrong guess would move every boundary by a bin, so the file or `--first-bin` must say where bins start."""
        if not (used := self.used("first_bin")) and not file_tells:
            raise InputError(
                f"{self} has bin numbers but no bin 0, so they could count from 0 or from 1; "
                "say which with --first-bin 0 or --first-bin 1."
            )
        return used
