"""The default method's options, and its three analyses."""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import pandas as pd

from tadloom.calling.methods import make_caller
from tadloom.comparing.design import Design, check_batches
from tadloom.comparing.given import account_for_all
from tadloom.comparing.series import over_series
from tadloom.comparing.tables import summary_table
from tadloom.comparing.tadloom.consensus import consensus_region
from tadloom.comparing.tadloom.measuring import measure_region
from tadloom.comparing.tadloom.testing import Tests
from tadloom.parallel import Outcome, Tables
from tadloom.parallel.tasks import Work
from tadloom.runs.study import Study
from tadloom.signal.strength import default_window


@dataclass(frozen=True)
class Tadloom:
    fdr: float = 0.05
    min_change: float = 0.2
    window: int | None = None
    """None follows the resolution."""
    shift: int = 5
    score_cuts: ClassVar[tuple[float, float]] = (0.25, 0.75)
    strength_label: ClassVar[str] = "Strength (log₂)"

    def settings(self, analysis: str, resolution: int) -> dict[str, Any]:
        return asdict(self) | {"window": self._window(resolution)}

    def compare(self, study: Study, design: Design, given: pd.DataFrame | None) -> Tables:
        return self._tables(self._test(study, design, given), given, study.resolution)

    def consensus(self, study: Study, design: Design, union: bool) -> Tables:
        return self._measure(study, design, consensus_region, union).tables

    def timecourse(self, study: Study, design: Design) -> Tables:
        tests = self._test(study, design, None)
        return self._tables(tests, None, study.resolution) | {"boundaries": tests.with_patterns()}

    def _window(self, resolution: int) -> int:
        return self.window or default_window(resolution)

    def _measure(self, study: Study, design: Design, function: Work, argument: Any) -> Outcome:
        """Run `function(region, maps, design, caller, window, argument)` on every region."""
        caller, window = make_caller("tadloom"), self._window(study.resolution)
        outcome = over_series(study, design, function, caller, window, argument, doing="Measuring")
        tables = dict(outcome.tables)
        normalised = tables.pop("normalised")["sample"].unique().tolist()
        study.record.facts |= {"model": caller.describe()["model"], "normalised": normalised}
        if normalised:
            study.record.warn(
                f"No raw counts in {', '.join(normalised)}: the values are normalised, so counting noise is estimated "
                "from the scatter between neighbouring cells instead. Raw counts give a more exact test."
            )
        return replace(outcome, tables=tables)

    def _test(self, study: Study, design: Design, given: pd.DataFrame | None) -> Tests:
        check_batches(design)
        _warn_of_repeats(study, design)
        measurements = self._measure(study, design, measure_region, given)
        tests = Tests(measurements, design, self.fdr, self.min_change, self.shift * study.resolution)
        study.record.facts["noise"] = noise = tests.fit.noise
        if noise["model"] != "replicates":
            study.record.warn(noise["description"])
        return tests

    def _tables(self, tests: Tests, given: pd.DataFrame | None, resolution: int) -> Tables:
        tables = tests.tables()
        changes = account_for_all(tables["changes"], given, tests.design, resolution)
        summary = summary_table(changes, tests.design.conditions, tests.library_errors())
        return tables | {"changes": changes, "summary": summary}


def _warn_of_repeats(study: Study, design: Design) -> None:
    sources = design.samples.assign(source=[each.path and (each.path, str(each.options)) for each in study.maps])
    if len(again := sources[sources.source.notna() & sources.duplicated(["condition", "source"])]):
        study.record.warn(
            f"{again.row.iloc[0]}: this map is already in its condition. A copy is no replicate, so the errors "
            "will be too small."
        )
