"""BINDER's robustness study: thin the map at random, call again, and see what remains."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from tadloom.biology.annotations import Intervals
from tadloom.calling.calls import Caller
from tadloom.calling.methods import make_caller
from tadloom.calling.region import call_band, calling_width
from tadloom.calling.selection import DomainChoice
from tadloom.errors import InputError
from tadloom.evaluation.agreement import agreement
from tadloom.evaluation.peaks import peak_support
from tadloom.genome import Region
from tadloom.intervals import EDGE, SPAN
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome, Runner, Tables
from tadloom.results.call_set import CallSet
from tadloom.runs.record import Record
from tadloom.signal.insulation import DEFAULT_WINDOW

log = logging.getLogger(__name__)

FRACTIONS = (0.5, 0.2, 0.1, 0.01)
REPEATS = 10


def plan(fractions: Sequence[float] | None, repeats: int | None) -> dict[float, int]:
    """The number of copies for each fraction. The whole map comes first, as the point of departure."""
    fractions, repeats = FRACTIONS if fractions is None else fractions, REPEATS if repeats is None else repeats
    if not len(fractions) or not all(0 < fraction < 1 for fraction in fractions):
        raise InputError("--fractions are shares of the reads, above 0 and below 1, such as 0.5 0.1.")
    if repeats < 1:
        raise InputError(f"--repeats must be at least 1, not {repeats}.")
    return {1.0: 1} | dict.fromkeys(sorted(map(float, fractions), reverse=True), repeats)


def caller_of(calls: CallSet, model: str | Path | None, seed: int, record: Record) -> Caller:
    """The method that made the calls, with its options; the default one if that is not known."""
    if not calls.is_result or calls.kind != "call":
        log.info("The thinned maps are called with the default method, and compared with %s.", calls.name)
        record.parameters["method"] = "tadloom"
        return make_caller("tadloom", model=model, seed=seed)
    method = record.parameters["method"] = calls.parameters["method"]
    known = {field.name for field in fields(cast(Any, make_caller(method)))}
    recorded: Any = {name: value for name, value in calls.parameters.items() if name in known}
    caller = make_caller(method, **recorded | {"model": model})
    if (caller.describe()["model"] or {}).get("sha256") != (calls.run.get("model") or {}).get("sha256"):
        record.warn(f"{calls.name} was called with another model than the thinned maps; name it with --model.")
    return caller


def choice_of(calls: CallSet) -> DomainChoice:
    """The sizes, or the flat set, to which the calls were narrowed."""
    recorded = calls.parameters
    return DomainChoice(recorded.get("min_size"), recorded.get("max_size"), recorded.get("flat", False))


def call_copies(
    contact_map: ContactMap,
    regions: Sequence[Region],
    caller: Caller,
    choice: DomainChoice,
    copies: Mapping[float, int],
    seed: int,
    runner: Runner,
) -> Tables:
    """The domains and boundaries of all thinned copies, with their `fraction` and the number of the `copy`."""
    tasks = {
        f"{each} at {share:g} of the reads": (each, contact_map.on(each.chrom), caller, choice, share, repeats, seed)
        for each in regions
        for share, repeats in copies.items()
    }
    return runner.join(_call_thinned, tasks, "Calling thinned maps").tables


def _call_thinned(
    region: Region,
    contact_map: ContactMap,
    caller: Caller,
    choice: DomainChoice,
    fraction: float,
    repeats: int,
    seed: int,
) -> Outcome:
    """The calls of each thinned copy. A copy depends only on its seed, region, fraction and number."""
    band = contact_map.band(region, calling_width(caller, choice, contact_map.resolution))
    if not band.is_raw:
        raise InputError(f"{contact_map} holds balanced values, and --downsample thins reads; give raw counts.")
    copies = []
    for repeat in range(1, repeats + 1):
        rng = np.random.default_rng([seed, zlib.crc32(f"{region} {fraction}".encode()), repeat])
        called = call_band(band.thinned(fraction, rng), contact_map.name, caller, choice, DEFAULT_WINDOW)
        tables = Outcome.joined([called]).tables
        kept = {"domains": tables["domains"][SPAN], "boundaries": tables["boundaries"][EDGE]}
        copies.append(Outcome({name: table.assign(fraction=fraction, copy=repeat) for name, table in kept.items()}))
    return Outcome.joined(copies)


def score_copies(
    copies: Tables, repeats: Mapping[float, int], full: CallSet, peaks: Sequence[Intervals]
) -> pd.DataFrame:
    """A row for each thinned copy and file of peaks: its counts, its agreement within one bin, and its support."""
    rows: list[dict[str, object]] = []
    for fraction, number in repeats.items():
        for repeat in range(1, number + 1):
            own = {
                name: table[(table.fraction == fraction) & (table["copy"] == repeat)] for name, table in copies.items()
            }
            calls = replace(full, domains=own["domains"], boundaries=own["boundaries"].drop_duplicates())
            row = {"fraction": fraction, "repeat": repeat, "domains": len(calls.domains)}
            row |= {"boundaries": len(calls.boundaries), **agreement(calls, full, [full.resolution], True)[0]}
            support = [{"peaks": each.name, **peak_support(calls, each)} for each in peaks]
            rows += [{**row, **each} for each in support or [{}]]
    return pd.DataFrame(rows)
