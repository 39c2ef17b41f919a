"""`tadloom.call`: nested domains on one map."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.calling.cells import map_or_cells, with_cells
from tadloom.calling.methods import has_option, make_caller
from tadloom.domains import Caller, DomainChoice, call_columns, with_qvalues, without_tests
from tadloom.genome import Region, format_size
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Columns, Outcome, Tables
from tadloom.results.result import Result
from tadloom.runs.study import MapOptions, Study, check_options, with_resolution
from tadloom.signal.background import Background, cut_distance, fit_background
from tadloom.signal.insulation import balancing_width, directionality, insulation, window_in_bins
from tadloom.signal.noise import COARSE, ENOUGH, Depth, Flaw, depth_of, flaws_of, shallow_warning
from tadloom.signal.strength import Library, contacts, default_window, is_present, own_strengths

log = logging.getLogger(__name__)


def call(
    map: Any = None,
    *,
    samples: Any = None,
    method: Literal["tadloom", "binder"] = "tadloom",
    min_score: float | None = None,
    model: str | Path | None = None,
    normalization: Literal["scn", "ice", "kr", "sqrtvc"] | None = None,
    window: int | str | None = None,
    thresholds: Sequence[float] | None = None,
    min_size: int | str | None = None,
    max_size: int | str | None = None,
    flat: bool = False,
    **options: Unpack[MapOptions],
) -> Result:
    """Call nested domains and their boundaries.

    Unless a resolution is given, a file with several is read at the finest that its depth supports, from 10 kb.

    Args:
        map: A contact map. In Python also a cooler or hictkpy object, an array, a sparse matrix or a DataFrame.
        samples: In place of `map`, a sheet of single cells: sample and path.
        method: The calling method.
        min_score: The lowest boundary score (tadloom; 0.5). Higher gives fewer, surer calls.
        model: A file from `train`, in place of the shipped model.
        normalization: How the map is normalised (binder; scn).
        window: The window of the insulation score (tadloom; 10 bins), or that of the votes (binder; 2 Mb).
        thresholds: The score or percentile needed at 0, 1, 2, 3-8 and more votes (binder; 0.77, 85, 80, 30, 0).
        min_size: Leave out smaller domains, such as 100kb.
        max_size: Leave out larger domains. A size beyond about 3.6 Mb also makes the search go that far.
        flat: Keep one set of domains that do not overlap.
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Returns:
        `domains`, `boundaries`, `gaps` and `scores`.

    Example:
        calls = tadloom.call("sample.mcool", resolution="25kb")
        outermost = calls.domains.query("level == 1")
    """
    check_options(options)
    choice = DomainChoice.of(min_size, max_size, flat)
    own = {"min_score": min_score, "model": model, "normalization": normalization, "thresholds": thresholds}
    votes_window, insulation_window = (window, None) if has_option(method, "window") else (None, window)
    caller = make_caller(method, seed=options.get("seed") or 0, window=votes_window, **own)

    source = map_or_cells(map, samples, options)
    study = Study.open([source], with_resolution(source, options))
    bins = window_in_bins(insulation_window, study.resolution)
    tables = study.over_regions(call_region, study.maps[0], caller, choice, bins, doing="Calling").tables
    testable = _check_quality(study, tables.pop("quality"))
    tables = with_qvalues(tables, caller.band_width(study.resolution)) if testable else without_tests(tables)
    _announce(study, tables, choice, testable)
    tables = with_cells(study, caller, choice, tables)

    parameters = caller.describe() | choice.describe() | {"insulation_window": bins * study.resolution}
    study.record.facts["model"] = parameters.pop("model")
    parameters.pop("seed", None)
    return study.result("call", tables, method=method, **parameters)


def call_region(region: Region, contact_map: ContactMap, caller: Caller, choice: DomainChoice, window: int) -> Outcome:
    """The tables of a call, and one row of `quality`. `window` is that of insulation and directionality, in bins."""
    n_bins = -(-(region.end - region.start) // contact_map.resolution)
    width = max(calling_width(caller, choice, contact_map.resolution), balancing_width(n_bins, window))
    return call_band(contact_map.band(region, width), contact_map.name, caller, choice, window)


def calling_width(caller: Caller, choice: DomainChoice, resolution: int) -> int:
    """The diagonals on which the calls depend. Only insulation and directionality use any further ones."""
    return max(caller.band_width(resolution), choice.band_width(resolution))


def call_band(wide: Band, name: str, caller: Caller, choice: DomainChoice, window: int) -> Outcome:
    """The stages on one region of the named map: background, domains, strengths, the user's choice, and tables."""
    band = wide.narrowed(calling_width(caller, choice, wide.resolution))
    background = fit_background(band)
    found = caller(band, background)

    library = Library.fitted(background, default_window(band.resolution))
    library = library.restricted(background.measurable, background.has_clean_first_diagonal)
    strength, variance = own_strengths(library, found.boundaries, default_window(band.resolution))
    error = np.sqrt(variance)
    # A loop anchor may score high and not insulate; it is then a boundary only if it ends a domain.
    standing = np.concatenate([found.starts, found.ends, found.boundaries[is_present(strength, error)]])
    calls = choice(band, replace(found, sure_edges=np.intersect1d(found.sure_edges, standing)))

    on_wide = replace(background, band=wide)
    curves = {"insulation": insulation(on_wide, window), "directionality": directionality(on_wide, window)}
    tables = call_columns(band, replace(calls, edge_columns=calls.edge_columns | curves))
    kept, order = np.searchsorted(found.boundaries, calls.boundaries), np.lexsort((calls.ends, calls.starts))
    tables["boundaries"] |= {"strength": strength[kept], "standard_error": error[kept]}
    tables["domains"] |= {"strength": contacts(library, calls.starts, calls.ends).value[order]}
    return Outcome(columns=tables | {"quality": _quality(background)}, masked=band.masked(name))


def _quality(background: Background) -> Columns:
    """One row: the region's depth, its flaws, and the distance at which its contacts are cut."""
    flaws = flaws_of(background)
    row = depth_of(background.band, background)._asdict() | {flaw.name: flaw in flaws for flaw in Flaw}
    return {name: np.array([value]) for name, value in (row | {"cut": cut_distance(background.band)}).items()}


WITHHELD = "The calls are not tested: p-values and q-values are left empty."


def _check_quality(study: Study, quality: pd.DataFrame) -> bool:
    """Record the depth, and warn of what `quality`, a row for each region, shows. Returns whether tests are valid."""
    depth = study.record.facts["depth"] = Depth(*quality[list(Depth._fields)].sum()).per_bin

    def mostly(holds: pd.Series) -> bool:
        return bool(quality["bins"][holds].sum() > quality["bins"].sum() / 2)

    causes = [f"The map {flaw.value}." for flaw in Flaw if mostly(quality[flaw.name])]
    if depth < ENOUGH and not causes:
        study.record.warn(shallow_warning("The map", depth, study.resolution, study.regions))
    if study.resolution >= COARSE:
        causes.append(
            f"Bins of {format_size(study.resolution)} are too coarse: a domain has at least three, which is larger "
            f"than most TADs, so these calls follow compartments. Use a finer map, with bins of 100 kb or less."
        )
    if mostly(quality["cut"] > 0):
        distance = format_size(quality["cut"][quality["cut"] > 0].min())
        study.record.warn(f"The map's contacts are cut off near {distance}, so no longer domain can be called.")
    for cause in causes:
        study.record.warn(f"{cause} {WITHHELD}")
    return not causes


def _announce(study: Study, tables: Tables, choice: DomainChoice, testable: bool) -> None:
    domains, resolution = len(tables["domains"]), format_size(study.resolution)
    if not domains and choice.describe():
        study.record.warn("No domain of the wanted size was found.")
    elif not domains and testable and study.record.facts["depth"] >= ENOUGH:
        study.record.warn(f"No domain was found, although the map is deep enough at {resolution}.")
    log.info("%s domains and %s boundaries at %s.", f"{domains:,}", f"{len(tables['boundaries']):,}", resolution)
