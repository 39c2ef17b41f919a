"""`tadloom.evaluate`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from tadloom.errors import InputError
from tadloom.evaluation import downsampling, evidence
from tadloom.evaluation.fit import fit_table
from tadloom.evaluation.scope import narrowed, on_map, one_set, open_evidence_map
from tadloom.io.tables import TableSource
from tadloom.plots.evaluation import downsampling_figure, fit_figure, peaks_figure
from tadloom.plots.style import figure_files
from tadloom.results.loading import Source, is_result
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, refuse
from tadloom.runs.options import MapOptions, check_options, runner_of
from tadloom.runs.record import Record

log = logging.getLogger(__name__)

_FIGURES = {"peaks": peaks_figure, "fit": fit_figure, "downsampling": downsampling_figure}


def evaluate(
    result: Source,
    *,
    peaks: Inputs | None = None,
    against: Source | None = None,
    intervals: str | None = None,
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
        intervals: `domains` or `boundaries`: what the rows of a BED file are, where that is guessed wrongly.
        motifs: CTCF motif sites with strands; gives `convergence`.
        map: The contact map; gives `fit`, the TAD-adjR2 at each distance.
        downsample: Thin the map and call again with the result's method and options; gives `downsampling`.
            The map is the result's own unless `map` is given. For a BED file, the default method does the calling.
        fractions: The shares of reads to keep: by default 0.5, 0.2, 0.1 and 0.01.
        repeats: Thinned copies for each fraction: by default 10.
        model: The model with which the result was called, if it was not the shipped one.
        options: As for `call`. `region` and `view` narrow the calls, and `resolution` sets the size of "one bin".

    Example:
        tadloom.evaluate("calls", peaks="CTCF.narrowPeak").peaks
    """
    check_options(options)
    if not downsample:
        refuse("without --downsample", fractions=fractions, repeats=repeats, model=model)
        if all(each is None for each in (peaks, against, motifs, map)):
            raise InputError("say what to evaluate against: --peaks, --against, --motifs, --map or --downsample.")
    plan = downsampling.plan(fractions, repeats) if downsample else {}
    record, seed = Record(reading=options), options.get("seed") or 0
    calls = one_set(record.calls(result, None if against is not None and is_result(result) else intervals))
    contact_map = open_evidence_map(calls, map, downsample, options, record)
    calls = narrowed(calls, contact_map, options)
    record.facts["resolution"] = calls.resolution

    tables, sites = {}, evidence.read_peaks(peaks, calls, record)
    if sites:
        tables["peaks"] = evidence.peaks_table(calls, sites)
    if against is not None:
        tables["agreement"] = evidence.agreement_table(calls, against, record, intervals)
    for name, source in record.named(motifs, "motifs").items():
        tables["convergence"] = evidence.convergence_table(calls, source, name, seed, record)
    if contact_map is not None:
        record.uses(contact_map.path, contact_map.name, "map")
        runner, mapped = runner_of(options), on_map(calls, contact_map, record)
        tables["fit"] = fit_table(contact_map, mapped, calls, runner)
        if plan:
            caller = downsampling.caller_of(calls, model, seed, record)
            thinned = downsampling.call_copies(contact_map, mapped, caller, plan, seed, runner)
            tables["downsampling"] = downsampling.score_copies(thinned, plan, calls.inside(mapped), sites)
            record.parameters |= {"fractions": list(plan)[1:], "repeats": max(plan.values())}

    for sentence in evidence.findings(tables):
        log.info("%s", sentence)
    for name in [name for name in _FIGURES if name in tables]:
        record.attachments |= figure_files(name, _FIGURES[name], tables[name])
    return record.result("evaluate", tables, regions=[str(region) for region in calls.regions] or None, seed=seed)
