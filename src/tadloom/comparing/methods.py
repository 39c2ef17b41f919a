"""Choosing a comparison method by name, and checking its options."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from tadloom.calling.methods import configured
from tadloom.comparing.tadcompare.method import TADCompare
from tadloom.errors import InputError


@dataclass(frozen=True)
class Tadloom:
    fdr: float = 0.05
    min_change: float = 0.2
    window: int | None = None
    """None follows the resolution."""
    shift: int = 5


_RULES = {
    "fdr": (Real, lambda value: 0 < value < 1, "a number between 0 and 1, such as 0.05"),
    "min_change": (Real, lambda value: 0 <= value <= 20, "a log2 change from 0 to 20, such as 0.2"),
    "window": (Integral, lambda value: 3 <= value <= 100, "a number of bins from 3 to 100"),
    "shift": (Integral, lambda value: 0 <= value <= 1000, "a number of bins from 0 to 1000"),
    "gap_threshold": (Real, lambda value: 0 <= value < 1, "a share from 0 to below 1, such as 0.2"),
    "boundary_cutoff": (Real, lambda value: abs(value) <= 100, "a z-score, such as 3"),
    "differential_cutoff": (Real, lambda value: 0 <= value <= 100, "a z-score of 0 or more, such as 2"),
}


def make_method(method: str, default_cutoff: float, **options: Any) -> Tadloom | TADCompare:
    """The method with the options that are not None. An option of the other method is refused."""
    if method not in ("tadloom", "tadcompare"):
        raise InputError(f"there is no comparison method {method!r}; choose tadloom or tadcompare.")
    for name, (kind, holds, wanted) in _RULES.items():
        if (value := options.get(name)) is not None and not (isinstance(value, kind) and holds(value)):
            raise InputError(f"--{name.replace('_', '-')} cannot be {value!r}; give {wanted}.")
    if method == "tadcompare" and options.get("boundary_cutoff") is None:
        options["boundary_cutoff"] = default_cutoff
    return configured(Tadloom if method == "tadloom" else TADCompare, method, **options)
