"""Streaming simulated counts into a .cool file (schema 3)."""

from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np

from tadloom.simulation.chromosome import Chromosome
from tadloom.simulation.contacts import sample_pixels, total_rate


def write_cool(path: Path, chromosomes: Sequence[Chromosome], contacts: float, rng: np.random.Generator) -> None:
    """Write a map of about `contacts` contacts, all within chromosomes. Memory does not grow with the depth."""
    scale = contacts / sum(map(total_rate, chromosomes))
    offsets = np.cumsum([0, *(chromosome.n_bins for chromosome in chromosomes)])
    per_row, total = np.zeros(offsets[-1], dtype=np.int64), 0
    with h5py.File(path, "w") as file:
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
    file["chroms/length"] = (sizes * resolution).astype(np.int32)
    starts = np.concatenate([np.arange(size, dtype=np.int32) * resolution for size in sizes])
    file["bins/chrom"] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    file["bins/start"], file["bins/end"] = starts, starts + resolution
