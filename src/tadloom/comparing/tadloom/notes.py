"""What a run of the default method records and warns of."""

from itertools import compress

import pandas as pd

from tadloom.comparing.change_types import CHANGES
from tadloom.comparing.design import Design
from tadloom.comparing.series import warn_if_empty
from tadloom.comparing.tadloom.testing import Tests
from tadloom.genome import Region
from tadloom.io.text import listing
from tadloom.parallel import Outcome
from tadloom.runs.study import Study
from tadloom.signal.noise import Flaw

_UNTESTABLE = {Flaw.LOGARITHMS: "a map looks like logarithms", Flaw.SMOOTHED: "a map looks smoothed or imputed"}
_REPLICATES = {
    "individuals": " Each individual counts once, with its libraries averaged.",
    "pairs": " The design is paired: each individual is compared with itself, with its libraries averaged.",
}


def note_design(study: Study, design: Design) -> None:
    members = (list(compress(design.names, row)) for row in design.members)
    study.record.facts |= {
        "conditions": design.conditions,
        "members": dict(zip(design.conditions, members, strict=True)),
    }
    sources = design.samples.assign(source=[each.path and (each.path, str(each.options)) for each in study.maps])
    if len(again := sources[sources.source.notna() & sources.duplicated(["condition", "source"])]):
        study.record.warn(
            f"{again.row.iloc[0]}: this map is already in its condition. A copy is no replicate, so the errors "
            "will be too small."
        )


def note_maps(study: Study, measured: Outcome) -> str | None:
    """Returns why the maps cannot be tested, if they cannot."""
    maps = measured.tables["maps"]
    found = set(maps["sample"][maps.normalised])
    study.record.facts["normalised"] = normalised = [each.name for each in study.maps if each.name in found]
    withheld = None
    for flaw in Flaw:
        shares = (maps.bins * maps[flaw.name]).groupby(maps["sample"]).sum() / maps.bins.groupby(maps["sample"]).sum()
        if names := shares.index[shares > 0.5].tolist():
            subject = f"{'The map' if len(names) == 1 else 'Each of the maps'} {listing(names)}"
            study.record.warn(f"{subject} {flaw.value}.{' Nothing is tested.' if flaw in _UNTESTABLE else ''}")
            withheld = withheld or _UNTESTABLE.get(flaw)
    if normalised and not withheld:
        study.record.warn(
            f"No raw counts in {listing(normalised, 12)}: the values are normalised, so counting noise is estimated "
            "from the scatter between neighbouring cells instead. Raw counts give a more exact test."
        )
    warn_if_empty(study, measured.tables["boundaries"])
    return withheld


def note_noise(study: Study, tests: Tests) -> None:
    """`noise` is that of the first contrast. Contrasts with other replicates have theirs in `further_noise`."""
    noises = [
        fit.noise | {"replicates": name, "description": fit.noise["description"] + _REPLICATES.get(name, "")}
        for name, fit in tests.fits.fits.items()
    ]
    study.record.facts |= {"noise": noises[0]} | ({"further_noise": noises[1]} if len(noises) > 1 else {})
    study.record.warn(
        *(noise["description"] for noise in noises if noise["model"] != "replicates" and not tests.withheld)
    )


def note_cautions(study: Study, changes: pd.DataFrame, stretches: pd.DataFrame) -> None:
    if len(stretches):
        longest = stretches.iloc[(stretches.start - stretches.end).argsort(kind="stable")]
        named = [f"{Region(r.chrom, r.start, r.end)} is {r.change} in {r.condition}" for r in longest.itertuples()]
        study.record.warn(f"By its coverage, {listing(named, 3)}; see the table `stretches`.")
    if count := (changes.caution.notna() & changes.change.isin(CHANGES)).sum():
        study.record.warn(
            f"{count:,} of the changes may be a rearrangement or a step in copy number rather than a change of "
            "folding; see the column `caution`."
        )
