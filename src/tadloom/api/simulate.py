"""`tadloom.simulate`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import parse_size
from tadloom.results.result import Result
from tadloom.runs.arguments import check_range
from tadloom.runs.record import Record
from tadloom.simulation.chromosome import Style, draw_chromosome
from tadloom.simulation.cool import write_cool
from tadloom.simulation.genomes import chromosome_bins
from tadloom.simulation.series import draw_series, series_options

CONTACTS_PER_MEGABASE = 330_000
"""As in a human map of a billion contacts."""
MAX_CONTACTS_PER_BIN = 1e8


def simulate(
    *,
    length: str | int | Sequence[str | int] = ("30Mb", "20Mb"),
    resolution: int | str = 25_000,
    contacts: float | None = None,
    strength: float = Style.strength,
    changes: bool = False,
    time_points: int | None = None,
    replicates: int | None = None,
    dispersion: float | None = None,
    seed: int = 0,
) -> Result:
    """Plant nested domains in a genome. `write` on the result streams the maps into its folder.

    A single map is `map.cool`, with its domains in `truth.bed`. With `changes` or `time_points` there is a map for
    each sample, the sheet `samples.tsv`, and each boundary's change or pattern in the table `truth`.

    Args:
        length: The length of each chromosome, or `human`.
        resolution: The bin size.
        contacts: Contacts in each map; by default 330,000 for each megabase.
        strength: The typical natural log of the contact gained inside a domain; 0 plants none.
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
    check_range(0, 2**63, seed=seed)
    series = series_options(changes, time_points, replicates, dispersion)

    rng = np.random.default_rng(seed)
    style = Style(strength=strength) if strength else Style(coverage=0, compartments=0)
    genome = [draw_chromosome(name, size, resolution, rng, style) for name, size in bins.items()]
    files: dict[str, Any] = {}
    if series:
        tables, maps = draw_series(genome, time_points, series["replicates"], series["dispersion"], rng)
    else:
        tables, maps = {"truth": pd.concat([each.truth() for each in genome], ignore_index=True)}, {"map.cool": genome}
        files["truth.bed"] = partial(tables["truth"].to_csv, sep="\t", header=False, index=False)
    for number, (name, library) in enumerate(maps.items()):
        files[name] = partial(write_cool, chromosomes=library, contacts=contacts, rng=[seed, number + 1])
    chromsizes = {name: size * resolution for name, size in bins.items()}
    record = Record(facts={"resolution": resolution, "chromsizes": chromsizes}, attachments=files)
    return record.result("simulate", tables, contacts=contacts, strength=strength, seed=seed, **series)
