"""What `compare`, `consensus` and `timecourse` share: opening several maps with their design, and the record."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tadloom.api.study import MapOptions, Study
from tadloom.calling.methods import make_caller
from tadloom.comparing.design import Design, check_batches
from tadloom.comparing.measuring import measure_region
from tadloom.comparing.methods import Tadloom
from tadloom.comparing.testing import Tests
from tadloom.errors import InputError
from tadloom.io.samples import read_samples
from tadloom.parallel import Tables
from tadloom.results.result import Result
from tadloom.signal.depth import ENOUGH, sample_depth, shallow_warning
from tadloom.signal.strength import default_window


@dataclass
class Series:
    """Opened maps, their design, and what the run adds to `run.json`."""

    study: Study
    design: Design
    notes: dict[str, Any]

    @classmethod
    def open(
        cls,
        groups: Sequence[list[Any]],
        sheet: Any,
        arrange: Callable[[pd.DataFrame], Design],
        options: MapOptions,
        *,
        need_condition: bool = True,
    ) -> "Series":
        """Open groups of maps, each a condition, or else the maps of a sample sheet."""
        if sheet is not None:
            if any(groups):
                raise InputError("maps and --samples were both given; list every map in the sheet, or leave it out.")
            samples = read_samples(sheet, need_condition=need_condition)
            design = arrange(samples)
            return cls(Study.open(samples.path.tolist(), options, samples), design, {})
        if len(groups) < 2 or not all(groups):
            raise InputError("at least two maps are needed; give them in order, or a sample sheet with --samples.")
        study = Study.open([source for group in groups for source in group], options)
        names = _distinct([each.name for each in study.maps])
        study.maps = [replace(each, name=name) for each, name in zip(study.maps, names, strict=True)]
        letters = [chr(ord("A") + place) for place, group in enumerate(groups) for _ in group]
        conditions = names if len(names) == len(groups) else letters
        samples = pd.DataFrame({"sample": names, "condition": conditions, "time": None, "batch": None, "row": names})
        return cls(study, arrange(samples), {})

    def run(self, worker: Callable[..., Tables], *arguments: Any, doing: str) -> Tables:
        """Call `worker(region, maps, design, *arguments)` on every region."""
        self._warn_of_shallow_maps()
        tables = self.study.over_regions(worker, self.study.maps, self.design, *arguments, doing=doing)
        if "normalised" in tables:
            self._note_normalised(tables.pop("normalised")["sample"].unique().tolist())
        if tables["boundaries"].empty:
            self.study.warn("No boundary was found.")
        return tables

    def run_default(self, worker: Callable[..., Tables], method: Tadloom, last: Any, *, doing: str) -> Tables:
        """`run` a worker of the default method, which also takes the caller and the window."""
        caller = make_caller("tadloom")
        self.notes["model"] = caller.describe()["model"]
        return self.run(worker, caller, self._window(method), last, doing=doing)

    def test(self, method: Tadloom, given: pd.DataFrame | None) -> Tests:
        """Measure and test every boundary with the default method."""
        check_batches(self.design)
        self._warn_of_repeats()
        measurements = self.run_default(measure_region, method, given, doing="Measuring")
        tests = Tests(measurements, self.design, method.fdr, method.min_change, method.shift * self.study.resolution)
        self.notes["noise"] = tests.fit.noise
        if tests.fit.noise["model"] != "replicates":
            self.study.warn(tests.fit.noise["description"])
        return tests

    def warn_of_unused_batches(self) -> None:
        if self.design.samples["batch"].nunique() > 1:
            self.study.warn("The batch column is not used: only the default method's tests have a batch term.")

    def result(self, kind: str, tables: Tables, name: str, method: Any, used: set[str], **parameters: Any) -> Result:
        """The result, recording those of the method's options that this kind of analysis has `used`."""
        settings = asdict(method) | ({"window": self._window(method)} if isinstance(method, Tadloom) else {})
        run = self.study.record(method=name, **{key: settings[key] for key in settings if key in used}, **parameters)
        samples = self.design.samples[["sample", "condition", "time", "batch"]].astype(object)
        for entry, sample in zip(run["inputs"], samples.replace(np.nan, None).to_dict("records"), strict=True):
            entry.update(sample)
        times = {} if self.design.times is None else {"times": self.design.times}
        return Result(kind, tables, run | {"conditions": self.design.conditions} | times | self.notes)

    def _window(self, method: Tadloom) -> int:
        return method.window or default_window(self.study.resolution)

    def _warn_of_shallow_maps(self) -> None:
        study = self.study
        depths = pd.Series([sample_depth(each, study.regions).per_bin for each in study.maps], self.design.groups)
        totals = depths.groupby(level=0).sum()
        if totals.min() < ENOUGH:
            study.warn(shallow_warning(str(totals.idxmin()), totals.min(), study.resolution))

    def _note_normalised(self, names: list[str]) -> None:
        self.notes["normalised"] = names
        if names:
            self.study.warn(
                f"No raw counts in {', '.join(names)}: the values are normalised, so counting noise is estimated from "
                "the scatter between neighbouring cells instead. Raw counts give a more exact test."
            )

    def _warn_of_repeats(self) -> None:
        sources = self.design.samples.assign(
            source=[each.path and (each.path, str(each.options)) for each in self.study.maps]
        )
        if len(again := sources[sources.source.notna() & sources.duplicated(["condition", "source"])]):
            self.study.warn(
                f"{again.row.iloc[0]}: this map is already in its condition. A copy is no replicate, so the errors "
                "will be too small."
            )


def _distinct(names: list[str]) -> list[str]:
    """Number the names that repeat."""
    return [f"{name}_{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]
