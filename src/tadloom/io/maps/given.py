"""A map as the user gave it, before its format is known, and the locus that `--chrom` places it at."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region, format_size, parse_region, parse_size
from tadloom.io.fields import Preview
from tadloom.io.formats import Format
from tadloom.io.limits import MAX_BINS, MAX_POSITION
from tadloom.io.maps.contact_map import ContactMap, ReadOptions, Rebinned, asked_resolution
from tadloom.io.maps.hdf5 import group_at, open_hdf5
from tadloom.io.text import first_bytes


class Locus(NamedTuple):
    chrom: str
    start: int = 0
    end: int | None = None


def parse_locus(text: str) -> Locus:
    """A name such as `HLA-A*01:01` stays a name."""
    name, _, span = text.rpartition(":")
    if not name or not re.fullmatch(r" ?\d.*", span) or re.fullmatch(r"\d{2,3}[A-Z]?", span):
        return Locus(text)
    if re.fullmatch(r" ?[\d,_]+(\.\d+)? ?[A-Za-z]*", span):
        return Locus(name, parse_size(span))
    return Locus(*parse_region(text, {name.strip(): MAX_POSITION}, "--chrom"))


def at_locus(contact_map: ContactMap, locus: Locus) -> ContactMap:
    """Move a map that counts from the locus's start to that start. One that already lies there stays."""
    chrom, start, end = locus
    if not start and end is None:
        return contact_map
    size = contact_map.source.resolution
    first, n_bins = start // size, -(-contact_map.chromsizes[chrom] // size)
    covering = None if end is None else -(-end // size) - first
    # A matrix without labels has all its bins. Other text ends with its last contact, and may hold true positions.
    if not contact_map.sizes_known and not contact_map.has_contacts(Region(chrom, 0, (first + 1) * size)):
        first, n_bins = (0, n_bins - first) if n_bins > first else (first, n_bins)
    if covering is not None and (n_bins > covering + 1 or (contact_map.sizes_known and n_bins < covering - 1)):
        raise InputError(
            f"{contact_map} has {n_bins:,} bins of {format_size(size)}, but {Region(chrom, start, end or 0)} has "
            f"{covering:,}; check --chrom and -r."
        )
    if not first:
        return replace(contact_map, sizes_known=False)
    if first + n_bins > MAX_BINS:
        raise InputError(f"{contact_map} would reach beyond the limit of {MAX_BINS:,} bins; check --chrom and -r.")
    if start % size > 1:
        moved = f"Bins start at multiples of their size, so {contact_map} is placed at {first * size:,}."
        contact_map = contact_map.warned(moved)
    source = Rebinned.of(contact_map.source, {chrom: first + np.arange(n_bins)}, size)
    return replace(contact_map, source=source, chromsizes={chrom: (first + n_bins) * size}, sizes_known=False)


HIC_SIGNATURE, NPY_SIGNATURE, ZIP_SIGNATURE = b"HIC\0", b"\x93NUMPY", b"PK\x03\x04"
_BINARY_SUFFIXES = (".cool", ".mcool", ".scool", ".hic", ".h5", ".npy", ".npz")


@dataclass(frozen=True)
class MapInput:
    """What the tests of the formats look at. Each view is empty for input of another kind."""

    data: Any
    """An object in memory; None for a file or a folder."""
    path: Path | None
    inside: str
    """What follows `::` in the address."""
    options: ReadOptions
    open_other: Callable[[Any, ReadOptions], ContactMap]
    """Opens a map that this one is made of."""

    @classmethod
    def of(cls, source: Any, options: ReadOptions, open_other: Callable[[Any, ReadOptions], ContactMap]) -> "MapInput":
        """A cooler or hictkpy object stands for its file."""
        library = type(source).__module__.partition(".")[0]
        if library == "cooler" and hasattr(source, "uri"):
            source = source.uri
        elif library == "hictkpy" and hasattr(source, "path"):
            if options.get("resolution") is None and hasattr(source, "resolution"):
                options = options | ReadOptions(resolution=source.resolution())
            source = source.uri() if hasattr(source, "uri") else source.path()
        if not isinstance(source, str | os.PathLike):
            return cls(source, None, "", options | ReadOptions(chrom=options.get("chrom") or "chr1"), open_other)
        if (text := os.fspath(source)).startswith(("http:/", "https:/", "s3:/", "ftp:/", "gs:/")):
            raise InputError(f"{text} is a URL; download the file, and give its path.")
        path, _, inside = text.partition("::")
        return cls(None, Path(path).expanduser(), inside.strip("/"), options, open_other)

    def __str__(self) -> str:
        if self.path is None:
            return "the DataFrame" if isinstance(self.data, pd.DataFrame) else "the matrix"
        return f"{self.path}::{self.inside}" if self.inside else str(self.path)

    @property
    def file(self) -> Path:
        if self.path is None:
            raise InputError(
                f"the format {self.options.get('format')} is for files, not for a {type(self.data).__name__}."
            )
        return self.path

    @property
    def resolution(self) -> int | None:
        return asked_resolution(self.options)

    @property
    def locus(self) -> Locus | None:
        return parse_locus(str(chrom)) if (chrom := self.options.get("chrom")) else None

    @cached_property
    def signature(self) -> bytes:
        return first_bytes(self.path) if self.path and not self.path.is_dir() else b""

    @cached_property
    def hdf5(self) -> set[str] | None:
        """The names in an HDF5 file, at the address."""
        if not self.signature or not h5py.is_hdf5(self.file):
            return None
        with open_hdf5(self.file) as file:
            return set(group_at(file, self.inside))

    @cached_property
    def preview(self) -> Preview:
        """The first rows of text or of a DataFrame."""
        if isinstance(self.data, pd.DataFrame):
            return Preview.of(self.data)
        if (
            not (self.path and self.path.is_file())
            or self.hdf5 is not None
            or self.signature.startswith((HIC_SIGNATURE, NPY_SIGNATURE, ZIP_SIGNATURE))
        ):
            return Preview(str(self), [], [], "", complete=True)
        if (suffix := Path(self.path.name.lower().removesuffix(".gz")).suffix) in _BINARY_SUFFIXES:
            zipped = self.path.suffix == ".gz"
            remedy = "unpack it with gunzip" if zipped else "it is empty or corrupt; copy or download it again"
            if not self.options.get("format"):
                raise InputError(f"{self.path} does not begin as a {suffix} file does: {remedy}.")
        return Preview.of(self.path)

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


@dataclass(frozen=True)
class MapFormat(Format[MapInput, ContactMap]):
    """Its reader leaves the map's name, path and format to the opener."""

    resolutions: Callable[[MapInput], list[int]] | None = None
    """Those that the file's header lists."""
    has_parts: bool = False
    """Whether `::` can address a part of the file."""
    could_be: Callable[[MapInput], object] = lambda given: True
    """For a binary format, what even `--format` cannot overrule."""
