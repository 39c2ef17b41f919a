"""`tadloom.simulate`: planted maps, written as coolers with their truth."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import format_size, parse_size
from tadloom.results.result import Result
from tadloom.runs.arguments import check_range
from tadloom.runs.record import Record
from tadloom.simulation.changes import draw_series, planted_tables, series_options
from tadloom.simulation.chromosome import STRENGTH, Chromosome, Style, draw_chromosome, sample_pixels, total_rate

HUMAN_MEGABASES = (
    249, 243, 198, 191, 181, 171, 159, 146, 141, 136, 135, 134, 115, 107, 103, 90, 81, 78, 59, 63, 48, 51, 155,
)  # fmt: skip
MIN_BINS, MAX_BINS = 30, 2_000_000


def chromosome_bins(lengths: str | int | Sequence[str | int], resolution: int) -> dict[str, int]:
    """Names and numbers of bins for a list of lengths, or for `human`: chr1 to chr22 and chrX."""
    listed = [lengths] if isinstance(lengths, str | int) else list(lengths)
    if listed == ["human"]:
        sizes = {f"chr{name}": size * 10**6 for name, size in zip([*range(1, 23), "X"], HUMAN_MEGABASES, strict=True)}
    else:
        sizes = {f"chr{number}": parse_size(length) for number, length in enumerate(listed, 1)}
    if not sizes:
        raise InputError("there is nothing to simulate; give at least one --length.")
    for size in sizes.values():
        if not MIN_BINS * resolution <= size <= min(MAX_BINS * resolution, 2**31 - 1):
            raise InputError(
                f"a chromosome of {format_size(size)} cannot be simulated at {format_size(resolution)}: it needs "
                f"{MIN_BINS} to {MAX_BINS:,} bins and at most 2,147 Mb. Change --length or -r."
            )
    return {name: size // resolution for name, size in sizes.items()}


_MOST_IN_ENUM = 60_000
"""The names of an enumeration may take this many bytes, as HDF5 keeps them in a header of 64 kB."""


class _SparingFile(io.FileIO):
    """HDF5 crashes the process when it closes a file that it failed to write. So it is not told, and we raise."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        with self._noting():
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        return memoryview(data).nbytes

    def truncate(self, size: int | None = None) -> int:
        with self._noting():
            super().truncate(size)
        return size or 0

    def check(self) -> None:
        if self.failure:
            raise self.failure

    def __exit__(self, *exception: Any) -> None:
        self.close()
        self.check()

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error


def write_cool(
    path: Path, chromosomes: Sequence[Chromosome], contacts: float, rng: np.random.Generator | list[int]
) -> None:
    """Write a map of about `contacts` contacts, all within chromosomes. Memory does not grow with the depth.

    Given a seed for `rng`, it writes the same map each time. cooler's own writer would crash on a full disk.
    """
    rng = np.random.default_rng(rng)
    scale = contacts / sum(map(total_rate, chromosomes))
    offsets = np.cumsum([0, *(chromosome.n_bins for chromosome in chromosomes)])
    per_row, total = np.zeros(offsets[-1], dtype=np.int64), 0
    with _SparingFile(path, "w+") as raw, h5py.File(raw, "w") as file:
        _write_bins(file, chromosomes)
        pixels = [
            file.create_dataset(
                f"pixels/{name}", (0,), dtype, maxshape=(None,), chunks=(32_768,), shuffle=True, compression=1
            )
            for name, dtype in (("bin1_id", "i8"), ("bin2_id", "i8"), ("count", "i4"))
        ]
        for chromosome, offset in zip(chromosomes, offsets, strict=False):
            for rows, columns, counts in sample_pixels(chromosome, scale, rng):
                for dataset, values in zip(pixels, (rows + offset, columns + offset, counts), strict=True):
                    written = len(dataset)
                    dataset.resize((written + len(values),))
                    dataset[written:] = values
                per_row += np.bincount(rows + offset, minlength=len(per_row))
                total += int(counts.sum())
                raw.check()
        file["indexes/chrom_offset"] = offsets
        file["indexes/bin1_offset"] = np.concatenate([[0], np.cumsum(per_row)])
        file.attrs.update(
            {
                "format": "HDF5::Cooler",
                "format-version": 3,
                "bin-type": "fixed",
                "bin-size": chromosomes[0].resolution,
                "storage-mode": "symmetric-upper",
                "generated-by": "tadloom",
                "nbins": len(per_row),
                "nchroms": len(chromosomes),
                "nnz": per_row.sum(),
                "sum": total,
            }
        )


def _write_bins(file: h5py.File, chromosomes: Sequence[Chromosome]) -> None:
    resolution, sizes = chromosomes[0].resolution, np.array([chromosome.n_bins for chromosome in chromosomes])
    file["chroms/name"] = np.array([chromosome.name for chromosome in chromosomes], dtype="S")
    position = np.int32 if sizes.max() * resolution < 2**31 else np.int64
    file["chroms/length"] = (sizes * resolution).astype(position)
    starts = np.concatenate([np.arange(size, dtype=position) * resolution for size in sizes])
    numbers = {chromosome.name: number for number, chromosome in enumerate(chromosomes)}
    fits = sum(len(name) + 12 for name in numbers) < _MOST_IN_ENUM
    kind = h5py.enum_dtype(numbers, basetype="i4") if fits else "i4"
    column = file.create_dataset("bins/chrom", data=np.repeat(np.arange(len(sizes)), sizes), dtype=kind)
    if not fits:
        column.attrs["enum_path"] = "/chroms/name"
    file["bins/start"], file["bins/end"] = starts, starts + resolution


CONTACTS_PER_MEGABASE = 330_000
"""The default depth is that of a human map of a billion contacts."""
MAX_CONTACTS_PER_BIN = 1e8


def simulate(
    *,
    length: str | int | Sequence[str | int] = ("30Mb", "20Mb"),
    resolution: int | str = 25_000,
    contacts: float | None = None,
    strength: float = STRENGTH,
    loops: float | None = None,
    compartments: float | None = None,
    changes: bool = False,
    time_points: int | None = None,
    replicates: int | None = None,
    dispersion: float | None = None,
    seed: int = 0,
) -> Result:
    """Simulate maps with planted domains, and write their truth. In Python, `write` on the result makes the maps.

    A single map is `map.cool`, with its domains in `truth.bed`. With `changes` or `time_points` there is a map for
    each sample, the sheet `samples.tsv`, and each boundary's change or pattern in the table `truth`. The tables `loops`
    and `compartments` hold those that were planted, for each condition.

    Args:
        length: The length of each chromosome, or `human`.
        resolution: The bin size.
        contacts: Contacts in each map; by default 330,000 for each megabase.
        strength: The typical natural log of the contact gained inside a domain; 0 plants none.
        loops: The mean height of the dots at the domains' corners, in multiples of the contact there (0.6).
        compartments: The natural log of the contact gained within a compartment, and lost between the two (0.2).
            With `changes`, whichever of these two is given also changes in places.
        changes: Simulate two conditions that differ by changes of all five types.
        time_points: Simulate a time course instead.
        replicates: Libraries for each condition or time point (2).
        dispersion: The standard deviation of a domain's log contact between libraries (0.07).
        seed: The same seed gives the same maps.

    Example:
        tadloom.simulate(length="10Mb", changes=True).write("simulated")
    """
    if not (resolution := parse_size(resolution)):
        raise InputError("the resolution is 0; give a bin size such as 25kb.")
    bins = chromosome_bins(length, resolution)
    if contacts is None:
        contacts = CONTACTS_PER_MEGABASE * sum(bins.values()) * resolution / 1e6
    check_range(1, MAX_CONTACTS_PER_BIN * sum(bins.values()), contacts=contacts)
    check_range(0, 3, strength=strength)
    check_range(0, 50, loops=loops)
    check_range(0, 1, compartments=compartments)
    check_range(0, 2**63, seed=seed)
    series = series_options(changes, time_points, replicates, dispersion)

    rng = np.random.default_rng(seed)
    style = Style(strength=strength) if strength else Style(coverage=0, compartments=0)
    asked = {name: value for name, value in {"loops": loops, "compartments": compartments}.items() if value is not None}
    style = replace(
        style, peak=asked.get("loops", style.peak), compartments=asked.get("compartments", style.compartments)
    )
    genome = [draw_chromosome(name, size, resolution, rng, style) for name, size in bins.items()]
    files: dict[str, Any] = {}
    if series:
        tables, maps = draw_series(genome, time_points, series["replicates"], series["dispersion"], rng, asked)
    else:
        tables, maps = {"truth": pd.concat([each.truth() for each in genome], ignore_index=True)}, {"map.cool": genome}
        tables |= planted_tables(genome)
        files["truth.bed"] = partial(tables["truth"].to_csv, sep="\t", header=False, index=False)
    for number, (name, library) in enumerate(maps.items()):
        files[name] = partial(write_cool, chromosomes=library, contacts=contacts, rng=[seed, number + 1])
    chromsizes = {name: size * resolution for name, size in bins.items()}
    record = Record(facts={"resolution": resolution, "chromsizes": chromsizes}, attachments=files)
    return record.result("simulate", tables, contacts=contacts, strength=strength, seed=seed, **asked, **series)
