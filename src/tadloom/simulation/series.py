"""Several simulated libraries: replicates of two conditions, or of the points of a time course."""

from typing import Any

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.runs.arguments import check_range
from tadloom.simulation.changes import plant_changes, plant_time_course, replicate
from tadloom.simulation.chromosome import Chromosome

Genome = list[Chromosome]


def series_options(
    changes: bool, time_points: int | None, replicates: int | None, dispersion: float | None
) -> dict[str, Any]:
    """The options, checked and with their defaults; none for a single map."""
    if changes and time_points is not None:
        raise InputError("--changes and --time-points are two designs; choose one.")
    if not changes and time_points is None:
        if replicates is not None or dispersion is not None:
            raise InputError("--replicates and --dispersion apply to several maps; add --changes or --time-points.")
        return {}
    check_range(2, 100, time_points=time_points)
    check_range(1, 1000, replicates=replicates)
    check_range(0, 0.5, dispersion=dispersion)
    dispersion = 0.07 if dispersion is None else dispersion
    return {"changes": changes, "time_points": time_points, "replicates": replicates or 2, "dispersion": dispersion}


def draw_series(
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
