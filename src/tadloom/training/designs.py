"""How each calling method's network is trained."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tadloom.band import Band
from tadloom.calling.binder.caller import DEFAULT_NORMALIZATION
from tadloom.calling.binder.features import BAND_WIDTH
from tadloom.calling.binder.normalized import Normalized
from tadloom.errors import InputError
from tadloom.signal.normalization import normalization_name
from tadloom.training.examples import Design


@dataclass(frozen=True)
class BinderDesign:
    normalization: str
    hidden_layers: tuple[int, ...] = (512, 128, 32, 4)
    thinning: tuple[float, ...] = (0.1, 0.01)

    def band_width(self, resolution: int) -> int:
        return BAND_WIDTH

    def inputs(self, band: Band) -> tuple[np.ndarray, np.ndarray]:
        return Normalized.of(band, self.normalization).inputs()

    def describe(self) -> dict[str, Any]:
        return {"method": "binder", "normalization": self.normalization}


def make_design(method: str, normalization: str | None) -> Design:
    if method == "binder":
        return BinderDesign(normalization_name(DEFAULT_NORMALIZATION if normalization is None else normalization))
    raise InputError(f"there is no training for the method {method!r}; choose binder.")
