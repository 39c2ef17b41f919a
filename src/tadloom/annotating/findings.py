"""What the tables of `annotate` say, in sentences. Folders from before variants were graded are told without grades."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from tadloom.genome import Region
from tadloom.io.text import listing
from tadloom.io.variants import DELETION, DUPLICATION, INVERSION, TRANSLOCATION

MOST_TOLD = 5
"""Variants that get a sentence among the findings."""
_NOUNS = {DELETION: "deletion", DUPLICATION: "duplication", INVERSION: "inversion", TRANSLOCATION: "translocation"}
_VERBS = {"removed": "removes", "moved": "moves", "copied": "copies"}
_VERBS |= {"deleted": "deletes", "duplicated": "duplicates", "disrupted": "breaks"}


def findings(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The best variants first; then each table of answers in sum, and each reason why rows have none."""
    sentences: list[str] = []
    if "variants" in tables:
        sentences += variant_sentences(tables, MOST_TOLD).tolist() or ["The file lists no variant."]
    for name in ("variants", "regions", "pairs"):
        if name in tables:
            sentences += _in_sum(name, tables[name])
    if "compartment_switch" in tables.get("boundaries", ()):
        switches = tables["boundaries"]["compartment_switch"]
        sentences.append(f"{switches.sum():,} of {switches.count():,} boundaries with an eigenvector are A/B switches.")
    return sentences


def _in_sum(name: str, table: pd.DataFrame) -> Iterator[str]:
    is_comparison = "differs" in table and "condition" in table and len(table) > 0
    table = table.filter(["condition", "differs", "reason", "depth", "same_domain", "outcome", "grade", "excluded"])
    for condition, rows in table.groupby("condition", observed=True, sort=False) if is_comparison else [(None, table)]:
        if len(answered := rows[rows["reason"].isna()]):
            yield ("" if condition is None else f"{condition}: ") + _counted(name, answered)
    if is_comparison:
        yield f"The conditions differ for {rows['differs'].count():,} of {len(rows):,} {name}."
    for reason, count in rows["reason"].value_counts().loc[lambda counts: counts > 0].items():
        yield f"No answer for {count:,} of {len(rows):,} {name}: {reason}."
    if name == "variants" and "excluded" in rows and (count := rows["excluded"].count()):
        yield f"Ranked last, as filtered out or not carried: {count:,} of {len(rows):,} variants."


def _counted(name: str, rows: pd.DataFrame) -> str:
    if name == "regions":
        return f"{(rows['depth'] > 0).sum():,} of {len(rows):,} regions lie in a domain."
    if name == "pairs":
        return f"{rows['same_domain'].sum():,} of {len(rows):,} pairs share a domain."
    if "grade" in rows:
        title, counts = "Grades", rows["grade"].value_counts().reindex(["strong", "moderate", "weak", "none"]).dropna()
    else:
        title, counts = "Outcomes", rows["outcome"].value_counts()
    parts = ", ".join(f"{count:,.0f} {kind}" for kind, count in counts.items() if count)
    return f"{title} of {len(rows):,} variant{'s' * (len(rows) > 1)}: {parts}."


def variant_sentences(tables: Mapping[str, pd.DataFrame], most: int | None = None) -> pd.Series:
    """For each row of `variants`, or the first `most`, what it does to which genes."""
    variants, genes_of = tables["variants"][:most], defaultdict(list)
    is_comparison = "differs" in variants and "condition" in variants
    if (genes := tables.get("variant_genes")) is not None:
        for gene in genes[genes["variant"].isin(variants["variant"])].itertuples():
            genes_of[gene.variant, gene.condition if is_comparison else None].append(gene)
    sentences = []
    for row in variants.to_dict("records"):
        condition = row["condition"] if is_comparison else None
        sentence = _sentence(
            {name: value for name, value in row.items() if pd.notna(value)}, genes_of[row["variant"], condition]
        )
        sentences.append(sentence if condition is None else f"In {condition}, {sentence[0].lower()}{sentence[1:]}")
    return pd.Series(sentences, variants.index, dtype="str")


def _sentence(variant: dict[Any, Any], genes: list[Any]) -> str:
    """`variant` lacks the columns that are NA."""
    noun = _NOUNS.get(variant.get("type", ""), "variant")
    subject = f"The {noun}" if variant["variant"] == noun else f"The {noun} {variant['variant']}"
    subject += f" ({variant['excluded']})" if "excluded" in variant else ""
    deeds = list(_deeds(variant, genes))
    if "reason" in variant:
        return f"{subject} has no grade ({variant['reason']}){'; it ' * bool(deeds)}{_in_words(deeds)}."
    if (grade := variant.get("grade")) == "none":
        subject += " changes no insulation: it"
    elif grade:
        among = f" (above {int(variant['percentile'])}% of random ones like it)" if "percentile" in variant else ""
        subject += f" is {grade}{among}: it"
    ending = ". Its other end is off the map." if "unmapped_end" in variant else "."
    return f"{subject} {_in_words(deeds)}{ending}"


def _deeds(variant: dict[Any, Any], genes: list[Any]) -> Iterator[str]:
    if count := int(variant.get("boundaries", 0)):
        yield f"{_VERBS[variant['action']]} {count:,} boundar{'y' if count == 1 else 'ies'}"
    elif "outcome" in variant:
        is_quiet = variant["outcome"] in ("within a domain", "outside domains")
        yield f"lies {variant['outcome']}" if is_quiet else "joins two chromosomes"
    for effect in ("deleted", "duplicated", "disrupted"):
        if names := [gene.gene for gene in genes if gene.effect == effect]:
            yield f"{_VERBS[effect]} {listing(names, 3)}"
    partners = defaultdict(list)
    for gene in (each for each in genes if each.effect == "rewired"):
        is_known = pd.notna(gene.new_start) and pd.notna(gene.new_end)
        partner = str(Region(gene.new_chrom, int(gene.new_start), int(gene.new_end))) if is_known else gene.new_chrom
        if pd.notna(regions := getattr(gene, "regions", None)):
            partner = f"{listing(str(regions).split(','), 3)} in {partner}"
        partners[partner].append(gene.gene)
    for partner, names in list(partners.items())[:2]:
        yield f"brings {listing(names, 3)} into contact with {partner}"


def _in_words(parts: list[str]) -> str:
    return ", and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
