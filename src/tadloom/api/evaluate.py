"""`tadloom.evaluate`."""

import logging
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Unpack, cast

from tadloom.api.analysis import Analysis
from tadloom.api.revisit import map_for_bed, result_maps
from tadloom.biology.features import Features, Source, read_features
from tadloom.calling.calls import Caller
from tadloom.calling.methods import make_caller
from tadloom.errors import InputError
from tadloom.evaluation import downsampling, evidence
from tadloom.evaluation.call_set import CallSet
from tadloom.evaluation.fit import fit_table
from tadloom.evaluation.scope import narrowed, on_map
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.tables import TableSource
from tadloom.plots.evaluation import downsampling_figure, fit_figure, peaks_figure
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, refuse, size_option
from tadloom.runs.options import READ_OPTIONS, MapOptions, check_options, runner_of

log = logging.getLogger(__name__)

_MAP_ONLY = [name for name in (*READ_OPTIONS, "scheduler", "checkpoint") if name != "resolution"]
_FIGURES = {"peaks": peaks_figure, "fit": fit_figure, "downsampling": downsampling_figure}


def evaluate(
    result: Source,
    *,
    peaks: Inputs | None = None,
    against: Source | None = None,
    motifs: TableSource | None = None,
    map: Any = None,
    downsample: bool = False,
    fractions: Sequence[float] | None = None,
    repeats: int | None = None,
    model: str | Path | None = None,
    **options: Unpack[MapOptions],
) -> Result:
    """Measure a set of calls against evidence. Each kind of evidence that is given adds a table.

    Args:
        result: A result of `call` or `consensus`, its folder, or any BED file or table of domains.
        peaks: Peaks of a factor that marks boundaries, such as CTCF; gives `peaks`.
        against: Other calls, or the truth; gives `agreement`.
        motifs: CTCF motif sites with strands; gives `convergence`.
        map: The contact map; gives `fit`, the TAD-adjR2 at each distance.
        downsample: Thin the map and call again with the result's method and options; gives `downsampling`.
            The map is the result's own unless `map` is given. For a BED file, the default method does the calling.
        fractions: The shares of reads to keep: by default 0.5, 0.2, 0.1 and 0.01.
        repeats: Thinned copies for each fraction: by default 10.
        model: The model with which the result was called, if it was not the shipped one.
        options: As for `call`. `region` and `view` narrow the calls, and `resolution` sets the size of "one bin".
    """
    check_options(options)
    if not downsample:
        refuse("without --downsample", fractions=fractions, repeats=repeats, model=model)
        if all(each is None for each in (peaks, against, motifs, map)):
            raise InputError("say what to evaluate against: --peaks, --against, --motifs, --map or --downsample.")
    plan = downsampling.plan(fractions, repeats) if downsample else {}
    analysis, seed = Analysis("evaluate"), options.get("seed") or 0
    features = _one_set(analysis.open(result))
    contact_map = _open_map(features, map, downsample, options)
    features.resolution = contact_map.resolution if contact_map else _bin_size(features, options.get("resolution"))
    features, regions = narrowed(features, as_list(options.get("region")), options.get("view"))
    calls = CallSet.of(features.domains, features.boundaries)

    tables, sites = {}, evidence.read_peaks(analysis.named(peaks, "peaks"), features)
    if sites:
        tables["peaks"] = evidence.peaks_table(features, calls, sites)
    if against is not None:
        other = _one_set(read_features(against))
        analysis.uses(against, other.name, "against")
        tables["agreement"] = evidence.agreement_table(features, calls, other, regions)
    for name, source in analysis.named(motifs, "motifs").items():
        tables["convergence"] = evidence.convergence_table(features, source, name, seed)
    if contact_map is not None:
        analysis.uses(contact_map.path, contact_map.name, "map")
        runner, mapped = runner_of(options), on_map(features, regions, contact_map)
        tables["fit"] = fit_table(contact_map, mapped, calls.domains, runner)
        if plan:
            method, caller = _caller(features, model, seed)
            thinned = downsampling.call_copies(contact_map, mapped, caller, plan, seed, runner)
            full = calls.inside(mapped)
            tables["downsampling"] = downsampling.score_copies(thinned, plan, full, sites, features.resolution)
            analysis.notes |= {"method": method, "fractions": list(plan)[1:], "repeats": max(plan.values())}

    for sentence in evidence.findings(tables):
        log.info("%s", sentence)
    for name in [name for name in _FIGURES if name in tables]:
        analysis.figure(name, _FIGURES[name], tables[name])
    return analysis.result(tables, regions=regions and [str(region) for region in regions], seed=seed)


def _one_set(features: Features) -> Features:
    if "condition" in features.domains and features.result is not None:
        raise InputError(f"{features.name} holds the domains of several conditions; give the BED file of one of them.")
    return features


def _bin_size(features: Features, asked: int | str | None) -> int:
    return features.resolution if asked is None else size_option("resolution", asked)


def _open_map(features: Features, source: Any, downsample: bool, options: MapOptions) -> ContactMap | None:
    result = features.result
    if source is None and not downsample:
        refuse("without a map", **{name: options.get(name) for name in _MAP_ONLY})
        return None
    if result is not None and result.kind == "call":
        return result_maps(result, [0], source, options)[0]
    if source is None:
        raise InputError(f"--downsample needs the one map that {features.name} belongs to; give it with --map.")
    return map_for_bed(features, source, options)


def _caller(features: Features, model: str | Path | None, seed: int) -> tuple[str, Caller]:
    """The method that made the calls, with its options; the default one if that is not known."""
    if features.result is None or features.result.kind != "call":
        log.info("The thinned maps are called with the default method, and compared with %s.", features.name)
        return "tadloom", make_caller("tadloom", model=model, seed=seed)
    run = features.result.run
    method = run["parameters"]["method"]
    known = {field.name for field in fields(cast(Any, make_caller(method)))}
    recorded: Any = {name: value for name, value in run["parameters"].items() if name in known}
    caller = make_caller(method, **recorded | {"model": model})
    if (caller.describe()["model"] or {}).get("sha256") != (run.get("model") or {}).get("sha256"):
        features.warn(f"{features.name} was called with another model than the thinned maps; name it with --model.")
    return method, caller
