"""What a result says, in a few numbers and plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from tadloom.evaluation.evidence import findings as evaluation_findings
from tadloom.genome import format_size
from tadloom.plots.marks import CHANGES
from tadloom.plots.scene import KINDS
from tadloom.reporting.viewer import NEAR
from tadloom.results.result import Result

_TITLES = {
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
        return f"Changes from {conditions[0]} to {', '.join(conditions[1:])}"
    if result.kind == "timecourse":
        return f"Time course from {conditions[0]} to {conditions[-1]}"
    if result.kind == "consensus":
        return f"Consensus of {len(inputs)} samples"
    calls = [entry["name"] for entry in inputs if entry.get("role") == "calls"]
    what = _TITLES.get(result.kind, result.kind.capitalize())
    return f"{what}: {', '.join(calls)}" if calls else what


def headlines(result: Result) -> list[tuple[str, str]]:
    """The few numbers at the top, each with its meaning."""
    if result.kind not in KINDS:
        return []
    lines = [(f"{len(result.boundaries):,}", "boundaries")]
    if result.kind == "compare":
        changed = result.changes[result.changes.change.isin(CHANGES.keys() - {"non-overlap"})]
        lines.append((f"{len(changed.drop_duplicates(['chrom', 'position'])):,}", "of them change"))
    elif result.kind == "timecourse":
        for ending, meaning in ((" appearing", "appear"), ("disappearing", "disappear")):
            lines.append((f"{result.boundaries.pattern.astype(str).str.endswith(ending).sum():,}", meaning))
    elif (domains := result.tables.get("domains")) is not None:
        lines.append((f"{len(domains):,}", "domains"))
        if len(domains):
            lines.append((format_size(round((domains.end - domains.start).median(), -3)), "median domain size"))
            lines.append((str(domains.level.max()), "deepest level"))
    if (samples := len(result.run["inputs"])) > 1:
        lines.append((str(samples), "samples"))
    return [*lines, (format_size(result.run["resolution"]), "resolution")]


def findings(result: Result) -> Iterator[str]:
    if result.kind == "evaluate":
        yield from evaluation_findings(result.tables)
    if result.kind in ("compare", "timecourse") and "summary" in result.tables:
        for row in result.summary.itertuples():
            sentence = (
                f"From {row.reference} to {row.condition}, {row.changed:,} of {row.tested:,} tested boundaries change"
            )
            sentence += f": {row.stronger:,} stronger, {row.weaker:,} weaker." if row.changed else "."
            if row.trend in ("stronger", "weaker"):
                sentence += f" Taken together, boundaries are {row.trend} ({row.log2_change:+.2f} log2)."
            yield sentence
    if (table := result.tables.get("enrichment")) is not None:
        sure = table[table.qvalue < 0.05]
        yield f"{len(sure):,} of {table.qvalue.notna().sum():,} tests have a q-value under 0.05."
        for row in sure.nsmallest(3, "qvalue").itertuples():
            yield f"{row.annotation} ({row.group}): {row.fold_change:.2f} times the expected, q = {row.qvalue:.1g}."


def depth_in_words(depths: Mapping[str, float], run: Mapping[str, Any]) -> Iterator[str]:
    """`depths` holds, for each map, the contacts of an average bin with the bins within `NEAR`."""
    if not depths:
        return
    amounts = [f"{depth:,.0f}" if depth >= 100 else f"{depth:.2g}" for depth in depths.values()]
    each = (
        amounts[0] if len(depths) == 1 else ", ".join(f"{n} in {name}" for n, name in zip(amounts, depths, strict=True))
    )
    reach = format_size(max(NEAR, run["resolution"]))
    sentence = f"Depth, as the contacts of an average bin with others within {reach}: {each}."
    if 0 < 2 * min(depths.values()) < max(depths.values()):
        sentence += f" The deepest map has {max(depths.values()) / min(depths.values()):.1f} times the contacts of the"
        sentence += " shallowest; the pictures scale all to one depth."
    yield sentence
