"""`tadloom.call`: nested domains, loops and compartments on one map."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from tadloom.band import Band
from tadloom.calling.cells import map_or_cells, with_cells
from tadloom.calling.compartments import (
    Activity,
    Checkerboard,
    bin_size,
    compartments_at,
    eigenvector_columns,
    find_eigenvector,
    name_compartments,
    note_lacking,
    on_own_bins,
    read_bands,
)
from tadloom.calling.loops import Loops, domains_at, find_loops, loop_columns, note_no_loops, why_no_loops
from tadloom.calling.methods import has_option, make_caller
from tadloom.domains import COMPARTMENT, LOOP, PLAIN, Caller, DomainChoice, call_columns, with_qvalues, without_tests
from tadloom.genome import Region, format_size
from tadloom.io.maps.agreement import name_of
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.tables import TableSource
from tadloom.parallel import Columns, Outcome, Tables
from tadloom.results.result import Result
from tadloom.runs.arguments import refuse
from tadloom.runs.study import MapOptions, Study, check_options, with_resolution
from tadloom.signal.background import FIRST_DIAGONAL, Background, cut_distance, fit_background
from tadloom.signal.breaks import BREAKPOINT, broken_diagonal
from tadloom.signal.insulation import DEFAULT_WINDOW, balancing_width, directionality, insulation, window_in_bins
from tadloom.signal.noise import COARSE, ENOUGH, Depth, Flaw, depth_of, flaws_of, shallow_warning
from tadloom.signal.strength import Library, contacts, default_window, is_present, own_strengths

log = logging.getLogger(__name__)


def call(
    map: Any = None,
    *,
    samples: Any = None,
    method: Literal["tadloom", "binder"] = "tadloom",
    min_score: float | None = None,
    model: str | Path | None = None,
    normalization: Literal["scn", "ice", "kr", "sqrtvc"] | None = None,
    window: int | str | None = None,
    thresholds: Sequence[float] | None = None,
    min_size: int | str | None = None,
    max_size: int | str | None = None,
    flat: bool = False,
    loops: bool | None = None,
    compartments: bool | None = None,
    genes: TableSource | None = None,
    phasing_track: TableSource | None = None,
    **options: Unpack[MapOptions],
) -> Result:
    """Call nested domains and their boundaries, loops, and compartments.

    Unless a resolution is given, a file with several is read at the finest that its depth supports, from 10 kb.

    Args:
        map: A contact map. In Python also a cooler or hictkpy object, an array, a sparse matrix or a DataFrame.
        samples: In place of `map`, a sheet of single cells: sample and path.
        method: The calling method.
        min_score: The lowest boundary score (tadloom; 0.5). Higher gives fewer, surer calls.
        model: A file from `train`, in place of the shipped model.
        normalization: How the map is normalised (binder; scn).
        window: The window of the insulation score (tadloom; 10 bins), or that of the votes (binder; 2 Mb).
        thresholds: The score or percentile needed at 0, 1, 2, 3-8 and more votes (binder; 0.77, 85, 80, 30, 0).
        min_size: Leave out smaller domains, such as 100kb.
        max_size: Leave out larger domains. A size beyond about 3.6 Mb also makes the search go that far.
        flat: Keep one set of domains that do not overlap, without those that are compartments.
        loops: Whether to find loops (tadloom; yes).
        compartments: Whether to find compartments (tadloom; yes).
        genes: A BED, GTF or GFF file of genes, whose density tells the A compartment from B.
        phasing_track: For the same, a bigWig, bedGraph or BED file of what is higher in A, such as GC or H3K27ac.
        options: How to read the maps and where to run; see "Options for reading maps" in the reference.

    Returns:
        `domains`, `boundaries`, `gaps` and `scores`; by default also `loops` and `compartments`.

    Example:
        calls = tadloom.call("sample.mcool", resolution="25kb")
        outermost = calls.domains.query("level == 1")
    """
    check_options(options)
    choice = DomainChoice.of(min_size, max_size, flat)
    own = {"min_score": min_score, "model": model, "normalization": normalization, "thresholds": thresholds}
    votes_window, insulation_window = (window, None) if has_option(method, "window") else (None, window)
    caller = make_caller(method, seed=options.get("seed") or 0, window=votes_window, **own)

    if method != "tadloom":
        refuse(f"with --method {method}", loops=loops or None, compartments=compartments or None)
    loops, compartments = (method == "tadloom" and each is not False for each in (loops, compartments))
    if not compartments:
        refuse("without compartments", genes=genes, phasing_track=phasing_track)

    source = map_or_cells(map, samples, options)
    study = Study.open([source], with_resolution(source, options))
    if method == "tadloom":
        study.add_surroundings()
    activity = Activity.read(genes, phasing_track, study.record)
    coarse = bin_size(study.maps[0].chromsizes, study.resolution) if compartments else None
    plan = Plan(caller, choice, window_in_bins(insulation_window, study.resolution), loops, coarse)
    tables = study.over_regions(call_region, study.maps[0], plan, doing="Calling").tables
    testable = _check_quality(study, quality := tables.pop("quality"))
    tables = with_qvalues(tables, caller.band_width(study.resolution)) if testable else without_tests(tables)
    if loops:
        tables = _with_sound_loops(study, tables, testable)
    if compartments:
        tables = _with_switches(study, tables, quality["without_compartments"], activity)
    _announce(study, study.without_surroundings(tables), choice, testable)
    tables = study.without_surroundings(with_cells(study, caller, choice, tables))

    parameters = caller.describe() | choice.describe() | {"insulation_window": plan.window * study.resolution}
    parameters |= {"loops": loops, "compartment_resolution": coarse} if method == "tadloom" else {}
    study.record.facts["model"] = parameters.pop("model")
    parameters.pop("seed", None)
    return study.result("call", tables, method=method, **parameters)


@dataclass(frozen=True)
class Plan:
    """What is done on each region."""

    caller: Caller
    choice: DomainChoice
    window: int = DEFAULT_WINDOW
    """That of insulation and directionality, in bins."""
    loops: bool = False
    coarse: int | None = None
    """The bin size of the compartments, if they are wanted."""

    def width(self, resolution: int) -> int:
        """The diagonals on which the calls depend. Only insulation and directionality use any further ones."""
        return max(self.caller.band_width(resolution), self.choice.band_width(resolution))


def call_region(region: Region, contact_map: ContactMap, plan: Plan) -> Outcome:
    """The tables of a call, and one row of `quality`."""
    n_bins = -(-(region.end - region.start) // contact_map.resolution)
    width = max(plan.width(contact_map.resolution), balancing_width(n_bins, plan.window))
    return call_band(*read_bands(contact_map, region, width, plan.coarse), contact_map.name, plan)


def call_band(wide: Band, whole: Band | None, name: str, plan: Plan) -> Outcome:
    """The stages on one region of the named map: background, domains, strengths, loops, compartments, and tables."""
    band, window = wide.narrowed(plan.width(wide.resolution)), default_window(wide.resolution)
    background = fit_background(band)
    found = plan.caller(band, background)

    library = Library.fitted(background, window).restricted(background.measurable, background.has_clean_first_diagonal)
    strength, variance = own_strengths(library, found.boundaries, window)
    insulating = found.boundaries[is_present(strength, np.sqrt(variance))]
    quality = _quality(background)

    has_loops = plan.loops and not why_no_loops(band.resolution, quality["contacts"][0] / max(quality["bins"][0], 1))
    loops = find_loops(background, library.unit, found) if has_loops else Loops.none()
    eigenvector = find_eigenvector(whole, library.unit)
    board = Checkerboard.of(
        on_own_bins(eigenvector.value, band, whole), band.resolution, found.boundaries, insulating, window
    )

    def kinds(spans: np.ndarray) -> np.ndarray:
        return board.kinds(spans, strength, domains_at(loops.anchors, spans, band.resolution))

    # A loop anchor may score high and not insulate; it is then a boundary only if it ends a domain.
    standing = np.intersect1d(found.sure_edges, np.concatenate([found.starts, found.ends, insulating]))
    calls = plan.choice(
        band, replace(found, sure_edges=standing), kinds(np.c_[found.starts, found.ends]) == COMPARTMENT
    )

    on_wide = replace(background, band=wide)
    curves = {"insulation": insulation(on_wide, plan.window), "directionality": directionality(on_wide, plan.window)}
    tables = call_columns(band, replace(calls, edge_columns=calls.edge_columns | curves))
    kept, spans = (
        np.searchsorted(found.boundaries, calls.boundaries),
        np.unique(np.c_[calls.starts, calls.ends], axis=0),
    )
    tables["boundaries"] |= {"strength": strength[kept], "standard_error": np.sqrt(variance[kept])}
    broken = broken_diagonal(background, library.unit, calls.boundaries)
    tables["boundaries"]["caution"] = np.array([None, BREAKPOINT])[broken.astype(int)]
    tables["domains"] |= {"strength": contacts(library, *spans.T).value}
    if plan.loops or plan.coarse:
        tables["domains"]["kind"] = kinds(spans)
    if plan.loops:
        tables["loops"] = loop_columns(band, loops, spans)
    if plan.coarse:
        tables["compartments"] = eigenvector_columns(band.region, plan.coarse, eigenvector.value)
    quality["without_compartments"] = np.array([eigenvector.lacking], dtype=object)
    return Outcome(columns=tables | {"quality": quality}, masked=band.masked(name))


def _quality(background: Background) -> Columns:
    """One row: the region's depth, its flaws, and the distances between which it has contacts."""
    flaws = flaws_of(background)
    row = depth_of(background.band, background)._asdict() | {flaw.name: flaw in flaws for flaw in Flaw}
    row |= {"nearest": background.nearest, "cut": cut_distance(background.band)}
    return {name: np.array([value]) for name, value in row.items()}


WITHHELD = "The calls are not tested: p-values and q-values are left empty."


def _check_quality(study: Study, quality: pd.DataFrame) -> bool:
    """Record the depth, and warn of what `quality`, a row for each region, shows. Returns whether tests are valid."""
    depth = study.record.facts["depth"] = Depth(*quality[list(Depth._fields)].sum()).per_bin

    def mostly(holds: pd.Series) -> bool:
        return bool(quality["bins"][holds].sum() > quality["bins"].sum() / 2)

    causes = [f"The map {flaw.value}." for flaw in Flaw if mostly(quality[flaw.name])]
    if depth < ENOUGH and not causes:
        study.record.warn(shallow_warning("The map", depth, study.resolution, study.regions))
    if study.resolution >= COARSE:
        causes.append(
            f"Bins of {format_size(study.resolution)} are too coarse: a domain has at least three, which is larger "
            f"than most TADs, so these calls follow compartments. Use a finer map, with bins of 100 kb or less."
        )
    if depth >= ENOUGH and mostly(filtered := quality["nearest"] > FIRST_DIAGONAL):
        distance = format_size(quality["nearest"][filtered].min() * study.resolution)
        study.record.warn(f"The map lacks its contacts under {distance}, so small domains cannot be called.")
    if mostly(quality["cut"] > 0):
        distance = format_size(quality["cut"][quality["cut"] > 0].min())
        study.record.warn(f"The map's contacts are cut off near {distance}, so no longer domain can be called.")
    for cause in causes:
        study.record.warn(f"{cause} {WITHHELD}")
    return not causes


def _with_sound_loops(study: Study, tables: Tables, testable: bool) -> Tables:
    """Without any, and saying why, if the map as a whole cannot show them."""
    cause = why_no_loops(study.resolution, study.record.facts["depth"])
    if not (cause := cause or (None if testable else "the map's values cannot be tested")):
        return tables
    note_no_loops(cause, study.record)
    domains = tables["domains"].replace({"kind": {LOOP: PLAIN}})
    return tables | {"loops": tables["loops"].head(0), "domains": domains}


def _with_switches(study: Study, tables: Tables, causes: pd.Series, activity: Activity | None) -> Tables:
    """With A and B named, and the boundaries' `compartment_switch`. `causes` say why a region has no compartments."""
    names = (name_of(region, study.chromsizes) for region in study.regions)
    note_lacking({name: cause for name, cause in zip(names, causes, strict=True) if pd.notna(cause)}, study.record)
    tables = name_compartments(tables, study.calls(tables), activity, study.record)
    switches = compartments_at(tables["boundaries"], tables["compartments"], study.resolution)["compartment_switch"]
    return tables | {"boundaries": tables["boundaries"].assign(compartment_switch=switches)}


def _announce(study: Study, tables: Tables, choice: DomainChoice, testable: bool) -> None:
    resolution = format_size(study.resolution)
    if tables["domains"].empty and choice.describe():
        study.record.warn("No domain of the wanted size or kind was found.")
    elif tables["domains"].empty and testable and study.record.facts["depth"] >= ENOUGH:
        study.record.warn(f"No domain was found, although the map is deep enough at {resolution}.")
    if count := tables["boundaries"]["caution"].notna().sum():
        study.record.warn(
            f"At {count:,} of the boundaries the diagonal is broken, as at a rearrangement or a misassembly; "
            "see the column `caution`."
        )
    log.info("%s at %s%s.", *census(tables)[:1], resolution, "".join(f"; {each}" for each in census(tables)[1:]))


def census(tables: Tables) -> list[str]:
    """The numbers of TADs and boundaries in words, and then those of loops and of domains that are compartments."""
    blocks = int((tables["domains"].get("kind", pd.Series()) == COMPARTMENT).sum())
    words = [f"{len(tables['domains']) - blocks:,} domains and {len(tables['boundaries']):,} boundaries"]
    words += [f"{len(tables['loops']):,} loops"] if len(tables.get("loops", ())) else []
    return words + (
        [f"{blocks:,} more {'domain' if blocks == 1 else 'domains'} of the kind compartment"] if blocks else []
    )
