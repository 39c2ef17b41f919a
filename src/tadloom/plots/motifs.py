"""Figures of motif orientation and enrichment."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tadloom.biology.groups import FEW
from tadloom.plots.enrichment import enrichment_figure, profile_line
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
    rows, left = np.arange(len(table)), np.zeros(len(table))
    for name, (arrows, colour) in _ORIENTATIONS.items():
        shares = (table[name] / table["with_motifs"]).fillna(0).to_numpy()
        ax.barh(rows, shares, left=left, color=colour, height=0.7, label=f"{name} {arrows}")
        left = left + shares
    for row, share in enumerate(table["convergent_share"]):
        if share > 0.12:
            ax.text(0.015, row, f"{share:.0%}", va="center", color="white", fontsize=7)
    ax.vlines(table["expected_share"], rows - 0.45, rows + 0.45, color=INK, linewidth=1, label="if shifted")
    ax.set_yticks(rows, table["group"] + table["with_motifs"].map(" ({:,})".format))
    ax.set(xlim=(0, 1), ylim=(len(table) - 0.5, -0.5), title="Domains with a motif at both ends")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=1.4)


def motif_enrichment_figure(table: pd.DataFrame) -> Figure:
    """The motifs with the smallest p-values at all boundaries."""
    table = table.assign(
        label=table["annotation"].where(
            table["annotation"] == table["motif"], table["annotation"] + " " + table["motif"]
        )
    )
    table = table.drop_duplicates(["label", "group"])
    top = table.loc[table["grouping"] == "all", "label"].head(TOP_MOTIFS)
    title = f"The {len(top)} of {table['label'].nunique():,} motifs that differ most\nfrom GC-matched background"
    return enrichment_figure(table[table["label"].isin(top)], title, row="label")
