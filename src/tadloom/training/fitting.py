"""From balanced examples to a network: the split by chromosome, early stopping and the held-out report."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

from tadloom.calling.network import Network
from tadloom.errors import InputError
from tadloom.genome import chrom_key

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.2
MIN_EDGES = 40
"""Each side of the split needs this many edges, not counting thinned and mirrored copies."""
MAX_EPOCHS = 60
PATIENCE = 3
"""Epochs without a lower held-out loss, after which training stops and the best network is kept."""
BATCH = 512
SNAPSHOTS = 16
"""An epoch's network is the mean of the weights at this many moments."""


def require_scikit_learn() -> None:
    if find_spec("sklearn") is None:
        raise InputError("training needs scikit-learn; in your clone of tadloom, run: pip install '.[train]'")


class Plan(NamedTuple):
    """The network to train."""

    hidden_layers: tuple[int, ...]
    weight_decay: float = 1e-3
    members: int = 1
    """Networks to average, each with its own held-out chromosomes, so that all chromosomes are learnt from."""


def fit(examples: pd.DataFrame, inputs: np.ndarray, plan: Plan, seed: int) -> tuple[Network, pd.DataFrame]:
    """Train on about 80% of the chromosomes, and report on the rest. Of several members, the report is the first's.

    `examples` describes each row of `inputs`: `chrom`, `resolution`, `label`, and `original` (not an augmented copy).
    """
    rng = np.random.default_rng(seed)
    with threadpool_limits(1):  # Sums in one order, so that a seed gives one model on any number of cores.
        networks, reports = zip(*(_fit_member(examples, inputs, plan, rng) for _ in range(plan.members)), strict=True)
    return networks[0] if plan.members == 1 else mean_network(networks), reports[0]


def _fit_member(
    examples: pd.DataFrame, inputs: np.ndarray, plan: Plan, rng: np.random.Generator
) -> tuple[Network, pd.DataFrame]:
    held_out = held_out_rows(examples, rng)
    labels, original = examples["label"].to_numpy(), examples["original"].to_numpy()
    network = _train(inputs[~held_out], labels[~held_out], inputs[held_out], labels[held_out], plan, rng)
    scored = examples.assign(held_out=held_out)[original].assign(log_odds=network.log_odds(inputs[original]))
    card: dict[str, Any] = {
        "training_chromosomes": examples["chrom"][~held_out].unique().tolist(),
        "held_out_chromosomes": examples["chrom"][held_out].unique().tolist(),
        "training_examples": int((~held_out).sum()),
    }
    return replace(network, card=card | network.card), _report(scored)


def mean_network(networks: Sequence[Network]) -> Network:
    """One network, of the given ones side by side, whose log odds are the mean of theirs."""
    first, *middle, last = zip(*(network.weights for network in networks), strict=True)
    *hidden, output = zip(*(network.biases for network in networks), strict=True)
    weights = [np.hstack(first), *(block_diag(*layers) for layers in middle), np.vstack(last) / len(networks)]
    biases = [*map(np.concatenate, hidden), np.mean(output, axis=0)]
    return Network(weights, biases, {"members": [network.card for network in networks]})


def held_out_rows(examples: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """The rows of a random fifth of the chromosomes. All copies of a chromosome, from all maps, are on one side."""
    keys = examples["chrom"].map({chrom: chrom_key(chrom) for chrom in examples["chrom"].unique()})
    chroms = sorted(keys.unique())
    if len(chroms) < 2:
        raise InputError(
            f"only {examples['chrom'].iloc[0]} has both contacts and peaks. Training holds whole chromosomes out, "
            "so it needs at least two; add maps or regions of other chromosomes."
        )
    chosen = rng.choice(chroms, max(1, round(HELD_OUT_SHARE * len(chroms))), replace=False)
    held_out = keys.isin(chosen).to_numpy()
    for side, rows in (("training", ~held_out), ("held-out", held_out)):
        if (count := examples["original"][rows].sum()) < MIN_EDGES:
            raise InputError(
                f"the {side} chromosomes give only {count} edges, half with a peak and half without, and at least "
                f"{MIN_EDGES} are needed; add maps or regions, or check that the peaks are on the maps' assembly."
            )
    return held_out


def _train(
    inputs: np.ndarray,
    labels: np.ndarray,
    held_out_inputs: np.ndarray,
    held_out_labels: np.ndarray,
    plan: Plan,
    rng: np.random.Generator,
) -> Network:
    """The network of the epoch with the lowest held-out loss."""
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
    spread[spread < 1e-6] = 1
    scaled = (inputs - mean) / spread
    classifier = _new_classifier(scaled, labels, plan, rng)
    networks, losses = [], []
    for epoch in range(1, MAX_EPOCHS + 1):
        networks.append(fold_scaling(_one_epoch(classifier, scaled, labels, rng), mean, spread))
        losses.append(_log_loss(held_out_labels, networks[-1].log_odds(held_out_inputs)))
        log.info("Epoch %d: held-out loss %.4f", epoch, losses[-1])
        best = int(np.argmin(losses))
        if epoch - (best + 1) >= PATIENCE:
            break
    return replace(networks[best], card={"epochs": best + 1})


def _one_epoch(classifier: Any, scaled: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Network:
    """Pass over the examples once, and return the mean of the weights along the way.

    The last weights alone carry the noise of the last batches; their mean does better on held-out chromosomes.
    """
    snapshots = []
    for rows in np.array_split(rng.permutation(len(labels)), SNAPSHOTS):
        classifier.partial_fit(scaled[rows], labels[rows])
        snapshots.append([layer.copy() for layer in (*classifier.coefs_, *classifier.intercepts_)])
    means: list[Any] = [np.mean(layers, axis=0, dtype=np.float32) for layers in zip(*snapshots, strict=True)]
    return Network(means[: len(means) // 2], means[len(means) // 2 :], {})


def _new_classifier(scaled: np.ndarray, labels: np.ndarray, plan: Plan, rng: np.random.Generator) -> Any:
    from sklearn.neural_network import MLPClassifier

    batch = max(1, min(BATCH, len(labels) // (2 * SNAPSHOTS)))
    state = np.random.RandomState(rng.integers(2**32))
    classifier = MLPClassifier(plan.hidden_layers, alpha=plan.weight_decay, batch_size=batch, random_state=state)
    classifier.partial_fit(scaled[:batch], labels[:batch], classes=[False, True])
    # A narrow last layer can start with its units dead, or all of one sign, which caps the score for good.
    output = classifier.coefs_[-1][:, 0]
    output[:] = np.abs(output).mean() * (-1) ** np.arange(len(output))
    classifier.intercepts_[-2][:] = 0.5
    return classifier


def fold_scaling(network: Network, mean: np.ndarray, spread: np.ndarray) -> Network:
    """For a network trained on `(inputs - mean) / spread`, the one that takes the inputs as they are."""
    first = (network.weights[0] / spread[:, None]).astype(np.float32)
    bias = (network.biases[0] - mean @ first).astype(np.float32)
    return replace(network, weights=[first, *network.weights[1:]], biases=[bias, *network.biases[1:]])


def _log_loss(labels: np.ndarray, log_odds: np.ndarray) -> float:
    return float(np.logaddexp(0, np.where(labels, -log_odds, log_odds)).mean())


def _report(scored: pd.DataFrame) -> pd.DataFrame:
    """Figures for each side of the split, and then for each held-out chromosome at each resolution."""
    from sklearn.metrics import roc_auc_score

    held_out = scored[scored["held_out"]]
    groups: list[tuple[Any, ...]] = [
        ("training", "all", None, scored[~scored["held_out"]]),
        ("held out", "all", None, held_out),
    ]
    groups += [("held out", *key, rows) for key, rows in held_out.groupby(["chrom", "resolution"], sort=False)]
    report = [
        {
            "split": split,
            "chrom": chrom,
            "resolution": resolution,
            "edges": len(rows),
            "accuracy": ((rows["log_odds"] > 0) == rows["label"]).mean(),
            "auc": roc_auc_score(rows["label"], rows["log_odds"]),
            "log_loss": _log_loss(rows["label"].to_numpy(), rows["log_odds"].to_numpy()),
        }
        for split, chrom, resolution, rows in groups
    ]
    return pd.DataFrame(report).astype({"resolution": "Int64"}).round(4)
