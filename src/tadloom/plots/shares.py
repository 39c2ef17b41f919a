"""The shares of the types of change, over one comparison or several."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from tadloom.evaluation.counts import change_counts
from tadloom.plots.labels import short_labels
from tadloom.plots.marks import CHANGES
from tadloom.plots.parts import stacked_bars
from tadloom.plots.style import FAINT, PAGE, Picture
from tadloom.results.loading import Source, load_calls

SHARES = "shares"
"""The one kind of picture that takes several results."""


def shares_picture(sources: Mapping[str, Source]) -> Picture:
    """A bar for each contrast, with the share that changes beside it."""
    counts = change_counts({name: load_calls(source) for name, source in sources.items()})
    counts = counts.reindex(columns=[*CHANGES, "unchanged"], fill_value=0)
    tested, changed = counts.sum(axis=1), counts.drop(columns=["unchanged", "non-overlap"]).sum(axis=1)
    shares = counts.loc[:, counts.any() | (counts.columns != "non-overlap")].div(tested.clip(1), axis=0)
    rows = range(len(counts))

    def draw(ax: Axes) -> None:
        stacked_bars(ax, shares, [CHANGES[kind].colour if kind in CHANGES else FAINT for kind in shares])
        ax.set_yticks(rows, short_labels(counts.index, 40))
        totals = ax.secondary_yaxis("right")
        totals.set_yticks(
            rows, [f"{a / b:.0%} of {b:,} change" if b else "none tested" for a, b in zip(changed, tested, strict=True)]
        )
        totals.spines["right"].set_visible(False)
        for each in (ax, totals):
            each.tick_params(axis="y", length=0)
        ax.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Share of the tested boundaries")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=7, handlelength=1, handletextpad=0.4, columnspacing=1)

    return Picture((PAGE, 0.9 + 0.26 * len(rows)), draw)
