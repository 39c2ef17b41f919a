"""What a result says, the answer first: in plain words, a few numbers, and a gallery of its best rows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.annotating.findings import findings as annotation_findings
from tadloom.biology.statistics import SIGNIFICANT
from tadloom.calling.call import census
from tadloom.comparing.findings import findings as comparison_findings
from tadloom.evaluation.summary import findings as evaluation_findings
from tadloom.genome import format_size
from tadloom.intervals import EDGE
from tadloom.io.maps.agreement import summary_of
from tadloom.io.text import listing
from tadloom.plots.scene import DRAWN_RESULTS, Scene
from tadloom.reporting.methods import individuals, skipped
from tadloom.reporting.tables import changed, explain, ordered
from tadloom.reporting.viewer import drawn_layers
from tadloom.results.call_set import calls_of
from tadloom.results.folder import maps_of
from tadloom.results.result import Result
from tadloom.runs.revisit import sample_of
from tadloom.signal.noise import ENOUGH, REACH, sample_depth

GALLERY = 6
MOST_TOLD = 5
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
        return f"Consensus of {len(maps_of(result.run))} samples"
    calls = [entry["name"] for entry in inputs if entry.get("role") == "calls"]
    what = _TITLES.get(result.kind, result.kind.capitalize())
    return f"{what}: {', '.join(calls)}" if calls else what


def headlines(result: Result) -> list[tuple[str, str]]:
    """The few numbers at the top, each with its meaning."""
    if result.kind not in DRAWN_RESULTS:
        return []
    lines = [(f"{len(result.boundaries):,}", "boundaries")]
    if result.kind == "compare":
        changing = result.changes[changed("changes", result.changes)]
        lines.append((f"{len(changing.drop_duplicates(EDGE)):,}", "of them change"))
    elif result.kind == "timecourse":
        for ending, meaning in ((" appearing", "appear"), ("disappearing", "disappear")):
            lines.append((f"{result.boundaries.pattern.astype(str).str.endswith(ending).sum():,}", meaning))
    elif "domains" in result.tables:
        domains = calls_of(result, "the result").without_compartments().domains
        lines.append((f"{len(domains):,}", "domains"))
        lines += [(f"{len(result.loops):,}", "loops")] if len(result.tables.get("loops", ())) else []
        if len(domains):
            lines.append((format_size(round((domains.end - domains.start).median(), -3)), "median domain size"))
            lines.append((str(domains.level.max()), "deepest level"))
    if "cells" in result.tables:
        lines.append((f"{len(result.cells):,}", "cells"))
    elif (samples := len(maps_of(result.run))) > 1:
        lines.append((str(samples), "samples"))
    if people := individuals(result.run):
        lines.append((str(people), "individuals"))
    return [*lines, (format_size(result.run["resolution"]), "resolution")]


def findings(result: Result) -> Iterator[str]:
    """The answer, and then where none was sought."""
    kind, tables = result.kind, result.tables
    if kind == "call":
        yield f"The map has {'; '.join(census(tables))}."
    elif kind in ("compare", "timecourse", "consensus"):
        yield from comparison_findings(tables, result.run)
    elif kind == "annotate":
        yield from annotation_findings(tables)
    elif kind == "evaluate":
        yield from evaluation_findings(tables)
    elif "enrichment" in tables:
        yield from _enrichment_findings(tables["enrichment"], result.run.get("parameters", {}).get("permutations"))
    elif kind.startswith("genes "):
        yield from _gene_findings(kind, tables)
    else:
        yield from result.run.get("findings", [])
    if cause := result.run.get("without_loops"):
        yield f"No loops are called, as {cause}."
    if lacking := result.run.get("without_compartments"):
        yield f"No compartments are called on {summary_of(list(lacking.items()))}."
    for reason, places in skipped(result.run).items():
        yield f"Skipped {listing(places, 25)}: {reason}."


def _enrichment_findings(table: pd.DataFrame, permutations: int | None) -> Iterator[str]:
    """The largest significant effects, those among all boundaries before those in a group of them."""
    rows = table[table.qvalue <= SIGNIFICANT]
    order = np.lexsort([-rows.fold_change.fillna(1), rows.group != "all"])
    rows = rows.iloc[order[:MOST_TOLD]]
    # Folders from before `pvalue_is_floor` have the one-sided p-values that tell it.
    least = rows.reindex(columns=["pvalue_enrichment", "pvalue_depletion"]).min(axis=1)
    floors = rows.get("pvalue_is_floor", least * ((permutations or np.nan) + 1) < 1.5).fillna(False)
    for row, is_floor in zip(rows.itertuples(), floors, strict=True):
        group, floor = "" if row.group == "all" else f" ({row.group})", ", p at the floor" if is_floor else ""
        yield f"{row.annotation}{group}: {row.fold_change:.2f} times the expected ({_q(row.qvalue)}{floor})."
    yield _tests_in_words(table)
    if floors.any():
        yield "At the floor, no permutation was as extreme: the p-value is the least that so many can give."


def _q(qvalue: float) -> str:
    """A stored 0 was too small for a floating-point number."""
    return "q < 1e-300" if qvalue < 1e-300 else f"q = {qvalue:.2g}"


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
    significant = (tests.qvalue <= SIGNIFICANT).sum()
    return f"{significant:,} of {tests.qvalue.count():,} tests have a q-value of at most {SIGNIFICANT}."


class Card(NamedTuple):
    """A small picture of the gallery, which the page draws."""

    title: str
    caption: str
    subject: dict[str, Any]
    """The `table`, the `row`'s place in the page's order of it, and the two `layers` to mirror, if not all."""


def gallery(result: Result, scene: Scene) -> list[Card]:
    """The best variants, changes, or boundaries that change over time."""
    if "variants" in result.tables:
        return list(_variant_cards(result))
    if result.kind not in ("compare", "timecourse"):
        return []
    name = "changes" if result.kind == "compare" else "boundaries"
    table = ordered(name, result.tables[name]).reset_index(drop=True)
    names, drawn = [layer.name for layer in scene.layers], [layer.name for layer in drawn_layers(scene)]
    rows = table[changed(name, table)]
    rows = rows[rows.reference.isin(drawn) & rows.condition.isin(drawn)] if name == "changes" else rows
    cards = []
    for place, row in rows.drop_duplicates(EDGE).head(GALLERY).iterrows():
        pair = [row.reference, row.condition] if name == "changes" else _extremes(scene, row, drawn)
        kind = row.get("pattern") or row.change
        if kind == "strength":
            kind = "stronger" if row.strength_condition > row.strength_reference else "weaker"
        title = f"{row.chrom}:{row.position:,}, {kind}"
        subject = {"table": name, "row": place, "layers": [names.index(each) for each in pair]}
        cards.append(Card(title, _change_in_words(row.dropna(), name), subject))
    return cards


def _extremes(scene: Scene, boundary: pd.Series, times: list[str]) -> list[str]:
    """The times at which a boundary is weakest and strongest, in their order."""
    table = scene.calls.tables["strengths"]
    own = table[(table.chrom == boundary.chrom) & (table.position == boundary.position)]
    by_strength = own.groupby("condition").strength.mean().reindex(times).dropna().sort_values().index
    return sorted(by_strength[[0, -1]], key=times.index) if len(by_strength) > 1 else [times[0], times[-1]]


def _change_in_words(row: pd.Series, table: str) -> str:
    """`row` lacks the columns that are NA."""
    span = " from first to last" if table == "boundaries" else ""
    words = [f"strength {row.log2_change:+.2f} log2{span}"] if "log2_change" in row else []
    words += [_q(row.qvalue)] if "qvalue" in row else []
    words += [f"near {listing(row.genes.split(','), 3)}"] if "genes" in row else []
    words += [f"caution: {row.caution}"] if "caution" in row else []
    return ", ".join(words)


def _variant_cards(result: Result) -> Iterator[Card]:
    table = result.variants.reset_index(drop=True)
    rows = table[table.reason.isna()].drop_duplicates("variant").head(GALLERY)
    for place, row in rows.iterrows():
        title = f"{row.variant}, {row.get('grade') or row.outcome}"
        caption = f"{row.type} {row.chrom}:{row.start:,}" + (f"-{row.end:,}" if row.end > row.start else "")
        yield Card(title, caption, {"table": "variants", "row": place})


def depths(result: Result, scene: Scene | None) -> dict[int, float]:
    """The depth of each input, by its place: as the run recorded it, or else from the maps that are at hand."""
    if scene is None or result.kind not in DRAWN_RESULTS:
        return {}
    if result.kind == "call" and result.run.get("depth") is not None:
        return {0: result.run["depth"]}
    if "libraries" in result.tables:
        stored = dict(zip(result.libraries["sample"], result.libraries.depth, strict=True))
        return {i: stored[name] for i, name in enumerate(map(sample_of, maps_of(result.run))) if name in stored}
    opened = (pair for layer in scene.layers if layer.maps for pair in zip(layer.inputs, layer.maps, strict=True))
    return {i: sample_depth(contact_map, scene.calls.regions).per_bin for i, contact_map in opened}


def limits(result: Result, depths: Mapping[int, float]) -> Iterator[str]:
    """What the answer rests on: the cautions among the changes, and the depth of the maps."""
    if "variants" in result.tables:
        yield "Each effect is a prediction from the map without the variant, and not a diagnosis."
    if "caution" in (changes := result.tables.get("changes", pd.DataFrame())):
        for caution, count in changes.caution[changed("changes", changes)].value_counts().items():
            yield f"`caution` is “{caution}” for {count:,} of the changes. {explain('terms', str(caution))}"
    if not depths:
        return
    low, high, resolution = min(depths.values()), max(depths.values()), result.run["resolution"]
    shallow = [sample_of(result.run["inputs"][i]) for i, depth in depths.items() if depth < ENOUGH]
    if len(depths) == 1:
        verdict, amount = f"The map is {'shallow' if shallow else 'deep enough'}", f"{low:,.0f}"
    else:
        which = f"Of the maps, {listing(shallow)} {'is' if len(shallow) == 1 else 'are'} shallow"
        verdict, amount = which if shallow else "Every map is deep enough", f"{low:,.0f} to {high:,.0f}"
    yield (
        f"{verdict} for bins of {format_size(resolution)}: a bin has {amount} contacts within "
        f"{format_size(REACH * resolution)}, and calls are stable from {ENOUGH}."
    )
