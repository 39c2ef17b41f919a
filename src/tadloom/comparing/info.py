"""`tadloom.info`: what a map holds, and which resolutions its depth supports."""

from typing import Any, Unpack

import pandas as pd

from tadloom.io.maps.opener import describe_map
from tadloom.results.result import Result
from tadloom.runs.record import Record
from tadloom.runs.study import MapOptions, check_options, depths_at, first_deep_enough, is_usual, resolutions_to_try
from tadloom.signal.noise import ENOUGH, resolution_needed


def info(map: Any, **options: Unpack[MapOptions]) -> Result:
    """Describe a map, and say which resolutions its depth supports.

    Args:
        map: A contact map. In Python also a cooler or hictkpy object, an array, a sparse matrix or a DataFrame.
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Returns:
        The table `resolutions`, with a row for each stored resolution or for the one asked for. `run` holds the map's
        `chromsizes` and `assembly`, the `finest_supported` resolution (None if not even 1 Mb is), and the
        `default_resolution` that `call` takes with the same options.

    Example:
        tadloom.info("sample.mcool").resolutions
    """
    check_options(options)
    measured = list(depths_at(map, resolutions_to_try(map, options), options))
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
