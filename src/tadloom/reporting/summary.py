"""What a result says, in a few numbers and plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from tadloom.annotating.findings import findings as annotation_findings
from tadloom.biology.statistics import SIGNIFICANT
from tadloom.comparing.change_types import CHANGES
from tadloom.comparing.patterns import NO_CHANGE
from tadloom.evaluation.summary import findings as evaluation_findings
from tadloom.genome import format_size
from tadloom.intervals import EDGE
from tadloom.io.text import listing
from tadloom.plots.scene import DRAWN_RESULTS, Scene
from tadloom.results.result import Result
from tadloom.signal.noise import ENOUGH, REACH, sample_depth

_TITLES = {
    "annotate": "Variants, regions and genes among the domains",
    "evaluate": "Evaluation",
    "enrich peaks": "Annotations at boundaries",
    "enrich profile": "Profiles around boundaries",
    "enrich motifs": "Motifs at boundaries",
    "enrich genesets": "Enriched gene sets",
    "genes depth": "Genes in the hierarchy of domains",
    "genes expression": "Expression by level and size of domain",
    "genes hierarchy": "Genes whose depth changes",
    "genes coregulation": "Coregulated domains",
}


def title(result: Result) -> str:
    inputs, conditions = result.run.get("inputs", []), result.run.get("conditions", [])
    if result.kind == "call":
        return f"Domains of {inputs[0]['name']}"
    if result.kind == "compare":
        sides = result.summary.groupby("reference", sort=False).condition
        return "Changes " + "; ".join(f"from {reference} to {', '.join(others)}" for reference, others in sides)
    if result.kind == "timecourse":
        return f"Time course from {conditions[0]} to {conditions[-1]}"
    if result.kind == "consensus":
        return f"Consensus of {len(inputs)} samples"
    calls = [entry["name"] for entry in inputs if entry.get("role") == "calls"]
    what = _TITLES.get(result.kind, result.kind.capitalize())
    return f"{what}: {', '.join(calls)}" if calls else what


def headlines(result: Result) -> list[tuple[str, str]]:
    """The few numbers at the top, each with its meaning."""
    if result.kind not in DRAWN_RESULTS:
        return []
    lines = [(f"{len(result.boundaries):,}", "boundaries")]
    if result.kind == "compare":
        changed = result.changes[result.changes.change.isin(CHANGES)]
        lines.append((f"{len(changed.drop_duplicates(EDGE)):,}", "of them change"))
    elif result.kind == "timecourse":
        for ending, meaning in ((" appearing", "appear"), ("disappearing", "disappear")):
            lines.append((f"{result.boundaries.pattern.astype(str).str.endswith(ending).sum():,}", meaning))
    elif (domains := result.tables.get("domains")) is not None:
        lines.append((f"{len(domains):,}", "domains"))
        if len(domains):
            lines.append((format_size(round((domains.end - domains.start).median(), -3)), "median domain size"))
            lines.append((str(domains.level.max()), "deepest level"))
    if "cells" in result.tables:
        lines.append((f"{len(result.cells):,}", "cells"))
    elif (samples := len(result.run["inputs"])) > 1:
        lines.append((str(samples), "samples"))
    return [*lines, (format_size(result.run["resolution"]), "resolution")]


def findings(result: Result) -> Iterator[str]:
    if result.kind == "evaluate":
        yield from evaluation_findings(result.tables)
    if result.kind == "annotate":
        yield from annotation_findings(result.tables)
    if result.kind in ("compare", "timecourse") and "summary" in result.tables:
        for row in result.summary.itertuples():
            sentence = (
                f"From {row.reference} to {row.condition}, {row.changed:,} of {row.tested:,} tested boundaries change"
            )
            sentence += f": {row.stronger:,} stronger, {row.weaker:,} weaker." if row.changed else "."
            if row.trend in ("stronger", "weaker"):
                sentence += f" Taken together, boundaries are {row.trend} ({row.log2_change:+.2f} log2)."
            yield sentence
    if result.kind == "timecourse" and "verdict" in result.boundaries:
        unresolved = result.boundaries.verdict[result.boundaries.pattern == "unresolved"]
        if len(unresolved):
            steady = (unresolved == NO_CHANGE).sum()
            yield (
                f"Of the {len(unresolved):,} unresolved boundaries, {steady:,} show no change, and "
                f"{len(unresolved) - steady:,} change with an unclear pattern."
            )
    if result.kind.startswith("genes "):
        yield from _gene_findings(result.kind, result.tables)
    if (table := result.tables.get("enrichment")) is not None:
        yield _tests_in_words(table)
        for row in table[table.qvalue < SIGNIFICANT].nsmallest(3, "qvalue").itertuples():
            yield f"{row.annotation} ({row.group}): {row.fold_change:.2f} times the expected, q = {row.qvalue:.1g}."


def _gene_findings(kind: str, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if kind == "genes depth":
        for sample, genes in tables["genes"].groupby("sample", sort=False):
            inside, deepest = (genes.depth > 0).sum(), genes.depth.max()
            yield f"In {sample}, {inside:,} of {len(genes):,} genes lie in a domain, the deepest at level {deepest}."
    if kind == "genes hierarchy":
        for (first, last), genes in tables["genes"].groupby(["reference", "condition"], sort=False):
            up, down = ((genes.thc_class == name).sum() for name in ("up", "down"))
            yield f"From {first} to {last}, of {len(genes):,} genes {up:,} move much deeper, and {down:,} outward."
    if (tests := tables.get("tests", tables.get("coregulation"))) is not None:
        yield _tests_in_words(tests)


def _tests_in_words(tests: pd.DataFrame) -> str:
    return (
        f"{(tests.qvalue < SIGNIFICANT).sum():,} of {tests.qvalue.count():,} tests have a q-value under {SIGNIFICANT}."
    )


def sample_depths(scene: Scene) -> dict[int, float]:
    """The depth of each input, by its place: as the run recorded it, or else from the maps that are at hand."""
    if scene.calls.kind == "call" and scene.calls.run.get("depth") is not None:
        return {0: scene.calls.run["depth"]}
    opened = (pair for layer in scene.layers if layer.maps for pair in zip(layer.inputs, layer.maps, strict=True))
    return {i: sample_depth(contact_map, scene.calls.regions).per_bin for i, contact_map in opened}


def depth_in_words(depths: Mapping[int, float], run: Mapping[str, Any]) -> Iterator[str]:
    if not depths:
        return
    low, high, resolution = min(depths.values()), max(depths.values()), run["resolution"]
    shallow = [str(run["inputs"][i]["name"]) for i, depth in depths.items() if depth < ENOUGH]
    if len(depths) == 1:
        verdict, amount = f"The map is {'shallow' if shallow else 'deep enough'}", f"{low:,.0f}"
    else:
        which = f"Of the maps, {listing(shallow)} {'is' if len(shallow) == 1 else 'are'} shallow"
        verdict = which if shallow else "Every map is deep enough"
        amount = f"{low:,.0f} to {high:,.0f}"
    sentence = (
        f"{verdict} for bins of {format_size(resolution)}: a bin has {amount} contacts within "
        f"{format_size(REACH * resolution)}, and calls are stable from {ENOUGH}."
    )
    if 0 < 2 * low < high:
        sentence += f" The deepest has {high / low:.1f} times the contacts of the shallowest."
    yield sentence
