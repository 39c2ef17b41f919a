"""Trained networks and their files: plain arrays in an .npz file, evaluated with NumPy. Loading one runs no code."""

import hashlib
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tadloom.errors import InputError

FORMAT_VERSION = 3
SHIPPED = Path(__file__).with_name("models")

Arrays = dict[str, np.ndarray]
Layer = tuple[np.ndarray, np.ndarray]
"""Weights as (inputs, outputs), and biases."""


@dataclass(frozen=True, eq=False)
class Network:
    """ReLU layers and one output, a log odds. Input scaling is folded into the first layer."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    card: dict[str, Any]
    """The `method` that it serves, and how it was trained."""

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        values = features.astype(np.float32, copy=False)
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values = np.maximum(values @ weights + biases, 0)
        return (values @ self.weights[-1] + self.biases[-1])[:, 0].astype(np.float64)

    def both_ways(self, features: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
        """The mean log odds of the features as they are and in the order `mirrored`."""
        return (self.log_odds(features) + self.log_odds(features[:, mirrored])) / 2

    def arrays(self, prefix: str = "") -> Arrays:
        layers = enumerate(zip(self.weights, self.biases, strict=True))
        return {
            f"{prefix}{part}_{layer}": values.astype(np.float32)
            for layer, both in layers
            for part, values in zip(("weights", "biases"), both, strict=True)
        }

    def identity(self) -> dict[str, str]:
        return identity(self.card, [*self.weights, *self.biases])

    def save(self, path: Path) -> None:
        ModelFile(path, 1, self.card, self.arrays()).write()


def identity(card: dict[str, Any], weights: Iterable[np.ndarray]) -> dict[str, str]:
    """A model's name and a digest of its weights, for `run.json`."""
    digest = hashlib.sha256(b"".join(array.tobytes() for array in weights))
    return {"name": card.get("name", "unnamed"), "sha256": digest.hexdigest()}


@dataclass(frozen=True, eq=False)
class ModelFile:
    """Format 1 holds one network. Formats 2 and 3 hold all parts of the default method, each under a prefix."""

    path: Path
    version: int
    card: dict[str, Any]
    arrays: Arrays

    @classmethod
    def read(cls, path: str | Path, method: str) -> "ModelFile":
        """Read a model file, and check that it serves `method`."""
        try:
            with np.load(path, allow_pickle=False) as stored:
                version, card = int(stored["format_version"]), dict(json.loads(str(stored["card"])))
                names = [name for name in stored if name not in ("format_version", "card")]
                arrays = {name: stored[name].astype(np.float32) for name in names}
        except FileNotFoundError:
            raise InputError(f"the model {path} does not exist; `tadloom train` makes one.") from None
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{path} is not a tadloom model, or is damaged; `tadloom train` makes one.") from None
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has model format {version}, and this tadloom reads up to {FORMAT_VERSION}; upgrade it."
            )
        if card.get("method") != method:
            raise InputError(
                f"{path} was trained for --method {card.get('method')}, not {method}; use that, or retrain."
            )
        return cls(Path(path), version, card, arrays)

    def write(self) -> None:
        entries: dict[str, Any] = {"card": json.dumps(self.card), "format_version": self.version, **self.arrays}
        with self.path.open("wb") as file:
            np.savez_compressed(file, **entries)

    def array(self, name: str, *shape: int) -> np.ndarray:
        values = self.arrays.get(name)
        if values is None or values.shape != shape or not np.isfinite(values).all():
            raise InputError(f"{self.path} is damaged: its layers do not make a network; retrain it.")
        return values

    def layer(self, prefix: str, number: int, inputs: int, outputs: int | None = None) -> Layer:
        outputs = outputs or self.arrays.get(f"{prefix}biases_{number}", np.zeros(0)).size
        return self.array(f"{prefix}weights_{number}", inputs, outputs), self.array(f"{prefix}biases_{number}", outputs)

    def network(self, inputs: int, prefix: str = "") -> Network:
        depth = max(sum(name.startswith(f"{prefix}weights_") for name in self.arrays), 1)
        layers: list[Layer] = []
        for number in range(depth):
            size = len(layers[-1][1]) if layers else inputs
            layers.append(self.layer(prefix, number, size, 1 if number == depth - 1 else None))
        return Network([weights for weights, _ in layers], [biases for _, biases in layers], self.card)
