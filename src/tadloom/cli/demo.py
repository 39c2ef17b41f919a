"""`tadloom demo`."""

import logging
from pathlib import Path

import click

from tadloom.cli.options import force_option, output_option, seed_option

log = logging.getLogger(__name__)


@click.command()
@output_option(
    "DIR", default="tadloom-demo", show_default=True, help="Folder for the maps, the call and the comparison."
)
@force_option
@seed_option
def demo(output: Path, force: bool, seed: int | None) -> None:
    """See it work: simulate, call, compare and report.

    It simulates two conditions, so it needs no data and no network.

    \b
    Example:
      tadloom demo
    """
    from tadloom import call, compare, report, simulate
    from tadloom.results.folder import check_folder

    maps, calls, changes = (output / name for name in ("maps", "call", "compare"))
    for folder in (maps, calls, changes):
        check_folder(folder, force)
    log.info("Simulating two conditions, with two replicates each")
    simulate(changes=True, seed=seed or 0).write(maps, force=force)
    log.info("Calling domains: tadloom call %s -o %s", maps / "control-1.cool", calls)
    called = call(maps / "control-1.cool", nproc=1)
    called.write(calls, force=force)
    log.info("Comparing: tadloom compare --samples %s -o %s", maps / "samples.tsv", changes)
    compared = compare(samples=maps / "samples.tsv", nproc=1)
    compared.write(changes, force=force)
    log.info("Writing the reports")
    pages = [report(folder, nproc=1) for folder in (calls, changes)]
    summary = compared.summary.iloc[0]
    click.echo(f"{len(called.domains)} domains, nested up to {called.domains.level.max()} deep: {pages[0]}")
    click.echo(f"{summary.changed} of {summary.boundaries} boundaries changed: {pages[1]}")
