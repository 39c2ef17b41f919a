"""The calling methods by name, and the work of one on a region."""

from dataclasses import fields, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from tadloom.band import Band
from tadloom.domains import Caller, DomainChoice, call_columns
from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.io.maps.contact_map import ContactMap
from tadloom.parallel import Columns, Outcome
from tadloom.signal.background import Background, cut_distance, fit_background, segments
from tadloom.signal.insulation import balancing_width, directionality, insulation
from tadloom.signal.noise import Flaw, depth_of, flaws_of
from tadloom.signal.strength import MIN_FLANK, Library, contacts, default_window, is_present, strengths

CALLERS = {"tadloom": "tadloom.calling.tadloom:TadloomCaller", "binder": "tadloom.calling.binder:BinderCaller"}
"""Each method's class. Only the chosen one is imported."""


def make_caller(method: str, *, seed: int = 0, **options: Any) -> Caller:
    """The method of that name, with its options, and with the seed if it has random steps."""
    return configured(_kind(method), method, seed=seed if has_option(method, "seed") else None, **options)


def has_option(method: str, option: str) -> bool:
    return hasattr(_kind(method), option)


def _kind(method: str) -> Any:
    if method not in CALLERS:
        raise InputError(f"there is no calling method {method!r}; choose {' or '.join(CALLERS)}.")
    return resolve_name(CALLERS[method])


def configured(kind: Any, method: str, **options: Any) -> Any:
    """A method's dataclass, made with the options that are not None. One that it lacks is refused."""
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - {field.name for field in fields(kind)}):
        flag = "--" + unknown[0].replace("_", "-")
        raise InputError(f"{flag} does not apply to --method {method}; leave it out, or choose the other method.")
    return kind(**given)


def call_region(region: Region, contact_map: ContactMap, caller: Caller, choice: DomainChoice, window: int) -> Outcome:
    """The tables of a call, and one row of `quality`. `window` is that of insulation and directionality, in bins."""
    n_bins = -(-(region.end - region.start) // contact_map.resolution)
    width = max(calling_width(caller, choice, contact_map.resolution), balancing_width(n_bins, window))
    return call_band(contact_map.band(region, width), contact_map.name, caller, choice, window)


def calling_width(caller: Caller, choice: DomainChoice, resolution: int) -> int:
    """The diagonals on which the calls depend. Only insulation and directionality use any further ones."""
    return max(caller.band_width(resolution), choice.band_width(resolution))


def call_band(wide: Band, name: str, caller: Caller, choice: DomainChoice, window: int) -> Outcome:
    """`call_region` on a band that is read already, from the map of that name."""
    band = wide.narrowed(calling_width(caller, choice, wide.resolution))
    found, background = caller(band), fit_background(band)
    library = Library.fitted(background, default_window(band.resolution))
    library = library.restricted(background.measurable, background.has_clean_first_diagonal)
    strength, error = _strengths(library, found.boundaries)
    # A loop anchor may score high and not insulate; it is then a boundary only if it ends a domain.
    standing = np.concatenate([found.starts, found.ends, found.boundaries[is_present(strength, error)]])
    calls = choice(band, replace(found, sure_edges=np.intersect1d(found.sure_edges, standing)))
    inside = contacts(library, calls.starts, calls.ends).value
    measured = replace(background, band=wide)
    scores = {"insulation": insulation(measured, window), "directionality": directionality(measured, window)}

    tables = call_columns(band, replace(calls, edge_columns=calls.edge_columns | scores))
    at = np.searchsorted(found.boundaries, calls.boundaries)
    tables["boundaries"] |= {"strength": strength[at], "standard_error": error[at]}
    tables["domains"] |= {"strength": inside[np.lexsort((calls.ends, calls.starts))]}
    return Outcome(columns=tables | {"quality": _quality(background)}, masked=band.masked(name))


def _strengths(library: Library, edges: np.ndarray) -> np.ndarray:
    """Strengths and their standard errors. As in a comparison, only a boundary that insulates ends a flank."""
    band = library.background.band
    stretches = np.ravel(segments(library.background.measurable, band.resolution)).astype(np.int64)
    place = np.searchsorted(stretches, edges - MIN_FLANK, side="right")
    inside = (place % 2 == 1) & (place == np.searchsorted(stretches, edges + MIN_FLANK))
    measured, limits = np.full((2, len(edges)), np.nan), edges[inside]
    for _ in range(2):
        value, variance = strengths(
            library, edges[inside], np.union1d(limits, stretches), default_window(band.resolution)
        )
        measured[:, inside] = value, np.sqrt(variance)
        limits, assumed = edges[is_present(*measured)], limits
        if len(limits) == len(assumed):  # All insulate, so the flanks stay as they are.
            break
    return measured


def _quality(background: Background) -> Columns:
    flaws = flaws_of(background)
    row = depth_of(background.band)._asdict() | {flaw.name: flaw in flaws for flaw in Flaw}
    return {name: np.array([value]) for name, value in (row | {"cut": cut_distance(background.band)}).items()}
