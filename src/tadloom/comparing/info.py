"""`tadloom.info`: what a map holds and which resolutions its depth supports, or whether several belong together."""

from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd

from tadloom.comparing.analyses import one_by_one
from tadloom.comparing.design import all_alike
from tadloom.comparing.series import open_series
from tadloom.comparing.tadloom.method import Tadloom
from tadloom.io.maps.opener import describe_map
from tadloom.results.result import Result
from tadloom.runs.arguments import refuse
from tadloom.runs.record import Record
from tadloom.runs.study import MapOptions, check_options, depths_at, first_deep_enough, is_usual, resolutions_to_try
from tadloom.signal.noise import ENOUGH, resolution_needed


def info(
    map: Any = None, *maps: Any, samples: Any = None, names: Sequence[str] | None = None, **options: Unpack[MapOptions]
) -> Result:
    """Describe a map and the resolutions that its depth supports, or check the libraries of a study.

    Args:
        map, maps: One contact map, or several to check side by side. In Python also a cooler or hictkpy object,
            an array, a sparse matrix or a DataFrame.
        samples: In their place, a sample sheet.
        names: As in `compare`.
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Returns:
        The table `resolutions`, with a row for each stored resolution or for the one asked for. `run` holds the map's
        `chromsizes` and `assembly`, the `finest_supported` resolution (None if not even 1 Mb is), and the
        `default_resolution` that `call` takes with the same options. Several maps give `libraries` and `decay`
        instead, as in `compare`.

    Example:
        tadloom.info("sample.mcool").resolutions
    """
    given = one_by_one([map, *maps])
    if samples is not None or len(given) != 1 or isinstance(map, dict):
        method = Tadloom()
        columns = method.columns("compare")
        study, design = open_series(given, names, samples, all_alike, options, columns, need_condition=False)
        return study.result("info", method.libraries(study, design))
    refuse("with one map", names=names)
    check_options(options)
    measured = list(depths_at(given[0], resolutions_to_try(given[0], options), options))
    table = pd.DataFrame([(each.resolution, depth) for each, depth in measured], columns=["resolution", "depth"])
    table["supported"] = table["depth"] >= ENOUGH
    coarsest, depth = measured[-1]
    supported = table["resolution"][table["supported"]].tolist()
    record = Record([describe_map(measured[0][0])])
    record.warn(*coarsest.warnings)
    record.facts = {
        "assembly": coarsest.assembly,
        "chromsizes": coarsest.chromsizes,
        "finest_supported": min(supported, default=resolution_needed(depth, coarsest.resolution)),
        "default_resolution": first_deep_enough(
            each for each in measured if is_usual(each[0].resolution, table.resolution)
        ),
    }
    return record.result("info", {"resolutions": table})
