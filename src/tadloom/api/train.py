"""`tadloom.train`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from tadloom import __version__
from tadloom.errors import InputError
from tadloom.io.tables import TableSource, describe
from tadloom.parallel import Outcome
from tadloom.results.files import replacing
from tadloom.runs.arguments import as_list
from tadloom.runs.options import MapOptions
from tadloom.training.examples import region_examples
from tadloom.training.fitting import fit, require_scikit_learn
from tadloom.training.opening import check_output, open_each, peaks_by_chrom
from tadloom.training.recipes import make_recipe

log = logging.getLogger(__name__)

POOR_AUC = 0.6


def train(
    maps: Any,
    *,
    peaks: TableSource | Sequence[TableSource],
    output: str | Path,
    method: str = "tadloom",
    normalization: str | None = None,
    force: bool = False,
    **options: Unpack[MapOptions],
) -> pd.DataFrame:
    """Train a boundary network for `call(model=...)`. It needs scikit-learn.

    Args:
        maps: One map or a list, of the cells that `peaks` describes. Their resolutions may differ. A fifth of the
            chromosomes are held out, so at least two are needed.
        peaks: BED or narrowPeak, usually of CTCF. An edge is a positive example if a peak lies within half a bin;
            several files count equally.
        output: The model file to write.
        method: The calling method that will use it: `tadloom` or `binder`.
        normalization: `scn` (the default), `ice`, `kr` or `sqrtvc` (binder).
        force: Replace an earlier model.
        options: As for `call`. A `region` applies to the maps that have its chromosome.

    Returns:
        The report on the training and the held-out chromosomes.

    Example:
        tadloom.train("sample.mcool", resolution="25kb", peaks="CTCF.narrowPeak", output="sample.npz")
    """
    sources, peak_files, output = as_list(maps), as_list(peaks), Path(output)
    recipe = make_recipe(method, normalization)
    require_scikit_learn()
    check_output(output, force, [*sources, *peak_files])
    studies = open_each(sources, options)
    seed = studies[0].seed
    peak_sets = [peaks_by_chrom(each, studies) for each in peak_files]
    tables = Outcome.joined(
        study.over_regions(region_examples, study.maps[0], peak_sets, recipe, seed, doing="Making examples")
        for study in studies
    ).tables
    if not tables:
        raise InputError(
            "the maps have no measurable stretch with both edges near a peak and edges without; "
            "check that both are on one assembly, and use a finer resolution or fewer peaks if every bin has one."
        )

    network, report = fit(tables["examples"], tables["inputs"].to_numpy(), recipe.plan, seed)
    if (auc := report["auc"][report["split"] == "held out"].iloc[0]) < POOR_AUC:
        log.warning(
            "the held-out AUC is %.2f, where chance is 0.5; check that maps and peaks share cells and assembly.", auc
        )
    card = recipe.describe() | network.card
    card |= {
        "name": output.stem,
        "tadloom_version": __version__,
        "maps": [{"name": study.maps[0].name, "resolution": study.resolution} for study in studies],
        "peaks": ", ".join(Path(describe(each)).name for each in peak_files),
        "seed": seed,
        "report": report.astype(object).where(report.notna(), None).to_dict("records"),
    }
    with replacing(output, "model", force=force) as path:
        recipe.save(replace(network, card=card), path)
    return report
