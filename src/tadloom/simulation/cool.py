"""Streaming simulated counts into a .cool file (schema 3)."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tadloom.simulation.chromosome import Chromosome
from tadloom.simulation.contacts import sample_pixels, total_rate

_MOST_IN_ENUM = 60_000
"""Bytes. HDF5 keeps the names of an enumeration in a header of 64 kB."""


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

    Given a seed for `rng`, it writes the same map each time.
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
