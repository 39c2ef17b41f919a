"""What a comparison method is, choosing one by name, and checking its options."""

from collections.abc import Container, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Protocol

from tadloom.calling.methods import configured
from tadloom.comparing.design import Design
from tadloom.comparing.tadcompare.method import TADCompare
from tadloom.comparing.tadloom.method import Tadloom
from tadloom.errors import InputError
from tadloom.parallel import Tables
from tadloom.runs.study import Study


class Method(Protocol):
    """A way to compare maps. It is a frozen dataclass whose fields are its options."""

    score_cuts: ClassVar[tuple[float, float]]
    """The consensus scores that part weak, middling and strong edges."""
    strength_label: ClassVar[str]
    """What figures call the values in `strengths`."""

    def settings(self, analysis: str, resolution: int) -> dict[str, Any]:
        """The options in effect for `compare`, `consensus` or `timecourse`, for `run.json`."""

    def columns(self, analysis: str) -> list[str]:
        """The columns of a sample sheet that the analysis uses, beside `sample` and `path`."""

    def compare(self, study: Study, design: Design, domains: Sequence[Any]) -> Tables:
        """At least `changes`, `summary`, `boundaries`, `strengths` and `scores`. `domains` go to `read_given`."""

    def consensus(self, study: Study, design: Design, union: bool) -> Tables:
        """At least `boundaries`, `strengths`, `scores` and `sample_scores`."""

    def timecourse(self, study: Study, design: Design) -> Tables:
        """At least `boundaries` with their `pattern`, `strengths` and `scores`."""


METHODS: dict[str, type[Method]] = {"tadloom": Tadloom, "tadcompare": TADCompare}
_RULES = {
    "fdr": (Real, lambda value: 0 < value < 1, "a number between 0 and 1, such as 0.05"),
    "min_change": (Real, lambda value: 0 <= value <= 20, "a log2 change from 0 to 20, such as 0.2"),
    "window": (Integral, lambda value: 3 <= value <= 100, "a number of bins from 3 to 100"),
    "shift": (Integral, lambda value: 0 <= value <= 1000, "a number of bins from 0 to 1000"),
    "gap_threshold": (Real, lambda value: 0 <= value < 1, "a share from 0 to below 1, such as 0.2"),
    "boundary_cutoff": (Real, lambda value: abs(value) <= 100, "a z-score, such as 3"),
    "differential_cutoff": (Real, lambda value: 0 <= value <= 100, "a z-score of 0 or more, such as 2"),
}


def make_method(method: str, **options: Any) -> Method:
    """The method with the options that are not None. An option of another method is refused."""
    if method not in METHODS:
        raise InputError(f"there is no comparison method {method!r}; choose {' or '.join(METHODS)}.")
    for name, (kind, holds, wanted) in _RULES.items():
        if (value := options.get(name)) is not None and not (isinstance(value, kind) and holds(value)):
            raise InputError(f"--{name.replace('_', '-')} cannot be {value!r}; give {wanted}.")
    return configured(METHODS[method], method, **options)


def recorded(method: Method, analysis: str, resolution: int, offered: Container[str]) -> dict[str, Any]:
    """The method's settings, among the options that the analysis offers."""
    return {name: value for name, value in method.settings(analysis, resolution).items() if name in offered}
