"""The default method's options, and its three analyses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tadloom.calling.methods import make_caller
from tadloom.comparing.design import Design
from tadloom.comparing.formula import variables_of, with_formula
from tadloom.comparing.given import account_for_all, edges_within, read_given
from tadloom.comparing.series import warn_if_shallow
from tadloom.comparing.sets import NEAR_BINS, read_sets, set_table
from tadloom.comparing.tables import summary_table
from tadloom.comparing.tadloom.consensus import consensus_of
from tadloom.comparing.tadloom.measuring import Measuring, measured_in
from tadloom.comparing.tadloom.notes import note_cautions, note_design, note_maps, note_noise
from tadloom.comparing.tadloom.planning import plan_comparison
from tadloom.comparing.tadloom.strata import Strata
from tadloom.comparing.tadloom.testing import Tests
from tadloom.comparing.tadloom.variance import variance_tables
from tadloom.domains import Caller
from tadloom.genome import Region
from tadloom.parallel import Outcome, Tables
from tadloom.runs.arguments import as_list, by_name, refuse, size_option
from tadloom.runs.study import Study
from tadloom.signal.strength import default_window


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
    score_cuts: ClassVar[tuple[float, float]] = (0.25, 0.75)
    strength_label: ClassVar[str] = "Strength (log₂)"

    def __post_init__(self) -> None:
        if self.sets is not None:
            object.__setattr__(self, "sets", by_name(self.sets, "set"))
        else:
            refuse("without --sets", set_distance=self.set_distance)
        self._set_distance(1)

    def settings(self, analysis: str, resolution: int) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("fdr", "min_change", "shift", "design")} | {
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
        return self._compared(study, design, domains)[1]

    def consensus(self, study: Study, design: Design, union: bool) -> Tables:
        warn_if_shallow(study, design)
        agreed = consensus_of(study, design, self._caller(study), self._window(study.resolution), union)
        withheld = note_maps(study, agreed)
        tables = {name: table for name, table in agreed.tables.items() if name != "maps"}
        strengths, no_terms = measured_in(agreed, "strengths"), np.ones((len(design.names), 1))
        individuals = None if withheld else design.individuals
        return tables | variance_tables(tables["boundaries"], strengths, individuals, no_terms)

    def timecourse(self, study: Study, design: Design) -> Tables:
        tests, tables = self._compared(study, design, [])
        return tables | {"boundaries": tests.with_patterns()}

    def _window(self, resolution: int) -> int:
        return self.window or default_window(resolution)

    def _set_distance(self, resolution: int) -> int:
        if self.set_distance is None:
            return int(NEAR_BINS * resolution)
        return size_option("set_distance", self.set_distance)

    def _caller(self, study: Study) -> Caller:
        caller = make_caller("tadloom")
        study.record.facts["model"] = caller.describe()["model"]
        return caller

    def _compared(self, study: Study, design: Design, domains: Sequence[Any]) -> tuple[Tests, Tables]:
        design, terms = with_formula(design, self.design, as_list(self.contrast))
        strata, sets = Strata.of(design, terms), read_sets(self.sets or {}, study)
        given = read_given(domains, design, study) if domains else None
        note_design(study, design)
        plans = self._measure(study, design, given)
        withheld = note_maps(study, plans)
        tests = Tests(plans, strata, study.resolution, self.fdr, self.min_change, self.shift, withheld)
        note_noise(study, tests)
        tables = tests.tables()
        tables["changes"] = changes = account_for_all(tables["changes"], given, design, study.resolution)
        tables["summary"] = summary_table(changes, design.pairs, tests.fits.library_errors())
        if withheld:
            return tests, tables
        if sets:
            tables["sets"] = set_table(changes, sets, self._set_distance(study.resolution), study)
        note_cautions(study, changes, tables["stretches"])
        return tests, tables | variance_tables(tests.boundaries, tests.fits.measured, design.individuals, terms.matrix)

    def _measure(self, study: Study, design: Design, given: pd.DataFrame | None) -> Outcome:
        caller, resolution = self._caller(study), study.resolution

        def planner(region: Region) -> partial[Outcome]:
            edges = None if given is None else edges_within(given, region, resolution)
            return partial(plan_comparison, caller, design.conditions, design.contrasts, edges)

        warn_if_shallow(study, design)
        measuring = Measuring(study, design.members, caller.band_width(resolution), self._window(resolution))
        return study.joined(measuring.run({region: planner(region) for region in study.regions}))
