"""`tadloom.call`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from tadloom.calling.calls import Caller
from tadloom.calling.methods import make_caller
from tadloom.calling.tables import add_qvalues, call_tables
from tadloom.genome import Region, format_size
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Outcome, Tables
from tadloom.results.result import Result
from tadloom.runs.cells import map_or_cells, with_cells
from tadloom.runs.options import MapOptions, check_options
from tadloom.runs.resolution import with_resolution
from tadloom.runs.study import Study
from tadloom.signal.depth import ENOUGH, Depth, depth_of, shallow_warning

log = logging.getLogger(__name__)


def call(
    map: Any = None,
    *,
    samples: Any = None,
    method: str = "tadloom",
    min_score: float | None = None,
    model: str | Path | None = None,
    normalization: str | None = None,
    window: int | str | None = None,
    thresholds: Sequence[float] | None = None,
    **options: Unpack[MapOptions],
) -> Result:
    """Call nested domains on a contact map. The result has `domains`, `boundaries`, `gaps` and `scores`.

    Args:
        map: A path, a cooler or hictkpy object, an array, a sparse matrix or a DataFrame.
        samples: In place of `map`, a sample sheet of single cells.
        method: `tadloom` or `binder`.
        min_score: The lowest boundary score (tadloom; 0.5). Higher gives fewer, surer calls.
        model: A file from `train`, in place of the shipped model.
        normalization: `scn` (the default), `ice`, `kr` or `sqrtvc` (binder).
        window: The size of the voting windows (binder; 2 Mb).
        thresholds: The score or percentile needed at 0, 1, 2, 3-8 and more votes (binder; 0.77, 85, 80, 30, 0).
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Example:
        calls = tadloom.call("sample.mcool", resolution="25kb")
        outermost = calls.domains.query("level == 1")
    """
    check_options(options)
    caller = make_caller(
        method,
        seed=options.get("seed") or 0,
        min_score=min_score,
        model=model,
        normalization=normalization,
        window=window,
        thresholds=thresholds,
    )
    source = map_or_cells(map, samples, options)
    study = Study.open([source], with_resolution(source, options))
    width = caller.band_width(study.resolution)
    tables = study.over_regions(_call_region, study.maps[0], caller, doing="Calling").tables
    depth = Depth(*tables.pop("depth").sum()).per_bin
    add_qvalues(tables, width)
    _summarize(study, depth, tables)
    tables = with_cells(study, caller, tables)
    parameters = caller.describe()
    study.record.facts |= {"model": parameters.pop("model"), "depth": depth}
    parameters.pop("seed", None)
    return study.result("call", tables, method=method, **parameters)


def _call_region(region: Region, contact_map: ContactMap, caller: Caller) -> Outcome:
    band = contact_map.band(region, caller.band_width(contact_map.resolution))
    tables = call_tables(band, caller(band)) | {"depth": pd.DataFrame([depth_of(band)])}
    return Outcome(tables, masked=band.masked(contact_map.name))


def _summarize(study: Study, depth: float, tables: Tables) -> None:
    domains, resolution = tables["domains"], format_size(study.resolution)
    if depth < ENOUGH:
        study.record.warn(shallow_warning("The map", depth, study.resolution))
    elif domains.empty:
        study.record.warn(f"No domain was found, although the map is deep enough at {resolution}.")
    log.info("%s domains and %s boundaries at %s.", f"{len(domains):,}", f"{len(tables['boundaries']):,}", resolution)
