"""How each calling method's network is trained."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tadloom.band import Band
from tadloom.calling.binder.caller import DEFAULT_NORMALIZATION
from tadloom.calling.binder.features import BAND_WIDTH
from tadloom.calling.binder.normalized import Normalized
from tadloom.calling.tadloom.edges import Prepared
from tadloom.calling.tadloom.patches import band_width
from tadloom.errors import InputError
from tadloom.signal.normalization import normalization_name
from tadloom.training.examples import Recipe
from tadloom.training.fitting import Plan


@dataclass(frozen=True)
class BinderDesign:
    normalization: str
    plan: ClassVar[Plan] = Plan((512, 128, 32, 4))
    thinning: tuple[float, ...] = (0.1, 0.01)

    def band_width(self, resolution: int) -> int:
        return BAND_WIDTH

    def inputs(self, band: Band) -> tuple[np.ndarray, np.ndarray]:
        return Normalized.of(band, self.normalization).inputs()

    def describe(self) -> dict[str, Any]:
        return {"method": "binder", "normalization": self.normalization}


@dataclass(frozen=True)
class TadloomDesign:
    plan: ClassVar[Plan] = Plan((64, 16), weight_decay=0.2, members=4)
    thinning: tuple[float, ...] = (0.5, 0.25, 0.1, 0.05, 0.025, 0.01, 0.005, 0.0025)

    def band_width(self, resolution: int) -> int:
        return band_width(resolution)

    def inputs(self, band: Band) -> tuple[np.ndarray, np.ndarray]:
        prepared = Prepared.of(band)
        return prepared.edges, prepared.inputs()

    def describe(self) -> dict[str, Any]:
        return {"method": "tadloom"}


def make_design(method: str, normalization: str | None) -> Recipe:
    if method == "binder":
        return BinderDesign(normalization_name(DEFAULT_NORMALIZATION if normalization is None else normalization))
    if method != "tadloom":
        raise InputError(f"there is no training for the method {method!r}; choose tadloom or binder.")
    if normalization is not None:
        raise InputError("--normalization does not apply to --method tadloom; leave it out, or choose binder.")
    return TadloomDesign()
