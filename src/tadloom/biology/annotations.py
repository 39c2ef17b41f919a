"""Peaks, chromatin states, start sites and signal, each reduced to one question: how much lies in these windows?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from tadloom.biology.genes import Biotypes, match_genes, open_genes, start_sites
from tadloom.errors import InputError
from tadloom.intervals import arrays_by_chrom, count_overlaps, covered_bases, in_genome_order
from tadloom.io.gene_sets import read_gene_list
from tadloom.io.intervals import read_intervals
from tadloom.io.tables import TableSource
from tadloom.io.tracks import BigWig, is_bigwig
from tadloom.results.call_set import CallSet
from tadloom.runs.arguments import GeneLists, Inputs, as_list, check_choice, label, refuse
from tadloom.runs.matching import check_lengths, match_chroms, match_extents, match_intervals
from tadloom.runs.record import Record

MAX_STATES = 200
_DENSE = 100
"""With fewer intervals than this, an annotation may miss a chromosome by chance."""


@dataclass(frozen=True)
class Intervals:
    name: str
    measure: str
    """`count` or `coverage`."""
    sides: Mapping[str, tuple[np.ndarray, np.ndarray]]
    """For each chromosome the starts and the ends, each sorted."""

    @classmethod
    def of(cls, table: pd.DataFrame, name: str, measure: str) -> "Intervals":
        on = arrays_by_chrom(table, "start", "end").items()
        return cls(name, measure, {chrom: (np.sort(a), np.sort(np.maximum(b, a + 1))) for chrom, (a, b) in on})

    def within(self, chrom: str, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """For each window, the intervals that overlap it, or the bases that they cover."""
        if chrom not in self.sides:
            return np.zeros(starts.shape)
        return (count_overlaps if self.measure == "count" else covered_bases)(self.sides[chrom], starts, ends)


@dataclass(frozen=True)
class Signal:
    name: str
    file: BigWig
    spelling: Mapping[str, str]
    """The file's name for each of the calls' chromosomes."""
    extents: Mapping[str, tuple[int, int]]
    """Where the file has values; beyond, the signal is unknown and not zero."""
    measure: str = "signal"

    @classmethod
    def open(cls, path: str | Path, name: str, calls: CallSet, record: Record) -> "Signal":
        file = BigWig(path)
        spelling = {ours: theirs for theirs, ours in match_chroms(file.chromsizes, calls, name).items()}
        check_lengths({ours: file.chromsizes[theirs] for ours, theirs in spelling.items()}, calls, name)
        extents = {ours: extent for ours, theirs in spelling.items() if (extent := file.extent(theirs))}
        match_extents(extents, calls, name, record)
        return cls(name, file, spelling, extents)

    def within(self, chrom: str, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The sum of the signal in each window."""
        if chrom not in self.extents:
            return np.full(starts.shape, np.nan)
        cuts = np.union1d(starts, ends)
        sums = self.file.sums_up_to(self.spelling[chrom], cuts)
        known = (ends > self.extents[chrom][0]) & (starts < self.extents[chrom][1])
        return np.where(known, sums[np.searchsorted(cuts, ends)] - sums[np.searchsorted(cuts, starts)], np.nan)


Annotation: TypeAlias = Intervals | Signal


def where_annotated(calls: CallSet, annotations: Sequence[Annotation]) -> CallSet:
    """The calls without the chromosomes that all the annotations leave out, where nothing is known to be absent."""
    intervals = [each.sides for each in annotations if isinstance(each, Intervals)]
    covered = set().union(*intervals, *(each.extents for each in annotations if isinstance(each, Signal)))
    if covered.issuperset(calls.chroms) or sum(len(starts) for on in intervals for starts, _ in on.values()) < _DENSE:
        return calls
    return calls.respelled({chrom: chrom for chrom in covered})


def read_annotations(
    calls: CallSet,
    sources: dict[str, Inputs | None],
    genes: TableSource | None,
    biotype: Biotypes,
    gene_list: GeneLists | None,
    measure: str | None,
    record: Record,
) -> list[Annotation]:
    """Read every annotation; `sources` holds the files of each option."""
    check_choice(("count", "coverage"), measure=measure)
    found: list[Annotation] = []
    for role, files in sources.items():
        for name, source in record.named(files, role).items():
            if not (isinstance(source, str | Path) and is_bigwig(source)):
                table = read_intervals(source)
                found += _interval_annotations(table, name, calls, measure, role == "states", record)
            elif role == "signal":
                found.append(Signal.open(source, name, calls, record))
            else:
                raise InputError(f"{source} is a bigWig, not intervals; give it to `tadloom enrich profile --signal`.")
    if all(each.measure == "signal" for each in found):
        refuse("without peaks or states", measure=measure)
    if genes is not None:
        found += _start_sites(calls, genes, biotype, gene_list, record)
    elif gene_list is not None:
        raise InputError("--gene-list needs --genes, a BED or GTF file that says where the genes start.")
    else:
        refuse("without --genes", biotype=biotype)
    if not found:
        raise InputError(f"there is nothing to measure; give {', '.join(f'--{role}' for role in sources)} or --genes.")
    names = [each.name for each in found]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two annotations are called {twice[0]}; give each once, under a name of its own.")
    return found


def _start_sites(
    calls: CallSet, source: TableSource, biotype: Biotypes, gene_list: GeneLists | None, record: Record
) -> Iterator[Intervals]:
    """The start sites of all genes, then of those on each list."""
    genes = open_genes(source, record, biotype)
    sites = match_intervals(start_sites(genes).assign(gene=genes.index), calls, label(source, "genes"), record)
    yield Intervals.of(sites, f"TSS ({', '.join(as_list(biotype))})" if biotype else "TSS", "count")
    for name, names in record.named(gene_list, "gene_list").items():
        on_list = sites["gene"].isin(match_genes(read_gene_list(names), genes, name, record.warn))
        yield Intervals.of(sites[on_list], f"TSS: {name}", "count")


def _interval_annotations(
    table: pd.DataFrame, name: str, calls: CallSet, measure: str | None, states: bool, record: Record
) -> Iterator[Intervals]:
    """The annotation in a table of intervals, or one for each state if it is a segmentation such as chromHMM's.

    Peaks are counted. States are measured by the bases that they cover, as a state's long segments are few.
    """
    if states and ("name" not in table or table["name"].nunique() > MAX_STATES):
        raise InputError(f"{name} does not name up to {MAX_STATES} states in its fourth column; give it with --peaks.")
    table = match_intervals(table, calls, name, record)
    if states or _is_segmentation(table):
        for state, rows in table.groupby(table["name"].astype(str)):
            yield Intervals.of(rows, f"{name}: {state}", measure or "coverage")
    else:
        yield Intervals.of(table, name, measure or "count")


def _is_segmentation(table: pd.DataFrame) -> bool:
    """A few names on intervals that follow one another without a break."""
    if "name" not in table or not 2 <= table["name"].nunique() <= min(MAX_STATES, len(table) / 2):
        return False
    ordered = in_genome_order(table, "start")
    return bool((ordered["start"] == ordered["end"].shift()).mean() > 0.8)
