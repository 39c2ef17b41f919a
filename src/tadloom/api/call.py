"""`tadloom.call`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from tadloom.api.study import MapOptions, Study
from tadloom.calling.calls import Caller
from tadloom.calling.methods import make_caller
from tadloom.calling.tables import add_qvalues, call_tables
from tadloom.genome import Region
from tadloom.io.contact_map import ContactMap
from tadloom.parallel import Tables
from tadloom.results.result import Result


def call(
    map: Any,
    *,
    method: str = "tadloom",
    min_score: float | None = None,
    model: str | Path | None = None,
    normalization: str | None = None,
    window: int | str | None = None,
    thresholds: Sequence[float] | None = None,
    **options: Unpack[MapOptions],
) -> Result:
    """Call nested domains and their boundaries on a contact map."""
    caller = make_caller(
        method,
        seed=options.get("seed") or 0,
        min_score=min_score,
        model=model,
        normalization=normalization,
        window=window,
        thresholds=thresholds,
    )
    study = Study.open([map], options)
    width = caller.band_width(study.resolution)
    tables = study.over_regions(call_region, study.maps[0], caller, doing="Calling")
    add_qvalues(tables, width)
    parameters = caller.describe()
    model_used = parameters.pop("model")
    parameters.pop("seed", None)
    return Result("call", tables, study.record(method=method, **parameters) | {"model": model_used})


def call_region(region: Region, contact_map: ContactMap, caller: Caller) -> Tables:
    band = contact_map.band(region, caller.band_width(contact_map.resolution))
    return call_tables(band, caller(band))
