"""The kinds of picture, and what each needs of a result."""

from collections.abc import Callable

from tadloom.errors import InputError
from tadloom.parallel import Runner
from tadloom.plots import cohorts, pileups, summaries
from tadloom.plots.colours import Colours
from tadloom.plots.scene import Scene
from tadloom.plots.style import Picture

REGION_KINDS = ("map", "mirror", "square", "ratio")
PILEUP_KINDS = ("boundary-pileup", "domain-pileup")
COHORT_KINDS = ("pca", "heatmap")
TABLE_KINDS = ("counts", "volcano", "trajectories", "sizes", "levels", "similarity", *COHORT_KINDS)
COLOURED_KINDS = (*REGION_KINDS, *PILEUP_KINDS, "similarity", "heatmap")
KINDS = (*REGION_KINDS, *PILEUP_KINDS, *TABLE_KINDS)


def default_kind(scene: Scene) -> str:
    return "mirror" if len(scene.layers) == 2 else "map"


def lacking(scene: Scene, kind: str) -> str | None:
    """What the kind needs and the scene does not have; None if it can be drawn."""
    calls = scene.calls
    if kind in ("mirror", "ratio") and len(scene.layers) != 2:
        return "two maps; name two conditions or samples of a comparison, consensus or time course with --condition"
    if kind == "square" and len(scene.layers) > 2:
        return "one map or two; name them with --condition"
    if kind in ("sizes", "levels", "domain-pileup") and scene.domains.empty:
        return "domains, and there are none"
    if kind == "counts" and calls.kind not in ("compare", "timecourse"):
        return "a result of compare or timecourse"
    if kind == "volcano" and ("changes" not in calls.tables or scene.changes.qvalue.isna().all()):
        return "tested changes, from compare or timecourse with the default method"
    if kind == "trajectories" and calls.kind != "timecourse":
        return "a result of timecourse"
    if kind in ("similarity", *COHORT_KINDS) and "strengths" not in calls.tables:
        return "a result of compare, consensus or timecourse"
    if kind in ("boundary-pileup", "counts", "trajectories", "similarity", *COHORT_KINDS) and scene.marks.empty:
        return "boundaries, and there are none"
    return None


def check_kind(scene: Scene, kind: str) -> None:
    if kind not in KINDS:
        raise InputError(f"there is no kind of picture {kind!r}; choose from {', '.join(KINDS)}, shares.")
    if need := lacking(scene, kind):
        possible = ", ".join(each for each in KINDS if not lacking(scene, each))
        raise InputError(f"--kind {kind} needs {need}. This result can be drawn as: {possible}.")


def summary_picture(
    scene: Scene, kind: str, runner: Runner, colours: Colours, by: str | None, color_by: str | None
) -> Picture:
    """A picture of any kind but those of a region. `by` splits a pileup."""
    pictures: dict[str, Callable[[], Picture]] = {
        "boundary-pileup": lambda: pileups.boundary_pileup(scene, by, colours, runner),
        "domain-pileup": lambda: pileups.domain_pileup(scene, by, colours, runner),
        "counts": lambda: summaries.counts(scene),
        "volcano": lambda: summaries.volcano(scene),
        "trajectories": lambda: summaries.trajectories(scene),
        "sizes": lambda: summaries.sizes(scene),
        "levels": lambda: summaries.levels(scene),
        "similarity": lambda: summaries.similarity(scene, colours),
        "pca": lambda: cohorts.pca(scene, color_by),
        "heatmap": lambda: cohorts.heatmap(scene, color_by, colours),
    }
    return pictures[kind]()
