"""The default method's options, and the stages of its analyses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tadloom.calling.compartments import Checkerboard, bin_size
from tadloom.calling.loops import note_no_loops, why_no_loops
from tadloom.calling.methods import make_caller
from tadloom.comparing.design import Design
from tadloom.comparing.findings import is_changed
from tadloom.comparing.formula import Terms, variables_of, with_formula
from tadloom.comparing.given import account_for_all, edges_within, read_given
from tadloom.comparing.series import warn_if_empty, warn_if_shallow
from tadloom.comparing.sets import NEAR_BINS, read_sets, set_table
from tadloom.comparing.tables import ranked, summary_table
from tadloom.comparing.tadloom.axis import Arrays, Axis
from tadloom.comparing.tadloom.compartments import Eigenvectors, note_libraries_without, with_switches
from tadloom.comparing.tadloom.consensus import consensus_of
from tadloom.comparing.tadloom.decisions import Decisions, spans_of
from tadloom.comparing.tadloom.features import Features, choose_features
from tadloom.comparing.tadloom.libraries import Libraries
from tadloom.comparing.tadloom.loops import SharedLoops
from tadloom.comparing.tadloom.measuring import Reading, measure
from tadloom.comparing.tadloom.model import Model, Strata
from tadloom.comparing.tadloom.regression import variance_components
from tadloom.comparing.tadloom.survey import Survey
from tadloom.domains import Caller
from tadloom.genome import Region
from tadloom.io.text import listing
from tadloom.parallel import Tables
from tadloom.runs.arguments import as_list, by_name, refuse, size_option
from tadloom.runs.study import Study
from tadloom.signal.strength import Measured, default_window


@dataclass(frozen=True)
class Tadloom:
    fdr: float = 0.05
    min_change: float = 0.2
    window: int | None = None
    """None follows the resolution."""
    shift: int = 5
    design: str | None = None
    contrast: str | Sequence[str] | None = None
    sets: Any = None
    set_distance: int | str | None = None
    loops: bool = True
    compartments: bool = True
    score_cuts: ClassVar[tuple[float, float]] = (0.25, 0.75)
    strength_label: ClassVar[str] = "Strength (log₂)"

    def __post_init__(self) -> None:
        if self.sets is not None:
            object.__setattr__(self, "sets", by_name(self.sets, "set"))
        else:
            refuse("without --sets", set_distance=self.set_distance)
        self._set_distance(1)

    def settings(self, analysis: str, resolution: int) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("fdr", "min_change", "shift", "design", "loops", "compartments")
        } | {
            "window": self._window(resolution),
            "contrast": as_list(self.contrast) or None,
            "sets": list(self.sets or ()) or None,
            "set_distance": None if self.sets is None else self._set_distance(resolution),
        }

    def columns(self, analysis: str) -> list[str]:
        if analysis == "consensus":
            return ["individual", "condition"]
        terms = ["condition", "batch"] if self.design is None else variables_of(self.design)
        return ["individual", *terms, *(["condition", "time"] if analysis == "timecourse" else [])]

    def compare(self, study: Study, design: Design, domains: Sequence[Any]) -> Tables:
        design, terms = with_formula(design, self.design, as_list(self.contrast))
        Strata.of(terms, design.individuals).check(design)
        sets = read_sets(self.sets or {}, study)
        given = read_given(domains, design, study) if domains else None

        caller, survey, reading = self._surveyed(study)
        features, regions = _features(study, design, caller, reading, given)
        libraries = Libraries(study, design, survey, features.strengths, terms)
        libraries.refuse_misfits()
        libraries.warn()
        if not libraries.kept.all():  # Those that are left out must not shape their condition's calls either.
            design = replace(design, members=design.members & libraries.kept)
            features, regions = _features(study, design, caller, reading, given)
        warn_if_shallow(study, design, survey.table["depth"].to_numpy())

        strengths = self._model(design, terms, libraries).fit(features.strengths)
        model, loops = strengths.model, SharedLoops.of(features.axis, regions)
        of_loops, has_loop = loops.compared(model)
        of_compartments, boards = _compartments(study, features, regions, reading, model)
        decisions = Decisions(features, strengths, self.shift, boards)
        own = decisions.domains()
        boundaries = decisions.boundaries(np.max([features.axis.levels(spans_of(e), features.edges) for e in own], 0))
        kinds = [
            boards[place].kinds(
                spans, decisions.strengths.levels[0][:, place], loops.corners(has_loop[:, place], spans)
            )
            for place, spans in enumerate(map(spans_of, own))
        ]

        tables = decisions.tables(boundaries)
        tables |= decisions.domain_tables(own, kinds if self.loops or self.compartments else None)
        tables |= of_loops if self.loops else {}
        tables = study.without_surroundings(tables)
        tables["changes"] = changes = ranked(
            account_for_all(tables["changes"], given, design, study.resolution), self.fdr
        )
        overall = [model.overall(*each.pair) for each in design.contrasts]
        tables["summary"] = summary_table(changes, design.pairs, overall)
        tables |= of_compartments | libraries.tables(decisions.strengths.weights)
        tables |= with_switches(tables, study.resolution)
        _note(study, decisions, tables, libraries.doubt)
        if model.withheld:
            return tables
        if sets:
            tables["sets"] = set_table(changes, sets, self._set_distance(study.resolution), study)
        people = None if design.individuals is None else design.individuals[model.kept]
        return tables | _variance(boundaries, model.scaled(features.strengths), people, model.terms.matrix)

    def timecourse(self, study: Study, design: Design) -> Tables:
        return self.compare(study, design, [])

    def consensus(self, study: Study, design: Design, union: bool) -> Tables:
        caller, survey, reading = self._surveyed(study)
        tables, strengths = consensus_of(study, design, caller, reading, union)
        libraries = Libraries(study, design, survey, strengths)
        libraries.refuse_misfits()
        libraries.warn()
        warn_if_shallow(study, design, survey.table["depth"].to_numpy())
        warn_if_empty(study, study.without_surroundings(tables)["boundaries"])
        people, no_terms = None if survey.untestable else design.individuals, np.ones((len(design.names), 1))
        tables = {name: table for name, table in tables.items() if name != "loops" or self.loops}
        tables |= with_switches(tables, study.resolution)
        return tables | libraries.tables() | _variance(tables["boundaries"], strengths, people, no_terms)

    def libraries(self, study: Study, design: Design) -> Tables:
        """The tables `libraries` and `decay` as a comparison would give them, with nothing refused."""
        caller, survey, reading = replace(self, loops=False, compartments=False)._surveyed(study)
        if 1 < len(design.conditions) < len(design.names):
            design, terms = with_formula(design, None, [])
            libraries = Libraries(study, design, survey, _features(study, design, caller, reading)[0].strengths, terms)
            weights = self._model(design, terms, libraries).fit(libraries.strengths).weights
        else:  # Without replicates there is nothing to weigh, and one call of the sum of all maps is enough.
            pooled = replace(design, members=np.ones((1, len(design.names)), dtype=bool), contrasts=[])
            libraries = Libraries(study, design, survey, _features(study, pooled, caller, reading)[0].strengths)
            weights = np.ones(len(design.names))
        libraries.warn()
        return libraries.tables(weights)

    def _surveyed(self, study: Study) -> tuple[Caller, Survey, Reading]:
        caller = make_caller("tadloom")
        study.add_surroundings()
        study.record.facts["model"] = caller.describe()["model"]
        survey = Survey.of(study, width := caller.band_width(study.resolution))
        units = dict(zip((each.name for each in study.maps), survey.table["unit"], strict=True))
        without_loops = survey.untestable or why_no_loops(study.resolution, survey.table["depth"].sum())
        if self.loops and without_loops:
            note_no_loops(without_loops, study.record)
        loops = self.loops and not without_loops
        coarse = bin_size(study.chromsizes, study.resolution) if self.compartments and not survey.untestable else None
        return caller, survey, Reading(width, self._window(study.resolution), survey.diagonals, units, loops, coarse)

    def _model(self, design: Design, terms: Terms, libraries: Libraries) -> Model:
        kept, survey = libraries.kept, libraries.survey
        return Model(
            design,
            terms.of_maps(kept),
            libraries.strata(kept),
            kept,
            libraries.scales,
            survey.random_share,
            self.fdr,
            self.min_change,
            trusted=not libraries.doubt,
            withheld=survey.untestable,
        )

    def _window(self, resolution: int) -> int:
        return self.window or default_window(resolution)

    def _set_distance(self, resolution: int) -> int:
        if self.set_distance is None:
            return int(NEAR_BINS * resolution)
        return size_option("set_distance", self.set_distance)


def _features(
    study: Study, design: Design, caller: Caller, reading: Reading, given: pd.DataFrame | None = None
) -> tuple[Features, list[Arrays]]:
    """Also returns all that was measured in each region."""

    def lists(region: Region) -> list[np.ndarray]:
        if given is None:
            return []
        edges, names = (
            edges_within(given, region, study.resolution),
            design.conditions[: None if given.own.any() else 1],
        )
        return [edges.loc[edges.condition == name, ["start", "end"]].to_numpy() for name in names]

    choose = partial(choose_features, caller, reading, design.contrasts)
    regions = measure(study, reading, design.members, {each: partial(choose, lists(each)) for each in study.regions})
    return Features.of(Axis(study.regions, study.resolution), regions), regions


def _compartments(
    study: Study, features: Features, regions: list[Arrays], reading: Reading, model: Model
) -> tuple[Tables, list[Checkerboard]]:
    """Their tables, if they are wanted, and what each condition's say of its boundaries."""
    tables, by_bin = Tables(), np.full(features.mapped.shape, np.nan)
    if reading.coarse:
        note_libraries_without(study, regions)
        tables, means = (eigenvectors := Eigenvectors.of(features.axis, regions, reading.coarse)).compared(model)
        by_bin = eigenvectors.along_axis(means)
    flanks = features.edges, features.limits, reading.window
    return tables, [Checkerboard.of(each, study.resolution, *flanks) for each in by_bin.T]


def _variance(boundaries: pd.DataFrame, strengths: Measured, people: np.ndarray | None, matrix: np.ndarray) -> Tables:
    found = None if people is None else variance_components(strengths, people, matrix)
    return {} if found is None else {"variance": boundaries[["chrom", "start", "end", "position"]].join(found)}


def _note(study: Study, decisions: Decisions, tables: Tables, doubt: str | None) -> None:
    """Record the facts of the run, and warn of changes that may not be folding."""
    design, (noise, *further), changes = decisions.design, decisions.strengths.noise(), tables["changes"]
    members = (list(compress(design.names, row)) for row in design.members)
    study.record.facts |= {
        "conditions": design.conditions,
        "members": dict(zip(design.conditions, members, strict=True)),
        "labels_in_doubt": doubt,
        "noise": noise,
    } | ({"further_noise": further[0]} if further else {})
    warn_if_empty(study, tables["boundaries"])
    if withheld := decisions.strengths.model.withheld:
        study.record.warn(f"Nothing is tested, as {withheld}.")
        tables["stretches"] = tables["stretches"].head(0)
    if len(stretches := tables["stretches"]):
        longest = stretches.iloc[(stretches.start - stretches.end).argsort(kind="stable")]
        named = [f"{Region(r.chrom, r.start, r.end)} is {r.change} in {r.condition}" for r in longest.itertuples()]
        study.record.warn(f"By its coverage, {listing(named, 3)}; see the table `stretches`.")
    if count := (changes.caution.notna() & is_changed(changes) & changes.pvalue.notna()).sum():
        study.record.warn(
            f"{count:,} of the changes may be a rearrangement or a step in copy number rather than a change of "
            "folding; see the column `caution`."
        )
