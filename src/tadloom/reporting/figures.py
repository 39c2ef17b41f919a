"""The page's figures: those that a result holds, and summaries that are drawn for it with the command that does so."""

import base64
import shlex
import struct
import tempfile
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from tadloom.drawing import DPI, Colours, Picture, render
from tadloom.parallel import Runner
from tadloom.plots.plot import PILEUP_KINDS, lacking, summary_picture
from tadloom.plots.samples import decay
from tadloom.plots.scene import DRAWN_RESULTS, Scene
from tadloom.reporting.tables import explain, glossary
from tadloom.results.result import Result
from tadloom.runs.revisit import named_maps

KINDS = tuple(glossary()["summaries"])
OF_LIBRARIES = ("decay", "similarity", "pca", "heatmap")
MIN_SAMPLES = 3
"""With fewer samples, or fewer boundaries that all of them measure, their likeness has no shape to draw."""
PILEUP_BINS = 50_000
"""Pileups stop after the region that reaches this many bins, over all maps: more would only take longer."""
PILEUP_REGIONS = 200
"""They also stop after this many regions, as the scaffolds of a draft assembly are small."""


class Embedded(NamedTuple):
    data: str
    inches: float
    caption: str
    command: str | None = None
    is_of_libraries: bool = False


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
                drawn.append(Embedded(base64.b64encode(content).decode(), pixels / DPI, " ".join(filter(None, words))))
    return drawn


def summaries(result: Result, scene: Scene | None, runner: Runner, folder: Path | None, maps: Any) -> list[Embedded]:
    """Tables are drawn for all conditions, and pileups for those with maps. `maps` are those that the user named."""
    if scene is None or result.kind not in DRAWN_RESULTS:
        if "decay" not in result.tables:
            return []
        return [_embedded(decay(result.tables, []), "decay", "", _command(folder, "decay", None, None, None))]
    drawn, mapped = [], [layer for layer in scene.layers if layer.maps]
    for kind in KINDS:
        subject = _first_regions(replace(scene, layers=mapped)) if kind in PILEUP_KINDS else scene
        if not subject.layers or lacking(subject, kind) or (kind in ("pca", "heatmap") and _has_few_samples(scene)):
            continue
        part, whole = len(subject.calls.regions), len(scene.calls.regions)
        remark = f" From the first {part} of {whole} regions." if part < whole else ""
        by = _split(subject) if kind == "boundary-pileup" else None
        conditions = [layer.name for layer in mapped] if len(subject.layers) < len(scene.layers) else None
        command = _command(folder, kind, maps if kind in PILEUP_KINDS else None, conditions, by)
        drawn.append(_embedded(summary_picture(subject, kind, runner, Colours(), by, None), kind, remark, command))
    return drawn


def _embedded(picture: Picture, kind: str, remark: str, command: str) -> Embedded:
    content = base64.b64encode(render(figure := picture.figure(), "png", dpi=170)).decode()
    return Embedded(content, figure.get_figwidth(), explain("summaries", kind) + remark, command, kind in OF_LIBRARIES)


def _first_regions(scene: Scene) -> Scene:
    maps = sum(len(layer.maps) for layer in scene.layers)
    bins = accumulate(maps * (region.end - region.start) // scene.calls.resolution for region in scene.calls.regions)
    return scene.restricted(scene.calls.regions[: min(1 + sum(total < PILEUP_BINS for total in bins), PILEUP_REGIONS)])


def _has_few_samples(scene: Scene) -> bool:
    return min(scene.calls.strengths_by("sample", scene.samples).dropna().shape) < MIN_SAMPLES


def _split(scene: Scene) -> str | None:
    """How to divide the boundaries of a pileup: by what becomes of them, where that has one answer."""
    if scene.calls.kind == "compare" and len(scene.layers) == 2:
        return "change"
    return "pattern" if scene.calls.kind == "timecourse" else None


def _command(folder: Path | None, kind: str, maps: Any, conditions: list[str] | None, by: str | None) -> str:
    """A command to run beside the folder; or, for what was never a file, a call in Python."""
    named = named_maps(maps)
    if folder is None or not all(isinstance(source, str | Path) for _, source in named):
        options = {"kind": repr(kind), "map": named and "maps", "condition": conditions, "by": by and repr(by)}
        return f"tadloom.plot(result, {', '.join(f'{name}={value}' for name, value in options.items() if value)})"
    files = [(f"{name}=" if name else "") + Path(source).name for name, source in named]
    words = ["tadloom", "plot", folder.resolve().name, "--kind", kind]
    for flag, values in (("--map", files), ("--condition", conditions), ("--by", by and [by])):
        words += [flag, *values] if values else []
    return shlex.join([*words, "-o", f"{kind}.pdf"])
