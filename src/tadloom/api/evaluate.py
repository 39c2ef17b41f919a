"""`tadloom.evaluate`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from tadloom.biology.convergence import read_sites
from tadloom.errors import InputError
from tadloom.evaluation import downsampling, evidence
from tadloom.evaluation.findings import findings
from tadloom.evaluation.scope import leading, on_equal_terms, one_set, open_evidence_map
from tadloom.evaluation.summary import side_by_side
from tadloom.io.tables import TableSource
from tadloom.plots.evaluation import downsampling_figure, fit_figure, peaks_figure
from tadloom.plots.side_by_side import fits_figure, robustness_figure, summary_figure
from tadloom.plots.style import figure_files
from tadloom.results.loading import Source, Sources, is_result
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, by_name, refuse
from tadloom.runs.options import MapOptions, check_options
from tadloom.runs.record import Record

log = logging.getLogger(__name__)

_FIGURES = {"peaks": peaks_figure, "fit": fit_figure, "downsampling": downsampling_figure}
_FIGURES_OF_SEVERAL = {"summary": summary_figure, "fit": fits_figure, "downsampling": robustness_figure}


def evaluate(
    result: Sources,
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
    """Measure one or more sets of calls. Each kind of evidence that is given adds a table to their `summary`.

    Args:
        result: A result of `call` or `consensus`, its folder, or any BED file or table of domains. Several, as a
            list or a dictionary that names them, are judged side by side.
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
    sources = by_name(result, "calls")
    if not sources:
        raise InputError("there are no calls; give at least one result or BED file of domains.")
    if not downsample:
        refuse("without --downsample", fractions=fractions, repeats=repeats, model=model)
        if len(sources) == 1 and all(each is None for each in (peaks, against, motifs, map)):
            raise InputError("say what to evaluate against: --peaks, --against, --motifs, --map or --downsample.")
    plan = downsampling.plan(fractions, repeats) if downsample else {}
    record, seed = Record(reading=options), options.get("seed") or 0
    has_file = against is not None or not all(is_result(source) for source in sources.values())
    given = {
        name: one_set(record.calls(source, None if has_file and is_result(source) else intervals))
        for name, source in sources.items()
    }
    if plan and len(given) > 1 and (others := [name for name, each in given.items() if not each.is_result]):
        raise InputError(
            f"--downsample calls again, which tadloom cannot do for {others[0]}; compare only its results."
        )
    first = leading(given)
    contact_map = open_evidence_map(first, map, downsample, options, record)
    sets = on_equal_terms(given, contact_map, options, record)
    lead = next(sets[name] for name in given if given[name] is first)
    record.facts["resolution"] = lead.resolution

    sites, measured = evidence.read_peaks(peaks, lead, record), {}
    other = None if against is None else one_set(record.calls(against, intervals, like=lead, role="against"))
    if contact_map is None and not any(each and each.placed for each in (*given.values(), other)):
        refuse("without a map, or calls in bin numbers", chrom=options.get("chrom"), first_bin=options.get("first_bin"))
    stranded = {name: read_sites(each, lead, name, record) for name, each in record.named(motifs, "motifs").items()}
    for name, calls in sets.items():
        tables = measured[name] = {"peaks": evidence.peaks_table(calls, sites)} if sites else {}
        if other is not None:
            tables["agreement"] = evidence.agreement_table(calls, other, record)
        for label, motif_sites in stranded.items():
            tables["convergence"] = evidence.convergence_table(calls, motif_sites, label, seed)
        if contact_map is None:
            continue
        # Without --map, each result is thinned on the map that it was called on.
        own = (map is None and open_evidence_map(given[name], None, True, options, record)) or contact_map
        tables |= evidence.map_tables(calls, own, plan, model, sites, options, record)
    tables = side_by_side(sets, measured)
    for sentence in findings(tables):
        log.info("%s", sentence)
    figures = _FIGURES if len(sets) == 1 else _FIGURES_OF_SEVERAL
    for name in [name for name in figures if name in tables]:
        record.attachments |= figure_files(name, figures[name], tables[name])
    return record.result("evaluate", tables, regions=[str(region) for region in lead.regions] or None, seed=seed)
