"""Figures of motif orientation and enrichment."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tadloom.biology.groups import FEW
from tadloom.plots.enrichment import enrichment_figure, profile_line
from tadloom.plots.parts import stacked_bars
from tadloom.plots.style import BLUE, COLUMN, FAINT, GREY, INK, PAGE, SKY, VERMILION

TOP_MOTIFS = 20
_ORIENTATIONS = {
    "convergent": ("> <", VERMILION),
    "forward": ("> >", GREY),
    "reverse": ("< <", FAINT),
    "divergent": ("< >", SKY),
}


def orientation_figure(profiles: pd.DataFrame, convergence: pd.DataFrame | None) -> Figure:
    """Each strand's sites around the boundaries and, if there are domains, the orientations at their two ends."""
    figure = Figure(figsize=(COLUMN if convergence is None else PAGE, 2.6))
    axes = figure.subplots(1, 1 if convergence is None else 2, squeeze=False)[0]
    for (strand, line), colour in zip(profiles.groupby("annotation", sort=False), (VERMILION, BLUE), strict=True):
        profile_line(axes[0], line, colour, f"{strand} strand")
    axes[0].set(
        xlabel="Distance from the boundary", title=f"CTCF motifs at {profiles['boundaries'].iloc[0]:,} boundaries"
    )
    axes[0].legend(loc="upper left")
    if convergence is not None:
        _orientation_bars(axes[1], convergence[(convergence["group"] == "all") | (convergence["with_motifs"] >= FEW)])
    return figure


def _orientation_bars(ax: Axes, table: pd.DataFrame) -> None:
    rows, labels = np.arange(len(table)), {name: f"{name} {arrows}" for name, (arrows, _) in _ORIENTATIONS.items()}
    shares = table[list(labels)].div(table["with_motifs"], axis=0).fillna(0)
    stacked_bars(ax, shares.rename(columns=labels), [colour for _, colour in _ORIENTATIONS.values()])
    for row, share in enumerate(table["convergent_share"]):
        if share > 0.12:
            ax.text(0.015, row, f"{share:.0%}", va="center", color="white", fontsize=7)
    ax.vlines(table["expected_share"], rows - 0.45, rows + 0.45, color=INK, linewidth=1, label="if shifted")
    ax.set_yticks(rows, table["group"] + table["with_motifs"].map(" ({:,})".format))
    ax.set(ylim=(len(table) - 0.5, -0.5), title="Domains with a motif at both ends")
    ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=1.4)


def motif_enrichment_figure(table: pd.DataFrame) -> Figure:
    """The motifs with the smallest p-values at all boundaries."""
    names, ids = table["annotation"], table["motif"]
    table = table.assign(label=names.where(names == ids, names + " " + ids)).drop_duplicates(["label", "group"])
    top = table.loc[table["grouping"] == "all", "label"].head(TOP_MOTIFS)
    title = f"The {len(top)} of {table['label'].nunique():,} motifs that differ most\nfrom GC-matched background"
    return enrichment_figure(table[table["label"].isin(top)], title, row="label")
