"""How each calling method's network is trained."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tadloom.band import Band
from tadloom.calling.binder.caller import DEFAULT_NORMALIZATION
from tadloom.calling.binder.features import BAND_WIDTH
from tadloom.calling.binder.normalized import Normalized
from tadloom.calling.methods import configured
from tadloom.calling.network import Network
from tadloom.calling.tadloom.caller import band_width
from tadloom.calling.tadloom.edges import EdgeScorer
from tadloom.calling.tadloom.model import shipped_model, shipped_reader
from tadloom.calling.tadloom.prepared import Prepared
from tadloom.errors import InputError
from tadloom.signal.normalization import normalization_name
from tadloom.training.examples import Recipe
from tadloom.training.fitting import Plan


@dataclass(frozen=True)
class BinderRecipe:
    normalization: str = DEFAULT_NORMALIZATION
    plan: ClassVar[Plan] = Plan((512, 128, 32, 4))
    thinning: tuple[float, ...] = (0.1, 0.01)

    def band_width(self, resolution: int) -> int:
        return BAND_WIDTH

    def inputs(self, band: Band) -> tuple[np.ndarray, np.ndarray]:
        return Normalized.of(band, self.normalization).inputs()

    def describe(self) -> dict[str, Any]:
        return {"method": "binder", "normalization": self.normalization}

    def save(self, network: Network, path: Path) -> None:
        network.save(path)


@dataclass(frozen=True)
class TadloomRecipe:
    """A new head on the shipped edge network's reading. The file holds the whole model, and so stands alone."""

    plan: ClassVar[Plan] = Plan((32, 8), weight_decay=0.2, members=4)
    thinning: tuple[float, ...] = (0.5, 0.25, 0.1, 0.05, 0.025, 0.01, 0.005, 0.0025)

    def band_width(self, resolution: int) -> int:
        return band_width(resolution)

    def inputs(self, band: Band) -> tuple[np.ndarray, np.ndarray]:
        prepared = Prepared.of(band)
        reader = shipped_reader()
        forward = [states[0] for _, states in reader.states(prepared)]
        return prepared.edges, np.vstack([np.zeros((0, reader.units), dtype=np.float32), *forward])

    def describe(self) -> dict[str, Any]:
        return {"method": "tadloom"}

    def save(self, network: Network, path: Path) -> None:
        replace(shipped_model(), edges=EdgeScorer(shipped_reader(), network), card=network.card).save(path)


RECIPES = {"tadloom": TadloomRecipe, "binder": BinderRecipe}


def make_recipe(method: str, normalization: str | None) -> Recipe:
    if method not in RECIPES:
        raise InputError(f"there is no training for the method {method!r}; choose {' or '.join(RECIPES)}.")
    return configured(RECIPES[method], method, normalization=normalization and normalization_name(normalization))
