"""`tadloom.call`: nested domains on one map."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import pandas as pd

from tadloom.calling.cells import map_or_cells, with_cells
from tadloom.calling.methods import call_region, has_option, make_caller
from tadloom.domains import DomainChoice, with_qvalues, without_tests
from tadloom.genome import format_size
from tadloom.results.result import Result
from tadloom.runs.study import MapOptions, Study, check_options, with_resolution
from tadloom.signal.insulation import window_in_bins
from tadloom.signal.noise import COARSE, ENOUGH, Depth, Flaw, shallow_warning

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
    votes = has_option(method, "window")
    caller = make_caller(method, seed=options.get("seed") or 0, window=window if votes else None, **own)
    source = map_or_cells(map, samples, options)
    study = Study.open([source], with_resolution(source, options))
    bins = window_in_bins(None if votes else window, study.resolution)
    tables = study.over_regions(call_region, study.maps[0], caller, choice, bins, doing="Calling").tables

    quality = tables.pop("quality")
    depth = Depth(*quality[list(Depth._fields)].sum()).per_bin
    testable = warn_of_quality(study, quality, depth)
    tables = with_qvalues(tables, caller.band_width(study.resolution)) if testable else without_tests(tables)
    domains, resolution = len(tables["domains"]), format_size(study.resolution)
    if not domains and choice.describe():
        study.record.warn("No domain of the wanted size was found.")
    elif not domains and testable and depth >= ENOUGH:
        study.record.warn(f"No domain was found, although the map is deep enough at {resolution}.")
    log.info("%s domains and %s boundaries at %s.", f"{domains:,}", f"{len(tables['boundaries']):,}", resolution)

    tables = with_cells(study, caller, choice, tables)
    parameters = caller.describe() | choice.describe() | {"insulation_window": bins * study.resolution}
    study.record.facts |= {"model": parameters.pop("model"), "depth": depth}
    parameters.pop("seed", None)
    return study.result("call", tables, method=method, **parameters)


WITHHELD = "The calls are not tested: p-values and q-values are left empty."


def warn_of_quality(study: Study, quality: pd.DataFrame, depth: float) -> bool:
    """Give the warnings that `quality`, a row for each region, calls for. Returns whether tests can be trusted."""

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
