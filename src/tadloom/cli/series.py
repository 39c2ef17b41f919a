"""What `compare`, `consensus` and `timecourse` share."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from tadloom.cli.greedy import files_option
from tadloom.cli.options import Decorator, group, run

design_options = group(
    click.option(
        "--samples", metavar="SHEET", help="A table of sample, condition and path; also time, batch, individual."
    ),
    click.option("--method", type=click.Choice(["tadloom", "tadcompare"]), help="Method.  [default: tadloom]"),
)
test_options = group(
    click.option(
        "--design", metavar="FORMULA", help='Terms from the sheet: "~ sex + condition".  [default: condition and batch]'
    ),
    files_option("--sets", metavar="BED...", help="Test whether the boundaries at each file's sites change more."),
    click.option("--set-distance", metavar="SIZE", help="How far from a site they may lie.  [default: 3.5 bins]"),
    click.option("--fdr", type=float, help="False discovery rate (tadloom).  [default: 0.05]"),
    click.option(
        "--min-change",
        type=float,
        metavar="LOG2",
        help="The change in strength that a boundary must be shown to exceed (tadloom).  [default: 0.2]",
    ),
)


def score_options(cutoff: float) -> Decorator:
    """How edges are scored. `cutoff` is the command's default boundary cutoff, for the help."""
    return group(
        click.option(
            "--window",
            type=int,
            metavar="BINS",
            help="Longest flank (tadloom), or window (tadcompare).  [default: 500 kb, from 12 to 50 bins; 15]",
        ),
        click.option(
            "--gap-threshold",
            type=float,
            metavar="SHARE",
            help="Share of non-zero cells that a bin needs in its window (tadcompare).  [default: 0.2]",
        ),
        click.option(
            "--log-gaps",
            is_flag=True,
            default=None,
            help="Take logarithms of the gaps, as the paper does and the R package does not (tadcompare).",
        ),
        click.option(
            "--boundary-cutoff", type=float, metavar="Z", help=f"Score of a boundary (tadcompare).  [default: {cutoff}]"
        ),
    )


def run_series(function: Callable[..., Any], maps: tuple[str, ...], options: dict[str, Any]) -> None:
    """As `run`. Columns that the method cannot fill are refused before the work."""
    from tadloom.comparing.methods import METHODS
    from tadloom.results.published_columns import check_columns

    method: Any = METHODS.get(options["method"])
    check_columns(options["columns"], None, [field.name for field in fields(method)] if method else [])
    run(function, *maps, resume=True, **options)
