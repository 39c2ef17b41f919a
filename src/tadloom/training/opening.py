"""From the arguments of `train` to its maps and peaks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tadloom.errors import InputError
from tadloom.genome import chrom_key, find_chrom
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.tables import TableSource, describe
from tadloom.results.files import check_free
from tadloom.runs.options import MapOptions
from tadloom.runs.study import Study


def check_output(output: Path, force: bool, inputs: Sequence[Any]) -> None:
    paths = [Path(str(each).partition("::")[0]) for each in inputs if isinstance(each, str | Path)]
    if output.resolve() in [path.resolve() for path in paths]:
        raise InputError(f"{output} is an input; choose another name for the model.")
    check_free(output, force, "model")


def open_each(sources: Sequence[Any], options: MapOptions) -> list[Study]:
    """A study for each map, since training maps may differ in resolution and chromosomes."""
    if not sources:
        raise InputError("there is nothing to train on; give at least one map.")
    asked = options.get("region")
    if not asked or len(sources) == 1:
        return [Study.open([source], options) for source in sources]
    regions = [asked] if isinstance(asked, str) else list(asked)
    whole = [Study.open([source], options | {"region": None}).maps[0] for source in sources]

    def is_on(region: str, chroms: Any) -> bool:
        return bool(find_chrom(region, chroms) or find_chrom(region.rpartition(":")[0], chroms))

    # A region that no map has, or a map that has no region, is passed on so that `Study.open` refuses it.
    unknown = [region for region in regions if not any(is_on(region, each.chromsizes) for each in whole)]
    own = [[region for region in regions if is_on(region, each.chromsizes)] for each in whole]
    return [
        Study.open([source], options | {"region": unknown or its_own or regions})
        for source, its_own in zip(sources, own, strict=True)
    ]


def peaks_by_chrom(peaks: TableSource, studies: Sequence[Study]) -> dict[str, np.ndarray]:
    sites = read_intervals(peaks)
    by_chrom = {key: rows[["start", "end"]].to_numpy() for key, rows in sites.groupby(sites["chrom"].map(chrom_key))}
    for study in studies:
        if not any(chrom_key(region.chrom) in by_chrom for region in study.regions):
            raise InputError(
                f"{describe(peaks)} has no peak on the chromosomes used from {study.maps[0].name}, such as "
                f"{study.regions[0].chrom}; give peaks of the same genome."
            )
    return by_chrom
