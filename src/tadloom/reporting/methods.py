"""The record of a run: as small tables, and as a paragraph to adapt for a paper, with its references."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from tadloom import __version__
from tadloom.genome import Region, format_size
from tadloom.reporting.tables import explain
from tadloom.results.folder import maps_of
from tadloom.results.result import Result

_INPUT_COLUMNS = ("role", "name", "condition", "time", "batch", "format", "total_contacts", "depth", "path")
_MAX_LISTED = 30


class FactTable(NamedTuple):
    columns: dict[str, str]
    """Each with its meaning, unless that is plain."""
    rows: list[list[str]]


def libraries(result: Result) -> FactTable:
    """The table of libraries, whole, with each one's flag beside its name."""
    table = result.tables.get("libraries", pd.DataFrame())
    names = list(dict.fromkeys([*table.filter(["sample", "condition", "flag"]), *table]))
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return _listing(rows, names, "columns", "libraries")


def records(run: Mapping[str, Any], depths: Mapping[int, float]) -> dict[str, FactTable]:
    """The small tables by title. `depths` holds the depth of the inputs for which it is known, by their place."""
    inputs = [entry | {"depth": depths.get(i) and round(depths[i])} for i, entry in enumerate(run.get("inputs", []))]
    settings = {"resolution": run.get("resolution") and format_size(run["resolution"]), "assembly": run.get("assembly")}
    settings["regions"] = name_regions(run) or None
    settings |= run.get("parameters", {}) | {"model": (run.get("model") or {}).get("name")}
    explained = [[name, _text(value), explain("settings", name)] for name, value in settings.items() if _text(value)]
    return {
        "Inputs": _listing(inputs, _INPUT_COLUMNS),
        "Annotations": _listing(run.get("annotations", []), ("name", "match_rate")),
        "Settings": FactTable(dict.fromkeys(["setting", "value", "meaning"], ""), explained),
        "Skipped": _listing([{"reason": why, "where": at} for why, at in skipped(run).items()], ("reason", "where")),
    }


def skipped(run: Mapping[str, Any]) -> dict[str, list[str]]:
    """The chromosomes or regions that were skipped, by the reason."""
    places = defaultdict(list)
    for entry in run.get("skipped", []):
        places[entry["reason"]].append(entry.get("chrom") or entry.get("region", ""))
    return places


def individuals(run: Mapping[str, Any]) -> int:
    """How many the sample sheet names."""
    return len({row["individual"] for row in run.get("samples") or [] if row.get("individual")})


def name_regions(run: Mapping[str, Any]) -> list[str]:
    """What was analysed; a whole chromosome by its name alone."""
    sizes = run.get("chromsizes", {})
    regions = [Region(*each) for each in run.get("regions", [])]
    named = [each.chrom if each[1:] == (0, sizes.get(each.chrom)) else str(each) for each in regions]
    return named or list(run.get("parameters", {}).get("regions") or [])


def _listing(
    entries: Sequence[Mapping[Any, Any]], columns: Sequence[str], section: str = "settings", within: str = ""
) -> FactTable:
    """Without the columns that are empty. The glossary's `section` explains the others."""
    filled = [name for name in columns if any(entry.get(name) is not None for entry in entries)]
    meanings = {name.replace("path", "file").replace("_", " "): explain(section, name, within) for name in filled}
    return FactTable(meanings, [[_text(entry.get(name)) for name in filled] for entry in entries])


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        more = f" and {len(value) - _MAX_LISTED:,} more" if len(value) > _MAX_LISTED else ""
        return ", ".join(map(_text, value[:_MAX_LISTED])) + more
    if isinstance(value, dict):
        return _text([f"{name}: {_text(each)}" for name, each in value.items()])
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)


_MAX_NAMED = 30
_REFERENCES = {
    "Liu et al. 2025": (
        "Liu, Liu and Liu (2025). BINDER achieves accurate identification of hierarchical TADs by comprehensively "
        "characterizing consensus TAD boundaries. Genome Research. doi:10.1101/gr.279647.124"
    ),
    "Cresswell and Dozmorov 2020": (
        "Cresswell and Dozmorov (2020). TADCompare: an R package for differential and temporal analysis of "
        "topologically associated domains. Frontiers in Genetics. doi:10.3389/fgene.2020.00158"
    ),
}

_CALLING = (
    "Its default method scores every edge between two bins with a neural network that reads observed over expected "
    "contacts at several scales, chooses nested domains by two further networks and by the variance of contacts that "
    "the domains explain, and assigns levels as in BINDER (Liu et al. 2025)."
)
_CALLING_0_1 = (
    "Its default method scores every edge between two bins with neural networks that read observed over expected "
    "contacts, chooses nested domains by dynamic programming, and assigns levels as in BINDER (Liu et al. 2025)."
)
_UNSCORED = (
    ", except for the {:,} where a domain ends at an unmeasurable gap or at the end of a region; those cannot be "
    "scored, and are listed with a score of 0"
)
_GRADED = (
    "For each variant, the contact gained across its junctions was predicted from the summed strengths of the "
    "boundaries between loci before and after it, graded, and ranked among random variants of its type and size."
)
_JOINT = "The conditions' domains were called jointly, and differ only at boundaries that were gained or lost."
_MODEL = (
    "Each condition's domains were called on the sum of its maps, and all their boundaries were measured in every "
    "library. Libraries were given a scale, as in DESeq2, and a quality weight and moderated variances, as in limma."
)
_FEATURES = {
    "loops": "Loops were dots that exceeded the contact on their row, their column and their ring, at a false "
    "discovery rate of 0.05; the corners of likely domains had higher prior odds.",
    "compartments": "Compartments were the eigenvector of distant observed over expected contacts that varied most "
    "over short stretches. Domains that it explained, or that were over 4 Mb long, were not counted as TADs.",
}
_CHOICES = {
    "min_size": "Domains under {min_size:,} bp were left out.",
    "max_size": "Domains over {max_size:,} bp were left out.",
    "flat": "One set of domains that do not overlap was kept.",
}
_GIVEN = "The boundaries were the ends of the domains given in {lists}, each moved to the nearest edge between bins."
_STRENGTH = (
    "A boundary's strength is the log2 ratio of observed over expected contacts within its flanks to those across it, "
    "at equal distances; a flank reaches to the next boundary that insulates, and at most {window} bins ({span})."
)
_CELLS = (
    "The calls are those of the sum of {cells:,} single cells. Each cell was also called alone, without imputation."
)
_TEST = (
    "Differences in strength were tested against a minimum change of {min_change} log2, at a false discovery rate of "
    "{fdr} (Benjamini-Hochberg). {noise}"
)
_SPECTRAL = (
    "Boundary scores are the standardised gaps between the eigenvectors of neighbouring bins, in windows of {window} "
    "bins, as in TADCompare (Cresswell and Dozmorov 2020)."
)
_FURTHER = {
    "design": "Each boundary's strengths were fitted with the linear model {design}.",
    "sets": "The mean change of the boundaries within {set_distance} bp of each set of sites was compared with that of "
    "the others, against circular shifts of the set along the boundaries.",
}
_PATTERNS = "Boundaries were classed by the patterns over time of Cresswell and Dozmorov 2020."

_OPENINGS = {
    "call": "Nested domains and their boundaries were called",
    "compare": "Boundaries were compared between conditions",
    "consensus": "Consensus boundaries were found",
    "timecourse": "Boundaries were followed over time",
    "evaluate": "Calls were evaluated",
}
_SENTENCES = {
    ("call", "tadloom"): [_CALLING, "Boundaries needed a score of at least {min_score}{unscored}."],
    ("call", "binder"): [
        "The method was BINDER (Liu et al. 2025), with {normalization} normalisation: community detection and a "
        "neural network must agree on a boundary, and a domain is a span that forms one community."
    ],
    ("compare", "tadloom"): [_CALLING, _STRENGTH, _TEST, "The types of change follow Cresswell and Dozmorov 2020."],
    ("compare", "tadcompare"): [
        _SPECTRAL,
        "A boundary scores over {boundary_cutoff}, and is differential if its differential score exceeds "
        "{differential_cutoff} in size. This method has no model of noise, and gives no p-values.",
    ],
    ("consensus", "tadloom"): [_CALLING, "Boundaries were kept if {enough} supported them."],
    ("consensus", "tadcompare"): [
        _SPECTRAL,
        "Boundaries were kept if they scored {boundary_cutoff} or more in {where}.",
    ],
    ("timecourse", "tadloom"): [_CALLING, _STRENGTH, _TEST, _PATTERNS],
    ("timecourse", "tadcompare"): [_SPECTRAL, "A boundary is present at a score of {boundary_cutoff}.", _PATTERNS],
}
_ANALYSES = {
    "enrich peaks": "Annotations within {flank} of boundaries were compared with those at other measurable edges, by "
    "{permutations} permutations, after Cresswell and Dozmorov 2020.",
    "enrich profile": "Annotations were averaged by their distance from the boundaries, up to {flank}, "
    "after Liu et al. 2025.",
    "enrich motifs": "Motifs at boundaries, and their orientation, were counted, after Liu et al. 2025.",
    "enrich genesets": "Gene sets were tested for over-representation, after Cresswell and Dozmorov 2020.",
    "genes depth": "A gene's depth is the highest level of a domain that holds it (Liu et al. 2025).",
    "genes expression": "Expression was compared between levels and lengths of domains, after Liu et al. 2025.",
    "genes hierarchy": "Genes were classed by the change in their depth between samples, after Liu et al. 2025.",
    "annotate": "Intervals were placed among the domains and boundaries.",
    "genes coregulation": "Domains whose genes move together were counted against permutations, after Liu et al. 2025.",
}
_EVIDENCE = {
    "peaks": "Precision is the share of boundaries with a peak within half a bin (Liu et al. 2025); its chance level "
    "is that of the same boundaries moved by 5 to 20 bins.",
    "agreement": "Boundaries and domains were matched one to one with those of the other set, nearest pairs first.",
    "convergence": "Convergence is the share of domains with a CTCF motif at both ends whose motifs point inward.",
    "fit": "TAD-adjR2 is the adjusted share of the variance of balanced contacts, at each distance, that the means "
    "of the innermost domains explain.",
    "downsampling": "The map was thinned at random, {repeats} times for each fraction, and called again, after "
    "Liu et al. 2025.",
}


def describe(result: Result) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites."""
    values = _values(result)
    paragraph = " ".join([_opening(result), *(sentence.format_map(values) for sentence in _sentences(result))]).strip()
    return paragraph, [reference for key, reference in _REFERENCES.items() if key in paragraph]


def _opening(result: Result) -> str:
    run = result.run
    words = [_OPENINGS.get(result.kind, "The analysis was done")]
    if regions := name_regions(run):
        words.append(f"on {_in_prose(regions)}")
    if run.get("assembly"):
        words.append(f"{'of' if regions else 'on'} the assembly {run['assembly']}")
    if run.get("resolution"):
        words.append(f"at {format_size(run['resolution'])} resolution")
    opening = " ".join([*words, f"with tadloom {run.get('tadloom_version', __version__)}."])
    if result.kind not in ("compare", "consensus", "timecourse"):
        return opening
    groups = [f"{len(samples)} of {name}" for name, samples in run.get("members", {}).items()]
    count = len(maps_of(run))
    people = f" from {individuals(run)} individuals" if individuals(run) else ""
    return f"{opening} There were {count} samples{people}{f' ({_text(groups)})' if count > len(groups) > 0 else ''}."


def _in_prose(regions: list[str]) -> str:
    if len(regions) > _MAX_NAMED:
        return f"{len(regions):,} {'regions' if any(':' in each for each in regions) else 'chromosomes or scaffolds'}"
    listed = " and ".join(filter(None, [", ".join(regions[:-1]), regions[-1]]))
    return f"chromosome{'s' * (len(regions) > 1)} {listed}" if len(regions[0]) <= 3 else listed


def _sentences(result: Result) -> list[str]:
    parameters = result.run.get("parameters", {})
    if result.kind == "evaluate":
        return [_EVIDENCE[name] for name in result.tables if name in _EVIDENCE]
    sentences = _SENTENCES.get((result.kind, parameters.get("method")), [_ANALYSES.get(result.kind, "")])
    if result.kind == "compare" and parameters.get("domains"):
        sentences = [_GIVEN, *(sentence for sentence in sentences if sentence != _CALLING)]
    networks = [each["name"] for each in (result.run.get("model") or {}).get("with", [])]
    if "tadloom-span-loops" in networks:  # Only release 0.1 had it.
        sentences = [_CALLING_0_1 if sentence == _CALLING else sentence for sentence in sentences]
    if "own_domains" in result.tables and not parameters.get("domains"):
        sentences = [*sentences, _MODEL if "libraries" in result.tables else _JOINT]
    sentences = [*sentences, *(sentence for name, sentence in _FEATURES.items() if len(result.tables.get(name, ())))]
    if "grade" in result.tables.get("variants", ()):
        sentences = [*sentences, _GRADED]
    further = _CHOICES if result.kind == "call" else _FURTHER
    sentences = [*sentences, *(sentence for option, sentence in further.items() if parameters.get(option))]
    return [*sentences, _CELLS] if "cells" in result.tables else sentences


def _values(result: Result) -> dict[str, Any]:
    """What the sentences' blanks are filled with."""
    run, parameters = result.run, result.run.get("parameters", {})
    unscored = (result.boundaries.score == 0).sum() if result.kind == "call" else 0
    return defaultdict(lambda: "the default", parameters) | {
        "noise": " ".join(run[key]["description"] for key in ("noise", "further_noise") if run.get(key)),
        "enough": "any sample" if parameters.get("union") else "most samples",
        "where": "any sample" if parameters.get("union") else "the median over samples",
        "span": format_size((parameters.get("window") or 0) * (run.get("resolution") or 0)),
        "flank": format_size(parameters.get("flank") or 0),
        "lists": ", ".join(each.replace("in memory", "a table") for each in parameters.get("domains") or []),
        "unscored": _UNSCORED.format(unscored) if unscored else "",
        "cells": len(result.tables.get("cells", ())),
    }
