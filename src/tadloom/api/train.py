"""`tadloom.train`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tadloom import __version__
from tadloom.errors import InputError
from tadloom.genome import chrom_key, find_chrom
from tadloom.io.annotations.intervals import read_intervals
from tadloom.io.tables import TableSource, describe
from tadloom.parallel import Outcome
from tadloom.results.files import check_free, replacing
from tadloom.runs.arguments import as_list
from tadloom.runs.options import MapOptions
from tadloom.runs.study import Study
from tadloom.training.designs import make_design
from tadloom.training.examples import region_examples
from tadloom.training.fitting import fit, require_scikit_learn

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
    design = make_design(method, normalization)
    require_scikit_learn()
    _check_output(output, force, [*sources, *peak_files])
    studies = _open_each(sources, options)
    seed = studies[0].seed
    peak_sets = [_peaks_by_chrom(each, studies) for each in peak_files]
    tables = Outcome.joined(
        study.over_regions(region_examples, study.maps[0], peak_sets, design, seed, doing="Making examples")
        for study in studies
    ).tables
    if not tables:
        raise InputError(
            "the maps have no measurable stretch with both edges near a peak and edges without; "
            "check that both are on one assembly, and use a finer resolution or fewer peaks if every bin has one."
        )

    network, report = fit(tables["examples"], tables["inputs"].to_numpy(), design.plan, seed)
    if (auc := report["auc"][report["split"] == "held out"].iloc[0]) < POOR_AUC:
        log.warning(
            "the held-out AUC is %.2f, where chance is 0.5; check that maps and peaks share cells and assembly.", auc
        )
    card = design.describe() | network.card
    card |= {
        "name": output.stem,
        "tadloom_version": __version__,
        "maps": [{"name": study.maps[0].name, "resolution": study.resolution} for study in studies],
        "peaks": ", ".join(Path(describe(each)).name for each in peak_files),
        "seed": seed,
        "report": report.astype(object).where(report.notna(), None).to_dict("records"),
    }
    with replacing(output, "model", force=force) as path:
        design.save(replace(network, card=card), path)
    return report


def _peaks_by_chrom(peaks: TableSource, studies: Sequence[Study]) -> dict[str, np.ndarray]:
    sites = read_intervals(peaks)
    by_chrom = {key: rows[["start", "end"]].to_numpy() for key, rows in sites.groupby(sites["chrom"].map(chrom_key))}
    for study in studies:
        if not any(chrom_key(region.chrom) in by_chrom for region in study.regions):
            raise InputError(
                f"{describe(peaks)} has no peak on the chromosomes used from {study.maps[0].name}, such as "
                f"{study.regions[0].chrom}; give peaks of the same genome."
            )
    return by_chrom


def _check_output(output: Path, force: bool, inputs: Sequence[Any]) -> None:
    paths = [Path(str(each).partition("::")[0]) for each in inputs if isinstance(each, str | Path)]
    if output.resolve() in [path.resolve() for path in paths]:
        raise InputError(f"{output} is an input; choose another name for the model.")
    check_free(output, force, "model")


def _open_each(sources: Sequence[Any], options: MapOptions) -> list[Study]:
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
