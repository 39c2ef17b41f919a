"""`tadloom.evaluate`: calls judged by peaks, motifs, other calls, their map, and thinned copies of it."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Unpack, cast

import numpy as np
import pandas as pd

from tadloom.biology.annotations import Intervals
from tadloom.biology.convergence import check_strands, convergence_tests, default_reach, read_sites
from tadloom.biology.groups import make_groups
from tadloom.biology.profiles import profile
from tadloom.calling.call import Plan, call_band
from tadloom.calling.compartments import read_bands
from tadloom.calling.methods import make_caller
from tadloom.calling.tadloom import TadloomCaller
from tadloom.domains import Caller, DomainChoice
from tadloom.drawing import figure_files
from tadloom.errors import InputError
from tadloom.evaluation.measures import agreement, fit_table, peak_support
from tadloom.evaluation.summary import (
    downsampling_figure,
    findings,
    fit_figure,
    fits_figure,
    peaks_figure,
    robustness_figure,
    side_by_side,
    summary_figure,
)
from tadloom.genome import Region, format_size, pair_chroms, parse_region, spellings_in
from tadloom.intervals import EDGE, SPAN, inside, intersection
from tadloom.io.intervals import read_intervals
from tadloom.io.limits import MAX_POSITION
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.tables import TableSource
from tadloom.io.text import listing
from tadloom.parallel import Outcome, Runner, Tables
from tadloom.results.call_set import CallSet, Source, Sources, is_result
from tadloom.results.result import Result
from tadloom.runs.arguments import Inputs, as_list, by_name, refuse, size_option
from tadloom.runs.matching import check_lengths, match_chroms, read_matching, respelled
from tadloom.runs.record import Record
from tadloom.runs.revisit import maps_for, result_maps
from tadloom.runs.study import READ_OPTIONS, MapOptions, check_options, runner_of, with_surroundings

log = logging.getLogger(__name__)


_PLACE_CALLS = ("resolution", "chrom", "first_bin")
"""The read options that also serve calls in bin numbers."""
_MAP_ONLY = [name for name in (*READ_OPTIONS, "scheduler", "checkpoint") if name not in _PLACE_CALLS]


def one_set(calls: CallSet) -> CallSet:
    if calls.conditions:
        raise InputError(f"{calls.name} holds the domains of several conditions; give the BED file of one of them.")
    return calls


def leading(sets: Mapping[str, CallSet]) -> CallSet:
    """The set by whose bins and spelling all are judged: the coarsest result or, without one, the coarsest BED file."""
    return max(sets.values(), key=lambda calls: (calls.is_result, calls.resolution))


def on_equal_terms(
    sets: Mapping[str, CallSet], contact_map: ContactMap | None, options: MapOptions, record: Record
) -> dict[str, CallSet]:
    """The sets `narrowed`; if there are several, to one size of bin and to the regions that all of them cover."""
    first = leading(sets)
    lead = narrowed(first, contact_map, options)
    if len(sets) == 1:
        return dict.fromkeys(sets, lead)
    if sizes := {each.resolution for each in sets.values() if each.is_result} - {lead.resolution}:
        record.warn(
            f"calls on bins of {listing(map(format_size, sorted(sizes)))} are judged, like all others, on bins of "
            f"{format_size(lead.resolution)}; -r sets another size."
        )
    regions, found = reduce(intersection, (each.covered for each in sets.values()), lead.covered), {}
    for name, calls in sets.items():
        found[name] = replace(respelled(calls, first), resolution=lead.resolution).inside(regions)
        if found[name].boundaries.empty:
            raise InputError(f"{name} has no boundary in the regions that all the sets cover; evaluate it on its own.")
    kept = {name: len(found[name].boundaries) / len(calls.boundaries) for name, calls in sets.items()}
    cut = [f"{share:.0%} of those of {name}" for name, share in kept.items() if share < 0.95]
    if cut and lead.regions == first.regions:
        record.warn(f"only boundaries in the regions that all the sets cover are judged: {listing(cut)}.")
    return found


def open_evidence_map(
    calls: CallSet, source: Any, needed: bool, options: MapOptions, record: Record
) -> ContactMap | None:
    """The map that was given or, if one is `needed`, the calls' own."""
    if source is None and not needed:
        refuse("without a map", **{name: options.get(name) for name in _MAP_ONLY})
        return None
    if calls.is_result and calls.kind == "call":
        return result_maps(calls, [0], source, options, record)[0]
    if source is None:
        raise InputError(f"--downsample needs the one map that {calls.name} belongs to; give it with --map.")
    return maps_for(calls, [source], options, record)[0]


def narrowed(calls: CallSet, contact_map: ContactMap | None, options: MapOptions) -> CallSet:
    """The calls on the bins of the map or of `resolution`, in the regions that `region` and `view` ask for."""
    asked, view, resolution = as_list(options.get("region")), options.get("view"), options.get("resolution")
    if contact_map is not None:
        calls = replace(calls, resolution=contact_map.resolution)
    elif resolution is not None:
        calls = replace(calls, resolution=size_option("resolution", resolution))
    sizes = calls.chromsizes or dict.fromkeys(calls.chroms, MAX_POSITION)
    wanted = [parse_region(text, sizes, calls.name) for text in asked]
    if view is not None:
        wanted += [Region(*row) for row in read_intervals(view)[["chrom", "start", "end"]].to_numpy().tolist()]
    elif not wanted:
        return calls
    regions = intersection(calls.regions or [Region(chrom, 0, size) for chrom, size in sizes.items()], wanted)
    for one, other in pairwise(sorted(regions)):
        if one.chrom == other.chrom and other.start < one.end:
            raise InputError(f"the regions {one} and {other} overlap, so calls would count twice; join them.")
    if (calls := calls.inside(regions)).boundaries.empty:
        raise InputError(f"{calls.name} has no boundary in the regions asked for; choose others.")
    return calls


def on_map(calls: CallSet, contact_map: ContactMap, record: Record) -> list[Region]:
    """The regions with domains that the map has, on its grid, and spelled as the calls spell them."""
    spelling = match_chroms(contact_map.chromsizes, calls, str(contact_map))
    sizes = {ours: contact_map.chromsizes[theirs] for theirs, ours in spelling.items()}
    if contact_map.sizes_known:
        check_lengths(sizes, calls, str(contact_map))
    called = list(calls.need_domains().chrom.unique())
    if absent := [chrom for chrom in called if chrom not in sizes]:
        record.warn(f"{contact_map} lacks {', '.join(absent)}, so the domains there are not held against the map.")
    whole = [Region(chrom, 0, size) for chrom, size in sizes.items() if chrom in called]
    if not (shared := intersection(whole, calls.regions) if calls.regions else whole):
        raise InputError(f"{contact_map} covers none of the domains of {calls.name}; give their map with --map.")
    return [region._replace(start=region.start - region.start % contact_map.resolution) for region in shared]


FRACTIONS = (0.5, 0.2, 0.1, 0.01)
REPEATS = 10


def plan_thinning(fractions: Sequence[float] | None, repeats: int | None) -> dict[float, int]:
    """The number of copies for each fraction. The whole map comes first, as the point of departure."""
    fractions, repeats = FRACTIONS if fractions is None else fractions, REPEATS if repeats is None else repeats
    if not len(fractions) or not all(0 < fraction < 1 for fraction in fractions):
        raise InputError("--fractions are shares of the reads, above 0 and below 1, such as 0.5 0.1.")
    if repeats < 1:
        raise InputError(f"--repeats must be at least 1, not {repeats}.")
    return {1.0: 1} | dict.fromkeys(sorted(map(float, fractions), reverse=True), repeats)


def caller_of(calls: CallSet, model: str | Path | None, seed: int, record: Record) -> Caller:
    """The method that made the calls, with its options; the default one if that is not known."""
    if not calls.is_result or calls.kind != "call":
        log.info("The thinned maps are called with the default method, and compared with %s.", calls.name)
        record.parameters["method"] = "tadloom"
        return make_caller("tadloom", model=model, seed=seed)
    method = record.parameters["method"] = calls.parameters["method"]
    known = {field.name for field in fields(cast(Any, make_caller(method)))}
    recorded: Any = {name: value for name, value in calls.parameters.items() if name in known}
    caller, stored = make_caller(method, **recorded | {"model": model}), calls.run.get("model") or {}
    if caller.describe()["model"]["sha256"] == stored.get("sha256"):
        return caller
    if model is not None or not str(stored.get("name")).startswith("tadloom"):  # As every shipped one has been.
        raise InputError(f"{calls.name} was called with another model; give that one with --model, or call again.")
    record.parameters["called_again"] = True
    log.info("%s is of an earlier release, so the thinned maps are held against the whole map called anew.", calls.name)
    return caller


def plan_of(calls: CallSet, caller: Caller) -> Plan:
    """With the sizes, or the flat set, to which the calls were narrowed. Only a flat set depends on their kinds."""
    recorded = calls.parameters
    choice = DomainChoice(recorded.get("min_size"), recorded.get("max_size"), recorded.get("flat", False))
    if not choice.flat:
        return Plan(caller, choice)
    return Plan(caller, choice, loops=recorded.get("loops", False), coarse=recorded.get("compartment_resolution"))


def call_copies(
    contact_map: ContactMap,
    regions: Sequence[Region],
    plan: Plan,
    copies: Mapping[float, int],
    seed: int,
    runner: Runner,
) -> Tables:
    """The domains and boundaries of all thinned copies, with their `fraction` and the number of the `copy`."""
    read, sizes = regions, contact_map.chromsizes
    if isinstance(plan.caller, TadloomCaller):
        sizes = {ours: sizes[own] for ours, own in spellings_in([each.chrom for each in regions], sizes).items()}
        read = with_surroundings(sorted(regions), sizes, contact_map.resolution)
    tasks = {
        f"{each} at {share:g} of the reads": (each, contact_map.on(each.chrom), plan, share, repeats, seed)
        for each in read
        for share, repeats in copies.items()
    }
    tables = runner.join(_call_thinned, tasks, "Calling thinned maps").tables
    return {name: inside(table, regions) for name, table in tables.items()}


def _call_thinned(
    region: Region, contact_map: ContactMap, plan: Plan, fraction: float, repeats: int, seed: int
) -> Outcome:
    """The calls of each thinned copy. A copy depends only on its seed, region, fraction and number."""
    band, whole = read_bands(contact_map, region, plan.width(contact_map.resolution), plan.coarse)
    if not band.is_raw:
        raise InputError(f"{contact_map} holds balanced values, and --downsample thins reads; give raw counts.")
    copies = []
    for repeat in range(1, repeats + 1):
        rng = np.random.default_rng([seed, zlib.crc32(f"{region} {fraction}".encode()), repeat])
        called = call_band(band.thinned(fraction, rng), whole and whole.thinned(fraction, rng), contact_map.name, plan)
        tables = Outcome.joined([called]).tables
        kept = {"domains": tables["domains"][SPAN], "boundaries": tables["boundaries"][EDGE]}
        copies.append(Outcome({name: table.assign(fraction=fraction, copy=repeat) for name, table in kept.items()}))
    return Outcome.joined(copies)


def score_copies(
    copies: Tables, repeats: Mapping[float, int], full: CallSet, peaks: Sequence[Intervals]
) -> pd.DataFrame:
    """A row for each thinned copy and file of peaks: its counts, its agreement within one bin, and its support."""
    rows: list[dict[str, object]] = []
    for fraction, number in repeats.items():
        for repeat in range(1, number + 1):
            own = {
                name: table[(table.fraction == fraction) & (table["copy"] == repeat)] for name, table in copies.items()
            }
            calls = replace(full, domains=own["domains"], boundaries=own["boundaries"].drop_duplicates())
            row = {"fraction": fraction, "repeat": repeat, "domains": len(calls.domains)}
            row |= {"boundaries": len(calls.boundaries), **agreement(calls, full, [full.resolution], True)[0]}
            support = [{"peaks": each.name, **peak_support(calls, each)} for each in peaks]
            rows += [{**row, **each} for each in support or [{}]]
    return pd.DataFrame(rows)


FLANK = 500_000


def read_peaks(sources: Inputs | None, calls: CallSet, record: Record) -> list[Intervals]:
    return [
        Intervals.of(read_matching(source, calls, name, record), name, "count")
        for name, source in record.named(sources, "peaks").items()
    ]


def peaks_table(calls: CallSet, peaks: Sequence[Intervals]) -> pd.DataFrame:
    rows = [{"peaks": each.name, **peak_support(calls, each)} for each in peaks]
    everything = make_groups(calls)[0]
    profiles = profile(calls, [everything], peaks, max(FLANK, 3 * calls.resolution))
    return pd.DataFrame(rows).assign(fold_change=profiles["fold_changes"].fold_change)


def agreement_table(calls: CallSet, other: CallSet, record: Record) -> pd.DataFrame:
    """Exact agreement, and that within one bin, where both sets are known to have been called."""
    match_chroms(other.chroms, calls, other.name)
    with_domains = not (calls.domains.empty or other.domains.empty)
    ours = [*calls.chroms, *(region.chrom for region in calls.regions)]
    theirs = [*other.chroms, *other.chromsizes]
    other = other.respelled({chrom: chrom for chrom in theirs} | pair_chroms(theirs, ours))
    if calls.regions or other.regions:
        regions = intersection(calls.covered, other.regions) if other.regions else calls.covered
        calls, other = calls.inside(regions), other.inside(regions)
    if calls.boundaries.empty or other.boundaries.empty:
        raise InputError(f"{calls.name} and {other.name} cover different regions, so they cannot be compared.")
    if lone := sorted(calls.boundaries_on.keys() ^ other.boundaries_on.keys()):
        record.warn(
            f"only one of {calls.name} and {other.name} has calls on {', '.join(lone)}, and they count as "
            "unmatched; choose chromosomes with --region to leave them out."
        )
    one_bin = max(calls.resolution, other.resolution if other.is_result else 0)
    return pd.DataFrame([{"against": other.name, **row} for row in agreement(calls, other, [0, one_bin], with_domains)])


def convergence_table(calls: CallSet, sites: pd.DataFrame, name: str, seed: int) -> pd.DataFrame:
    check_strands(table := convergence_tests(calls, sites, default_reach(calls.resolution), seed=seed))
    table.insert(0, "motifs", name)
    return table


def map_tables(
    calls: CallSet,
    contact_map: ContactMap,
    plan: Mapping[float, int],
    model: str | Path | None,
    peaks: Sequence[Intervals],
    options: MapOptions,
    record: Record,
) -> Tables:
    """`fit` and, if there is a `plan` of thinned copies, `downsampling`."""
    if not any(entry["role"] == "map" and entry["name"] == contact_map.name for entry in record.inputs):
        record.uses(contact_map.path, contact_map.name, "map")
    runner, regions, seed = runner_of(options), on_map(calls, contact_map, record), options.get("seed") or 0
    tables = {"fit": fit_table(contact_map, regions, calls, runner)}
    if plan:
        calling = plan_of(calls, caller_of(calls, model, seed, record))
        thinned = call_copies(contact_map, regions, calling, plan, seed, runner)
        whole = calls.inside(regions)
        if record.parameters.get("called_again"):
            whole = replace(whole, **{name: table[table.fraction == 1] for name, table in thinned.items()})
        tables["downsampling"] = score_copies(thinned, plan, whole, peaks)
        record.parameters |= {"fractions": list(plan)[1:], "repeats": max(plan.values())}
    return tables


_FIGURES = {"peaks": peaks_figure, "fit": fit_figure, "downsampling": downsampling_figure}
_FIGURES_OF_SEVERAL = {"summary": summary_figure, "fit": fits_figure, "downsampling": robustness_figure}


def evaluate(
    result: Sources,
    *,
    peaks: Inputs | None = None,
    against: Source | None = None,
    intervals: Literal["domains", "boundaries"] | None = None,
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
        result: A result of `call` or `consensus`, its folder, or any BED file or table of domains. Several are judged
            side by side. In Python a dictionary names them.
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
    plan = plan_thinning(fractions, repeats) if downsample else {}
    record, seed = Record(reading=options), options.get("seed") or 0
    has_file = against is not None or not all(is_result(source) for source in sources.values())
    given = {
        name: one_set(record.calls(source, None if has_file and is_result(source) else intervals, as_called=True))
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

    sites, measured = read_peaks(peaks, lead, record), {}
    other = (
        None
        if against is None
        else one_set(record.calls(against, intervals, like=lead, role="against", as_called=True))
    )
    if contact_map is None and not any(each and each.placed for each in (*given.values(), other)):
        refuse("without a map, or calls in bin numbers", chrom=options.get("chrom"), first_bin=options.get("first_bin"))
    stranded = {name: read_sites(each, lead, name, record) for name, each in record.named(motifs, "motifs").items()}
    for name, calls in sets.items():
        tables = measured[name] = {"peaks": peaks_table(calls, sites)} if sites else {}
        if other is not None:
            tables["agreement"] = agreement_table(calls, other, record)
        for label, motif_sites in stranded.items():
            tables["convergence"] = convergence_table(calls, motif_sites, label, seed)
        if contact_map is None:
            continue
        # Without --map, each result is thinned on the map that it was called on.
        own = (map is None and open_evidence_map(given[name], None, True, options, record)) or contact_map
        tables |= map_tables(calls, own, plan, model, sites, options, record)
    tables = side_by_side(sets, measured)
    for sentence in findings(tables):
        log.info("%s", sentence)
    figures = _FIGURES if len(sets) == 1 else _FIGURES_OF_SEVERAL
    for name in [name for name in figures if name in tables]:
        record.attachments |= figure_files(name, figures[name], tables[name])
    return record.result("evaluate", tables, regions=[str(region) for region in lead.regions] or None, seed=seed)
