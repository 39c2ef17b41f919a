"""`tadloom.simulate`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import parse_size
from tadloom.results.result import Result
from tadloom.runs.record import Record
from tadloom.simulation.changes import plant_changes, plant_time_course, replicate
from tadloom.simulation.chromosome import Chromosome, Style, draw_chromosome
from tadloom.simulation.cool import write_cool
from tadloom.simulation.genomes import chromosome_bins

CONTACTS_PER_MEGABASE = 330_000
"""As in a human map of a billion contacts."""
MAX_CONTACTS_PER_BIN = 1e8
Genome = list[Chromosome]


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
    _check_range("contacts", contacts, 1, MAX_CONTACTS_PER_BIN * sum(bins.values()))
    _check_range("strength", strength, 0, 3)
    _check_range("seed", seed, 0, 2**63)
    parameters: dict[str, Any] = {"contacts": contacts, "strength": strength, "seed": seed}
    parameters |= _series_options(changes, time_points, replicates, dispersion)

    rng = np.random.default_rng(seed)
    style = Style(strength=strength) if strength else Style(coverage=0, compartments=0)
    genome = [draw_chromosome(name, size, resolution, rng, style) for name, size in bins.items()]
    files: dict[str, Any] = {}
    if "replicates" in parameters:
        tables, maps = _series(genome, time_points, parameters["replicates"], parameters["dispersion"], rng)
    else:
        tables, maps = {"truth": pd.concat([each.truth() for each in genome], ignore_index=True)}, {"map.cool": genome}
        files["truth.bed"] = partial(tables["truth"].to_csv, sep="\t", header=False, index=False)
    for number, (name, library) in enumerate(maps.items()):
        files[name] = partial(_write_map, library, contacts, [seed, number + 1])
    chromsizes = {name: size * resolution for name, size in bins.items()}
    record = Record(facts={"resolution": resolution, "chromsizes": chromsizes}, attachments=files)
    return record.result("simulate", tables, **parameters)


def _series_options(
    changes: bool, time_points: int | None, replicates: int | None, dispersion: float | None
) -> dict[str, Any]:
    if changes and time_points is not None:
        raise InputError("--changes and --time-points are two designs; choose one.")
    if not changes and time_points is None:
        if replicates is not None or dispersion is not None:
            raise InputError("--replicates and --dispersion apply to several maps; add --changes or --time-points.")
        return {}
    return {
        "changes": changes,
        "time_points": time_points if time_points is None else _check_range("time-points", time_points, 2, 100),
        "replicates": _check_range("replicates", 2 if replicates is None else replicates, 1, 1000),
        "dispersion": _check_range("dispersion", 0.07 if dispersion is None else dispersion, 0, 0.5),
    }


def _check_range(name: str, value: float, low: float, high: float) -> float:
    if not low <= value <= high:
        raise InputError(f"--{name} is {value}; give a number from {low} to {high:g}.")
    return value


def _series(
    genome: Genome, time_points: int | None, replicates: int, dispersion: float, rng: np.random.Generator
) -> tuple[dict[str, pd.DataFrame], dict[str, Genome]]:
    """The tables `truth` and `samples`, and the genome of each library by its file name."""
    if time_points is None:
        *states, truths = zip(*(plant_changes(each, rng) for each in genome), strict=True)
        conditions = ["control", "treated"]
    else:
        courses, truths = zip(*(plant_time_course(each, time_points, rng) for each in genome), strict=True)
        states, conditions = list(zip(*courses, strict=True)), [f"time{point}" for point in range(time_points)]
    rows, maps = [], {}
    for point, (condition, state) in enumerate(zip(conditions, states, strict=True)):
        for sample in (f"{condition}-{number + 1}" for number in range(replicates)):
            maps[path := f"{sample}.cool"] = [replicate(each, rng, dispersion) for each in state]
            rows.append(
                {"sample": sample, "condition": condition, "path": path} | ({"time": point} if time_points else {})
            )
    return {"truth": pd.concat(truths, ignore_index=True), "samples": pd.DataFrame(rows)}, maps


def _write_map(genome: Genome, contacts: float, seed: list[int], path: Path) -> None:
    write_cool(path, genome, contacts, np.random.default_rng(seed))
