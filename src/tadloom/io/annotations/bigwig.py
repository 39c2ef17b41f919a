"""Signal in bigWig files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pybigtools

from tadloom.io.text import corrupt, first_bytes

_MAGIC = bytes.fromhex("26fc8f88")
_CHUNK = 2**22


def is_bigwig(path: str | Path) -> bool:
    return first_bytes(str(path).partition("::")[0])[:4] in (_MAGIC, _MAGIC[::-1])


class BigWig:
    """A local bigWig file. A base without a value counts as zero."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        with self._checked():
            self._file = pybigtools.open(Path(path).open("rb"))  # noqa: SIM115 (the reader owns the handle)
            self.chromsizes: dict[str, int] = self._file.chroms()

    def sums_up_to(self, chrom: str, positions: np.ndarray) -> np.ndarray:
        """Running sums of the signal at sorted positions, from the first of them."""
        positions = positions.clip(0, self.chromsizes[chrom])
        sums, total = np.zeros(len(positions)), 0.0
        for start in range(positions[0], positions[-1], _CHUNK):
            end = min(start + _CHUNK, positions[-1])
            running = total + np.cumsum(self._values(chrom, start, end))
            inside = slice(*np.searchsorted(positions, [start, end], side="right"))
            sums[inside], total = running[positions[inside] - start - 1], running[-1]
        return sums

    def intervals(self) -> pd.DataFrame:
        """Every stretch that has a value: `chrom`, `start`, `end` and `value`."""
        with self._checked():
            rows = [(chrom, *row) for chrom in self.chromsizes for row in self._file.records(chrom)]
        return pd.DataFrame(rows, columns=["chrom", "start", "end", "value"])

    def extent(self, chrom: str) -> tuple[int, int] | None:
        """Roughly where a chromosome's values start and end; None if it has none."""
        size, bins = self.chromsizes[chrom], min(self.chromsizes[chrom], 1000)
        filled = np.flatnonzero(self._values(chrom, 0, size, bins=bins, summary="max"))
        return (filled[0] * size // bins, (filled[-1] + 1) * size // bins) if len(filled) else None

    def _values(self, chrom: str, start: int, end: int, **binning: object) -> np.ndarray:
        span = int(start), int(end)
        with self._checked():
            return self._file.values(chrom, *span, fillna=0.0, **binning)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """The library has one error for a bad header, and panics on bad data. Its panic has no name to import."""
        try:
            yield
        except BaseException as error:
            if isinstance(error, pybigtools.BBIReadError | OSError) or type(error).__name__ == "PanicException":
                raise corrupt(self.path, error) from None
            raise
