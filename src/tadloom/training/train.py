"""`tadloom.train`: from maps and peaks to labelled edges, and from those to a method's model."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, Unpack

import numpy as np
import pandas as pd

from tadloom import __version__
from tadloom.band import Band
from tadloom.calling.binder.caller import DEFAULT_NORMALIZATION
from tadloom.calling.binder.features import BAND_WIDTH, Normalized
from tadloom.calling.methods import configured
from tadloom.calling.network import Network
from tadloom.calling.tadloom.caller import band_width, shipped_model, shipped_reader
from tadloom.calling.tadloom.edges import EdgeScorer, Prepared
from tadloom.errors import InputError
from tadloom.genome import Region, chrom_key, find_chrom
from tadloom.intervals import count_overlaps
from tadloom.io.intervals import read_intervals
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.tables import TableSource, describe
from tadloom.parallel import Outcome, Tables
from tadloom.results.folder import check_file, new_file
from tadloom.runs.arguments import as_list
from tadloom.runs.study import MapOptions, Study
from tadloom.signal.noise import depth_of
from tadloom.signal.normalization import normalization_name
from tadloom.training.fitting import Plan, fit, require_scikit_learn

MIN_DEPTH = 35
"""No thinned copy is made that would be shallower than this."""


class Recipe(Protocol):
    """What a calling method asks of training. It is picklable."""

    @property
    def plan(self) -> Plan: ...

    @property
    def thinning(self) -> tuple[float, ...]:
        """The shares of the contacts to keep in the thinned copies of a map."""

    def band_width(self, resolution: int) -> int: ...

    def inputs(self, band: Band) -> tuple[np.ndarray, np.ndarray]:
        """The edges that the method scores, and the network's inputs for each."""

    def describe(self) -> dict[str, Any]:
        """Entries for the model's card: `method`, and whatever the caller must know to use the network."""

    def save(self, network: Network, path: Path) -> None:
        """Write the model file that `call` will read."""


def region_examples(
    region: Region, contact_map: ContactMap, peak_sets: Sequence[Mapping[str, np.ndarray]], recipe: Recipe, seed: int
) -> Tables:
    """Equally many edges with and without a peak, from a region and from each of its thinned and mirrored copies.

    Each of `peak_sets` holds starts and ends by `chrom_key`. Each example is labelled by one set, drawn at random, so
    the network learns the share of the sets that have a peak.
    The tables `examples` and `inputs` have one row for each edge.
    """
    chrom = chrom_key(region.chrom)
    if not (peaks := [each[chrom] for each in peak_sets if chrom in each]):
        return {}
    band = contact_map.band(region, recipe.band_width(contact_map.resolution))
    positions = band.positions(np.arange(band.n_bins + 1))
    has_peak = np.column_stack([peak_near(positions, each, band.resolution // 2) for each in peaks])
    rng = np.random.default_rng([seed, zlib.crc32(chrom.encode()), region.start, band.resolution])
    examples, inputs = [], []
    for copy, all_labels in _copies(band, has_peak, recipe.thinning, rng):
        edges, values = recipe.inputs(copy)
        labels = all_labels[edges, rng.integers(len(peaks), size=len(edges))]
        rows = balanced_rows(labels, rng)
        examples.append(pd.DataFrame({"label": labels[rows], "original": copy is band}))
        inputs.append(values[rows])
    table = pd.concat(examples).assign(chrom=region.chrom, resolution=band.resolution)
    return {"examples": table, "inputs": pd.DataFrame(np.vstack(inputs))} if len(table) else {}


def peak_near(positions: np.ndarray, peaks: np.ndarray, reach: int) -> np.ndarray:
    """Whether a peak, given as a row of start and end, comes within `reach` of each position."""
    return count_overlaps(tuple(np.sort(peaks.T)), positions - reach, positions + reach) > 0


def balanced_rows(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """All rows of the rarer class, and as many drawn from the other."""
    classes = np.flatnonzero(labels), np.flatnonzero(~labels)
    size = min(map(len, classes))
    return np.sort(np.concatenate([rng.permutation(rows)[:size] for rows in classes]))


def _copies(
    band: Band, labels: np.ndarray, thinning: tuple[float, ...], rng: np.random.Generator
) -> Iterator[tuple[Band, np.ndarray]]:
    """The band and its mirror image with their labels, each also thinned if it holds raw counts."""
    depth = depth_of(band).per_bin if band.is_raw else 0
    shares = [share for share in thinning if share * depth >= MIN_DEPTH]
    for whole, its_labels in ((band, labels), (band.mirrored(), labels[::-1])):
        yield whole, its_labels
        for share in shares:
            yield whole.thinned(share, rng), its_labels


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


def open_each(sources: Sequence[Any], options: MapOptions) -> list[Study]:
    """A study for each map, since training maps may differ in resolution and chromosomes."""
    if not sources:
        raise InputError("there is nothing to train on; give at least one map.")
    asked = options.get("region")
    if not asked or len(sources) == 1:
        return [Study.open([source], options) for source in sources]
    regions = [asked] if isinstance(asked, str) else list(asked)
    whole = [Study.open([source], options | {"region": None}).maps[0] for source in sources]

    def is_on(region: str, chroms: Any) -> bool:
        return bool(find_chrom(region, chroms) or find_chrom(region.rpartition(":")[0], chroms))

    # A region that no map has, or a map that has no region, is passed on so that `Study.open` refuses it.
    unknown = [region for region in regions if not any(is_on(region, each.chromsizes) for each in whole)]
    own = [[region for region in regions if is_on(region, each.chromsizes)] for each in whole]
    return [
        Study.open([source], options | {"region": unknown or its_own or regions})
        for source, its_own in zip(sources, own, strict=True)
    ]


def peaks_by_chrom(peaks: TableSource, studies: Sequence[Study]) -> dict[str, np.ndarray]:
    sites = read_intervals(peaks)
    by_chrom = {key: rows[["start", "end"]].to_numpy() for key, rows in sites.groupby(sites["chrom"].map(chrom_key))}
    for study in studies:
        if not any(chrom_key(region.chrom) in by_chrom for region in study.regions):
            raise InputError(
                f"{describe(peaks)} has no peak on the chromosomes used from {study.maps[0].name}, such as "
                f"{study.regions[0].chrom}; give peaks of the same genome."
            )
    return by_chrom


POOR_AUC = 0.6
"""A network with a lower held-out AUC would give calls that are mostly noise."""


def train(
    maps: Sequence[Any] | Any,
    *,
    peaks: TableSource | Sequence[TableSource],
    output: str | Path,
    method: Literal["tadloom", "binder"] = "tadloom",
    normalization: Literal["scn", "ice", "kr", "sqrtvc"] | None = None,
    force: bool = False,
    **options: Unpack[MapOptions],
) -> pd.DataFrame:
    """Train a boundary network for `tadloom call --model`. It needs scikit-learn.

    Args:
        maps: One or more maps of the cells that `peaks` describes. Their resolutions may differ. A fifth of the
            chromosomes are held out, so at least two are needed.
        peaks: BED or narrowPeak, usually of CTCF. An edge is a positive example if a peak lies within half a bin;
            several files count equally.
        output: The model file to write.
        method: The calling method that will use it.
        normalization: As in `call`.
        force: Replace the file if it exists. An input is never replaced.
        options: As for `call`. A `region` applies to the maps that have its chromosome.

    Returns:
        The report on the training and the held-out chromosomes.

    Example:
        tadloom.train("sample.mcool", resolution="25kb", peaks="CTCF.narrowPeak", output="sample.npz")
    """
    sources, peak_files, output = as_list(maps), as_list(peaks), Path(output)
    recipe = make_recipe(method, normalization)
    require_scikit_learn()
    check_file(output, force, [sources, peak_files, options])
    studies = open_each(sources, options)
    seed = studies[0].seed
    peak_sets = [peaks_by_chrom(each, studies) for each in peak_files]
    tables = Outcome.joined(
        study.over_regions(region_examples, study.maps[0], peak_sets, recipe, seed, doing="Making examples")
        for study in studies
    ).tables
    if not tables:
        raise InputError(
            "the maps have no measurable stretch with both edges near a peak and edges without; "
            "check that both are on one assembly, and use a finer resolution or fewer peaks if every bin has one."
        )

    network, report = fit(tables["examples"], tables["inputs"].to_numpy(), recipe.plan, seed)
    if (auc := report["auc"][report["split"] == "held out"].iloc[0]) < POOR_AUC:
        raise InputError(
            f"the network learned next to nothing: its held-out AUC is {auc:.2f}, where chance is 0.5, so no model is "
            "written. Give maps and peaks of the same cells and assembly, and peaks of a factor that marks boundaries."
        )
    card = recipe.describe() | network.card
    card |= {
        "name": output.stem,
        "tadloom_version": __version__,
        "maps": [{"name": study.maps[0].name, "resolution": study.resolution} for study in studies],
        "peaks": ", ".join(Path(describe(each)).name for each in peak_files),
        "seed": seed,
        "report": report.astype(object).where(report.notna(), None).to_dict("records"),
    }
    with new_file(output, force) as path:
        recipe.save(replace(network, card=card), path)
    return report
