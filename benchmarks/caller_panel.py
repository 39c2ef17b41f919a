"""The default caller on the panel of real maps: beside its peers, without its parts, and its insulation score."""

import logging
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import cooler
import cooltools
import pandas as pd
from common import parser, print_table

import tadloom
from tadloom.calling.tadloom.caller import shipped_model

MEASURES = ["lift", "excess", "net_fit", "stability"]
WITHOUT = {"without explained variance": {"fit": 0.0, "explaining": 1.0}, "without support for edges": {"support": 0.0}}


def domains_of(path: Path, **thresholds: float) -> pd.DataFrame:
    model = replace(shipped_model(), thresholds=shipped_model().thresholds._replace(**thresholds))
    domains = tadloom.call(path, nproc=1, model=model).domains
    return domains.assign(chrom="chr" + domains.chrom.str.removeprefix("chr"))


def beside_peers(panel: Path) -> None:
    import scoreboard

    callers = {"tadloom": domains_of} | {
        name: partial(domains_of, **thresholds) for name, thresholds in WITHOUT.items()
    }
    ours, peers = scoreboard.score_panel(panel, callers), pd.read_table(panel.with_name("peers.tsv"))
    peers = peers[~peers.tool.str.startswith("tadloom")]
    best = peers.groupby("map")[MEASURES].max()

    def cell(row: pd.Series, measure: str) -> str:
        form = ".0f" if measure == "excess" else ".3f"
        return f"{row[measure]:{form}} ({best.loc[row['map'], measure]:{form}})"

    rows = [
        row[["map", "domains", "boundaries", "precision"]].to_dict() | {each: cell(row, each) for each in MEASURES}
        for _, row in ours[ours.tool == "tadloom"].iterrows()
    ]
    print_table("Each map (the best peer in brackets)", rows)
    means = pd.concat([ours, peers, best.assign(tool="the best peer on each map")]).groupby("tool", sort=False)
    print_table("Means", means[MEASURES].mean().reset_index().to_dict("records"))


def insulation_beside_cooltools(panel: Path) -> None:
    """cooltools scores bins, so an edge is set against the mean of the two bins beside it."""
    rows = []
    for name in pd.read_table(panel)["map"]:
        with tempfile.TemporaryDirectory() as scratch:
            source = cooler.Cooler(str(shutil.copyfile(panel.parent / name, Path(scratch, "map.cool"))))
            cooler.balance_cooler(source, cis_only=True, store=True)
            theirs = cooltools.insulation(source, [window := 10 * source.binsize])
        score = theirs[f"log2_insulation_score_{window}"]
        theirs = pd.DataFrame({"chrom": theirs.chrom.astype(str), "position": theirs.start})
        theirs["theirs"] = score.groupby(theirs.chrom).transform(lambda bins: (bins + bins.shift()) / 2)
        both = tadloom.call(panel.parent / name, nproc=1).scores.merge(theirs)
        rows.append({"map": Path(name).stem, "correlation": both.insulation.corr(both.theirs)})
    print_table("Insulation against cooltools', with a window of 10 bins", rows)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    shared = parser(__doc__).parse_args().shared
    sys.path.append(str(shared / "tools"))
    beside_peers(shared / "data/panel/panel.tsv")
    insulation_beside_cooltools(shared / "data/panel/panel.tsv")
