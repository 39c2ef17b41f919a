"""Values along the genome: bigWig, bedGraph, and the eigenvectors of cooltools, FAN-C and Juicer."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import chroms_in_name, find_chrom, parse_size
from tadloom.io.fields import Preview, TableSource
from tadloom.io.formats import Format, read_as
from tadloom.io.intervals import BED_OR_TABLE, read_intervals
from tadloom.io.numbers import why_unreadable
from tadloom.io.tables import describe, find_column, numbers, numbers_in, read_fields
from tadloom.io.text import corrupt, first_bytes

_MAGIC = bytes.fromhex("26fc8f88")
_CHUNK = 2**22


def is_bigwig(path: str | Path) -> bool:
    return first_bytes(str(path).partition("::")[0])[:4] in (_MAGIC, _MAGIC[::-1])


class BigWig:
    """A local bigWig file. A base without a value counts as zero."""

    def __init__(self, path: str | Path) -> None:
        import pybigtools

        self.path = path
        with Path(path).open("rb") as file:  # A file that has lost only its end would be read without a word.
            signature = file.read(4)
            file.seek(-4, os.SEEK_END)
            if file.read() != signature:
                raise corrupt(path, "a bigWig ends as it begins")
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
        import pybigtools

        try:
            yield
        except BaseException as error:
            if isinstance(error, pybigtools.BBIReadError | OSError) or type(error).__name__ == "PanicException":
                raise corrupt(self.path, error) from None
            raise


def read_bedgraph(source: TableSource) -> pd.DataFrame:
    """Read `chrom`, `start`, `end` and `value`. A missing or infinite value is 0, as is a base without a row."""
    table = read_intervals(source)
    if table.empty:
        return table.assign(value=0.0)
    if len(table.columns) != 4:
        raise InputError(
            f"{describe(source)} has {len(table.columns)} columns, but a signal is a bigWig or a bedGraph, which has "
            "four: chromosome, start, end and value. Give intervals with --peaks."
        )
    values, unreadable = numbers_in(table.iloc[:, 3])
    if unreadable.any():
        raise InputError(
            f"{describe(source)} has {table.iloc[unreadable.argmax(), 3]!r} where a bedGraph has a number. "
            "Give named intervals with --peaks."
        )
    return table[["chrom", "start", "end"]].assign(value=np.nan_to_num(values, posinf=0, neginf=0))


def sums_up_to(rows: pd.DataFrame, positions: np.ndarray) -> np.ndarray:
    """Running sums of one chromosome's signal at positions."""
    if rows.empty:
        return np.zeros(len(positions))
    corners, place = np.unique(np.append(rows["start"], rows["end"]), return_inverse=True)
    levels = np.cumsum(np.bincount(place, np.append(rows["value"], -rows["value"])))
    return np.interp(positions, corners, np.append(0, np.cumsum(levels[:-1] * np.diff(corners))))


_VALUES = ("E1", "PC1", "EV1", "eigenvector", "eigen", "eig", "ev", "value")
_BIN_SIZES = [size * 10**power for power in range(2, 7) for size in (10, 20, 25, 40, 50)]


def _from_intervals(preview: Preview) -> pd.DataFrame:
    """cooltools' E1; a bedGraph's fourth column; FAN-C's fifth, with starts from 1; or just the letters A and B."""
    table, name = BED_OR_TABLE.read(preview), describe(preview.source)
    others = [column for _, column in table.iloc[:, 3:].items()]
    signed = [values for values, unreadable in map(numbers_in, others) if not unreadable.any()]
    letters = next((each.map({"A": 1.0, "B": -1.0}) for each in others if each.isin(["A", "B"]).mean() > 0.5), None)
    if (named := find_column(table, *_VALUES)) and not table[named].isin(["A", "B"]).any():
        values, unreadable = numbers_in(table[named])
        if unreadable.any():
            raise InputError(f"{name}: in column {named}, {why_unreadable(str(table[named][unreadable].iloc[0]))}")
    elif letters is not None:
        # FAN-C gives an empty bin the value 0 and the letter A, so the numbers that the letters come from decide.
        behind = (each for each in signed if (each * letters > 0).any() and not (each * letters < 0).any())
        values = next((each for each in behind if (each < 0).any() or (letters != -1).all()), letters.to_numpy(float))
    elif both_signs := [each for each in signed if (each < 0).any()]:
        values = both_signs[0]
    else:
        raise InputError(f"{name} has no eigenvector: a column E1, or one of numbers of both signs, or of A and B.")
    from_one = int((table["start"] % 100 == 1).all())
    return table[["chrom"]].assign(start=table["start"] - from_one, end=table["end"], value=values)


def _from_column(preview: Preview) -> pd.DataFrame:
    """Juicer's: a value for each bin of one chromosome, and nothing else."""
    return pd.DataFrame({"value": numbers(read_fields(preview, 1)[0], preview.source)})


FORMATS = (
    Format("bed", BED_OR_TABLE.fits, _from_intervals),
    Format("juicer", lambda preview: {row.kinds.rstrip("e") for row in preview.rows} == {"n"}, _from_column),
)


def read_eigenvector(source: TableSource, chromsizes: Mapping[str, int | None]) -> pd.DataFrame:
    """Read `chrom`, `start`, `end` and `value`, which is NaN in masked bins. `chromsizes` place Juicer's values."""
    if not isinstance(source, pd.DataFrame) and is_bigwig(source):
        table = BigWig(source).intervals()
    else:
        table = read_as(FORMATS, source, "an eigenvector as cooltools, FAN-C or Juicer write it").table
    if "chrom" not in table:
        table = _placed(table, describe(source), chromsizes)
    return table.assign(value=table["value"].mask(table["value"] == 0))


def _placed(table: pd.DataFrame, path: str, chromsizes: Mapping[str, int | None]) -> pd.DataFrame:
    """The chromosome is in the file's name, or the only one. The bin size is there too, or gives so many bins."""
    name, remedy = Path(path).name, "name the file for both, as in chr1_100kb.txt."
    if len(chroms := chroms_in_name(name) or list(chromsizes)) != 1:
        raise InputError(f"{path} states neither its chromosome nor its bin size; {remedy}")
    length = chromsizes.get(find_chrom(chroms[0], chromsizes) or "")
    stated = re.findall(r"(?i)(?<![a-z\d])(\d+[km]b?|[1-9]\d*000)(?![a-z\d])", name)
    sizes = [size for size in map(parse_size, stated) if size]
    if length:
        sizes = [size for size in sizes or _BIN_SIZES if 0 <= len(table) - length // size <= 1]
    if len(sizes) != 1:
        bases = f" for the {length:,} bp of {chroms[0]}" if length else ""
        check = "check the assembly and the file's name." if stated and length else remedy
        raise InputError(f"{path} has {len(table):,} values, which do not tell a bin size{bases}; {check}")
    starts = np.arange(len(table)) * sizes[0]
    return pd.DataFrame({"chrom": chroms[0], "start": starts, "end": starts + sizes[0], "value": table["value"]})
