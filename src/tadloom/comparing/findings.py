"""What a comparison or a time course found, for the log."""

import logging

import pandas as pd

from tadloom.comparing.patterns import NO_CHANGE, UNCLEAR
from tadloom.parallel import Tables

log = logging.getLogger(__name__)


def log_summary(summary: pd.DataFrame) -> None:
    for row in summary.itertuples():
        message = f"{row.reference} to {row.condition}: {row.changed:,} of {row.tested:,} boundaries change, "
        message += f"{row.stronger:,} stronger and {row.weaker:,} weaker."
        if row.trend in ("weaker", "stronger"):
            message += f" Boundaries are {row.trend} overall ({row.log2_change:+.2f} log2)."
        log.info("%s", message)


def log_patterns(boundaries: pd.DataFrame) -> None:
    counts = [f"{count:,} {pattern}" for pattern, count in boundaries.pattern.value_counts().items()]
    log.info("Boundaries: %s.", ", ".join(counts) or "none")
    if "verdict" in boundaries and len(verdicts := boundaries.verdict[boundaries.pattern == "unresolved"]):
        parts = (f'{(verdicts == each).sum():,} are "{each}"' for each in (NO_CHANGE, UNCLEAR))
        log.info("Of the unresolved, %s.", " and ".join(parts))


def log_sets(tables: Tables) -> None:
    for row in tables["sets"].dropna().itertuples() if "sets" in tables else ():
        changes = f"{row.log2_change:+.2f} log2, and the others by {row.log2_change_others:+.2f} (q = {row.qvalue:.2g})"
        log.info("%s to %s: the %s boundaries at %s change by %s.", *row[-2:], row.boundaries, row.set, changes)
