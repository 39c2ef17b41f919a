"""The page's figures: those that a result holds, and the summaries that can be drawn of it."""

import base64
import struct
import tempfile
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from tadloom.parallel import Runner
from tadloom.plots.kinds import PILEUP_KINDS, lacking, summary_picture
from tadloom.plots.scene import Scene, build_scene
from tadloom.plots.style import DPI, render
from tadloom.results.result import Result

PILEUP_BINS = 50_000
"""Pileups stop after the region that reaches this many bins, over all maps: more would only take longer."""

_CAPTIONS = {
    "counts": "Boundaries by what happens to them.",
    "volcano": "Each boundary's change against its q-value. The dashed line is the false discovery rate.",
    "trajectories": "The strength of each boundary over time, by pattern. The black line is the median.",
    "similarity": "How alike the samples' boundary strengths are. Replicates should be the most alike.",
    "boundary-pileup": "The average map around boundaries. Blue across the centre means that few contacts cross them.",
    "domain-pileup": "The average map of domains, stretched to one size. Red inside means more contacts than expected.",
    "sizes": "The sizes of domains.",
    "levels": "How deeply domains are nested.",
}


class Embedded(NamedTuple):
    data: str
    inches: float
    caption: str
    option: str | None


def summaries(scene: Scene, runner: Runner) -> list[Embedded]:
    """Tables are drawn for all conditions, even if the scene holds the maps of only some."""
    drawn, whole, part = [], build_scene(scene.calls), _first_regions(scene)
    for kind, caption in _CAPTIONS.items():
        if kind in PILEUP_KINDS and not scene.layers[0].maps:
            continue
        subject = part if kind in PILEUP_KINDS else whole
        if not lacking(subject, kind):
            if len(subject.calls.regions) < len(scene.calls.regions):
                caption += f" From the first {len(subject.calls.regions)} of {len(scene.calls.regions)} regions."
            figure = summary_picture(subject, kind, runner).figure()
            content = render(figure, "png", dpi=170)
            drawn.append(_embed(content, figure.get_figwidth(), caption, f"tadloom plot --kind {kind}"))
    return drawn


def attached(result: Result) -> list[Embedded]:
    drawn = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, save in result.attachments.items():
            if name.endswith(".png"):
                save(path := Path(scratch, "figure.png"))
                content = path.read_bytes()
                (pixels,) = struct.unpack(">I", content[16:20])  # Where a PNG states its width.
                drawn.append(_embed(content, pixels / DPI, name, None))
    return drawn


def _embed(content: bytes, inches: float, caption: str, option: str | None) -> Embedded:
    return Embedded(base64.b64encode(content).decode(), inches, caption, option)


def _first_regions(scene: Scene) -> Scene:
    maps = sum(len(layer.maps) for layer in scene.layers)
    bins = accumulate(maps * (region.end - region.start) // scene.calls.resolution for region in scene.calls.regions)
    regions = scene.calls.regions[: 1 + sum(total < PILEUP_BINS for total in bins)]
    return scene.restricted(regions)
