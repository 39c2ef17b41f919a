"""The page's figures: those that a result holds, and the summaries that can be drawn of it."""

import base64
import shlex
import struct
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from tadloom.parallel import Runner
from tadloom.plots.colours import Colours
from tadloom.plots.kinds import PILEUP_KINDS, lacking, summary_picture
from tadloom.plots.scene import Scene
from tadloom.plots.style import DPI, render
from tadloom.reporting.glossary import explain
from tadloom.results.result import Result

PILEUP_BINS = 50_000
"""Pileups stop after the region that reaches this many bins, over all maps: more would only take longer."""
PILEUP_REGIONS = 200
"""They also stop after this many regions, as the small scaffolds of a draft assembly are."""

COHORT = 6
_CAPTIONS = {
    "counts": "Boundaries by what happens to them.",
    "volcano": "Each boundary's change against its q-value. The dashed line is the false discovery rate.",
    "trajectories": "The strength of each boundary over time, by pattern. The black line is the median.",
    "similarity": "How alike the samples' boundary strengths are. Replicates should be the most alike.",
    "pca": "The samples, placed by the principal components of their boundary strengths.",
    "boundary-pileup": "The average map around boundaries. Blue across the centre means that few contacts cross them.",
    "domain-pileup": "The average map of domains, stretched to one size. Red inside means more contacts than expected.",
    "sizes": "The sizes of domains.",
    "levels": "How deeply domains are nested.",
}


class Embedded(NamedTuple):
    data: str
    inches: float
    caption: str
    command: str | None
    """What draws it again."""


def summaries(scene: Scene, runner: Runner, folder: Path | None, maps: Sequence[Any]) -> list[Embedded]:
    """Tables are drawn for all conditions, and pileups for those with maps. `maps` are those that the user named."""
    drawn, mapped = [], [layer for layer in scene.layers if layer.maps]
    part = _first_regions(replace(scene, layers=mapped))
    for kind, caption in _CAPTIONS.items():
        subject = part if kind in PILEUP_KINDS else scene
        if not subject.layers or lacking(subject, kind) or (kind == "pca" and not _is_cohort(scene)):
            continue
        if len(subject.calls.regions) < len(scene.calls.regions):
            caption += f" From the first {len(subject.calls.regions)} of {len(scene.calls.regions)} regions."
        options: dict[str, Sequence[Any]] = {"map": maps} if kind in PILEUP_KINDS and maps else {}
        if len(subject.layers) < len(scene.layers):
            options["condition"] = [layer.name for layer in mapped]
        by = _split(subject) if kind == "boundary-pileup" else None
        options |= {"by": [by]} if by else {}
        figure = summary_picture(subject, kind, runner, Colours(), by, None).figure()
        content = render(figure, "png", dpi=170)
        drawn.append(_embed(content, figure.get_figwidth(), caption, _command(folder, kind, options)))
    return drawn


def _is_cohort(scene: Scene) -> bool:
    """Whether there are enough samples, and boundaries that all of them measure, for their likeness to have a shape."""
    return min(scene.calls.strengths_by("sample", scene.samples).dropna().shape) >= COHORT


def _split(scene: Scene) -> str | None:
    """How to divide the boundaries of a pileup: by what becomes of them, where that has one answer."""
    if scene.calls.kind == "compare" and len(scene.layers) == 2:
        return "change"
    return "pattern" if scene.calls.kind == "timecourse" else None


def _command(folder: Path | None, kind: str, options: dict[str, Sequence[Any]]) -> str:
    """A command that runs from anywhere; or, for what was never a file, a call in Python."""
    if folder is None or not all(isinstance(each, str | Path) for each in options.get("map", ())):
        further = [f", {name}={_in_python(name, values)}" for name, values in options.items()]
        return f'tadloom.plot(result, kind="{kind}"{"".join(further)})'
    words = ["tadloom", "plot", str(folder.absolute()), "--kind", kind]
    for name, values in options.items():
        words += [f"--{name}", *(str(Path(each).absolute()) if name == "map" else each for each in values)]
    return shlex.join([*words, "-o", f"{kind}.pdf"])


def _in_python(name: str, values: Sequence[Any]) -> str:
    return "maps" if name == "map" else repr(values[0] if len(values) == 1 else values)


def attached(result: Result) -> list[Embedded]:
    drawn = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, save in result.attachments.items():
            if name.endswith(".png"):
                save(path := Path(scratch, "figure.png"))
                content = path.read_bytes()
                (pixels,) = struct.unpack(">I", content[16:20])  # Where a PNG states its width.
                subject, _, grouping = name.removesuffix(".png").partition("_by_")
                words = [explain("figures", subject, result.kind), grouping and f"By {grouping}.", f"From {name}."]
                drawn.append(_embed(content, pixels / DPI, " ".join(filter(None, words)), None))
    return drawn


def _embed(content: bytes, inches: float, caption: str, command: str | None) -> Embedded:
    return Embedded(base64.b64encode(content).decode(), inches, caption, command)


def _first_regions(scene: Scene) -> Scene:
    maps = sum(len(layer.maps) for layer in scene.layers)
    bins = accumulate(maps * (region.end - region.start) // scene.calls.resolution for region in scene.calls.regions)
    regions = scene.calls.regions[: min(1 + sum(total < PILEUP_BINS for total in bins), PILEUP_REGIONS)]
    return scene.restricted(regions)
