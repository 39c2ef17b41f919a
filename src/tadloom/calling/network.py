"""A trained network: plain arrays in an .npz file, evaluated with NumPy. Loading one runs no code."""

import hashlib
import json
import zipfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tadloom.errors import InputError

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("models")


@dataclass(frozen=True, eq=False)
class Network:
    """ReLU layers and one output, the log odds of a boundary. Input scaling is folded into the first layer."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    card: dict[str, Any]
    """The `method` that it serves, and how it was trained."""

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        values = features.astype(np.float32, copy=False)
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values = np.maximum(values @ weights + biases, 0)
        return (values @ self.weights[-1] + self.biases[-1])[:, 0].astype(np.float64)

    def identity(self) -> dict[str, str]:
        """The name and a digest of the weights, for `run.json`."""
        digest = hashlib.sha256(b"".join(array.tobytes() for array in (*self.weights, *self.biases)))
        return {"name": self.card.get("name", "unnamed"), "sha256": digest.hexdigest()}

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"card": json.dumps(self.card), "format_version": FORMAT_VERSION}
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weights_{layer}": weights.astype(np.float32), f"biases_{layer}": biases.astype(np.float32)}
        with path.open("wb") as file:
            np.savez_compressed(file, **arrays)


def load_network(path: str | Path, method: str, n_features: int) -> Network:
    """Read a model file, and check that it serves `method`."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            version, card = int(arrays["format_version"]), dict(json.loads(str(arrays["card"])))
            layers = range(sum(name.startswith("weights_") for name in arrays))
            weights, biases = (
                [arrays[f"{part}_{i}"].astype(np.float32) for i in layers] for part in ("weights", "biases")
            )
    except FileNotFoundError:
        raise InputError(f"the model {path} does not exist; `tadloom train` makes one.") from None
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise InputError(f"{path} is not a tadloom model, or is damaged; `tadloom train` makes one.") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {version}, and this tadloom reads up to {FORMAT_VERSION}; upgrade it."
        )
    if card.get("method") != method:
        raise InputError(f"{path} was trained for --method {card.get('method')}, not {method}; use that, or retrain.")
    sizes = [n_features, *(layer.size for layer in biases)]
    fits = [layer.shape for layer in weights] == list(pairwise(sizes)) and sizes[-1] == 1
    if not fits or not all(np.isfinite(array).all() for array in (*weights, *biases)):
        raise InputError(f"{path} is damaged: its layers do not make a network on {n_features} features; retrain it.")
    return Network(weights, biases, card)
