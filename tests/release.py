"""What a release offers, and how to freeze it: `python tests/release.py NAME` writes tests/released/NAME.

Run it once for each release, with that release's code, and name it by its version or commit. A frozen folder is never
edited.
"""

import contextlib
import inspect
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import get_args
from unittest import mock

import click
import numpy as np
import pandas as pd
from click.testing import CliRunner

import tadloom
from tadloom.cli import tadloom as root

FROZEN = Path(__file__).with_name("released")
MAP, SHEET = "maps/control-1.cool", "--samples maps/samples.tsv"
GENES, EXPRESSION = "--genes genes.bed", "--genes genes.bed --expression tpm.tsv"
RUNS = {
    "maps": "simulate --changes --length 4Mb --length 3Mb -r 25kb --contacts 2e6",
    "call": f"call {MAP} -p 1",
    "call-binder": f"call {MAP} --method binder --columns binder -p 1",
    "call-cells": "call --samples cells.tsv -p 1",
    "compare": f"compare {SHEET} -p 1",
    "compare-domains": f"compare {SHEET} --domains call/domains.bed -p 1",
    "compare-design": f"compare {SHEET} --design ~condition --sets peaks.bed -p 1",
    "compare-tadcompare": f"compare {MAP} maps/treated-1.cool --method tadcompare --columns tadcompare -p 1",
    "consensus": f"consensus {SHEET} --union -p 1",
    "consensus-tadcompare": f"consensus {SHEET} --method tadcompare --boundary-cutoff 2 --columns tadcompare -p 1",
    "timecourse": f"timecourse {MAP} maps/control-2.cool maps/treated-1.cool -p 1",
    "timecourse-tadcompare": f"timecourse {SHEET} --method tadcompare --boundary-cutoff 2 --columns tadcompare -p 1",
    "annotate": f"annotate compare --regions peaks.bed --pairs pairs.bedpe --variants variants.bed {GENES}",
    "enrich-peaks": "enrich peaks compare --peaks peaks.bed --permutations 200",
    "enrich-profile": f"enrich profile call --peaks peaks.bed {GENES} --flank 100kb --clusters 2",
    "enrich-motifs": "enrich motifs call --motifs CTCF.jaspar --fasta genome.fa --flank 50 --threshold 2e-5",
    "enrich-genesets": f"enrich genesets call {GENES} --gmt sets.gmt",
    "genes-depth": f"genes depth call {GENES}",
    "genes-expression": f"genes expression call {EXPRESSION} --expression-columns control",
    "genes-hierarchy": f"genes hierarchy compare {EXPRESSION} --min-thc 1",
    "genes-coregulation": f"genes coregulation compare {EXPRESSION} --permutations 20",
    "evaluate": f"evaluate call --peaks peaks.bed --against call-binder --motifs peaks.bed --map {MAP} "
    "--downsample --fractions 0.5 --repeats 1 -p 1",
}
"""For each frozen result folder, the command that made it. Later ones read earlier ones."""


def command(line):
    outcome = CliRunner().invoke(root, line.split(), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output


def write_annotations():
    """Peaks, genes, expression, gene sets, pairs, variants, a motif, a genome and cells for the maps in `maps`."""
    rng, truth = np.random.default_rng(0), pd.read_table("maps/truth.tsv")
    sizes = json.loads(Path("maps/run.json").read_text())["chromsizes"]
    sites = [(*site, strand) for site in zip(truth.chrom, truth.position, strict=True) for strand in "+-"]
    spans = [(chrom, start) for chrom, size in sizes.items() for start in range(20_000, size - 20_000, 70_000)]
    names = [f"G{number}" for number in range(len(spans))]
    files = {
        "peaks.bed": [(chrom, at, at + 200, ".", 0, strand) for chrom, at, strand in sites],
        "genes.bed": [(chrom, at, at + 5000, name, 0, "+") for (chrom, at), name in zip(spans, names, strict=True)],
        "tpm.tsv": [("gene", "control", "treated"), *((name, *rng.integers(0, 4000, 2) / 100) for name in names)],
        "sets.gmt": [(f"set{first}", "", *names[first::4]) for first in range(4)],
        "pairs.bedpe": [(chrom, at, at + 1000, chrom, at + 15_000, at + 16_000) for chrom, at in spans[::5]],
        "variants.bed": [("chr1", 900_000, 1_600_000, "one", "DEL"), ("chr2", 500_000, 1_500_000, "two", "INV")],
        "cells.tsv": [("sample", "path"), ("a", MAP), ("b", "maps/control-2.cool")],
        "CTCF.jaspar": [
            (">MA0 CTCF",),
            *((base, "[", *(17 if base == best else 1 for best in "CCAGGGGGC"), "]") for base in "ACGT"),
        ],
    }
    for name, rows in files.items():
        Path(name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    with Path("genome.fa").open("wb") as file:
        for chrom, size in sizes.items():
            file.write(
                b">%s\n%s\n" % (chrom.encode(), np.frombuffer(b"ACGT", "u1")[rng.integers(0, 4, size)].tobytes())
            )


def python_interface():
    """For each public function and method, its parameters in order, each with its kind and default."""
    public = {name: getattr(tadloom, name) for name in tadloom.__all__} | {"Result.write": tadloom.Result.write}
    described = {}
    for name, member in public.items():
        described[name] = parameters = {}
        if inspect.isclass(member) and issubclass(member, Exception):
            continue
        for each in inspect.signature(member).parameters.values():
            if each.kind is each.VAR_KEYWORD:
                parameters |= dict.fromkeys(get_args(each.annotation)[0].__annotations__, "KEYWORD_ONLY = None")
            else:
                parameters[each.name] = each.kind.name + ("" if each.default is each.empty else f" = {each.default!r}")
    return described


def command_interface(group=root, path="tadloom"):
    """For each command, its flags and its numbered arguments, each with what it accepts."""
    described = {}
    for name in group.list_commands(None):
        if isinstance(member := group.get_command(None, name), click.Group):
            described |= command_interface(member, f"{path} {name}")
            continue
        described[f"{path} {name}"] = parameters = {}
        for place, each in enumerate(member.get_params(click.Context(member, help_option_names=[]))):
            words = ["required"] * each.required + ["repeatable"] * (each.multiple or each.nargs < 0)
            words += ["switch" if getattr(each, "is_flag", False) else f"takes {abs(each.nargs)}"]
            words += [f"choice {choice}" for choice in getattr(each.type, "choices", ())]
            parameters |= dict.fromkeys(each.opts if isinstance(each, click.Option) else [f"#{place}"], words)
    return described


def _train_small_models(folder):
    """Each method's model, with narrow layers so that the files stay small, and the scores that it gives."""
    from tadloom.training import train

    command("simulate --length 20Mb --length 20Mb --length 20Mb -o training")
    truth = pd.read_table("training/truth.tsv")
    for method, recipe in (("tadloom", train.TadloomRecipe), ("binder", train.BinderRecipe)):
        with mock.patch.object(recipe, "plan", recipe.plan._replace(hidden_layers=(12, 6), members=1)):
            peaks, output = truth.assign(start=truth.end - 100), folder / f"{method}.npz"
            tadloom.train("training/map.cool", peaks=peaks, output=output, method=method, nproc=1)
        scores = tadloom.call(MAP, method=method, model=output, nproc=1).scores[["chrom", "position", "score"]]
        scores.to_csv(folder / f"{method}-scores.tsv", sep="\t", index=False)


def freeze(folder):
    folder.mkdir(parents=True)
    interface = {"python": python_interface(), "commands": command_interface(), "runs": RUNS}
    (folder / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name, line in RUNS.items():
            command(f"{line} -o {name}")
            if name == "maps":
                write_annotations()
        tadloom.info(MAP).write("info")
        for name in (*RUNS, "info"):  # Figures are large, and a result whose figures were deleted is still whole.
            shutil.copytree(name, folder / "results" / name, ignore=shutil.ignore_patterns("*.png", "*.pdf"))
        _train_small_models(folder)


if __name__ == "__main__":
    freeze(FROZEN / sys.argv[1])
