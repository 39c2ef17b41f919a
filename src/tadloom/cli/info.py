"""`tadloom info`."""

from typing import Any

import click

import tadloom
from tadloom.cli.options import given, map_options


@click.command()
@click.argument("map")
@map_options
def info(map: str, **options: Any) -> None:
    """Show a map's format, depth and supported resolutions.

    Depth is a bin's contacts with the bins 2 to 24 away, on a sample of the longest chromosomes.

    \b
    Example:
      tadloom info sample.mcool
    """
    from tadloom.genome import format_size
    from tadloom.io.text import listing
    from tadloom.signal.noise import ENOUGH

    result = tadloom.info(map, **given(options))
    run, entry = result.run, result.run["inputs"][0]
    facts = {
        "Format": entry["format"],
        "Assembly": run["assembly"] or "not stated",
        "Chromosomes": f"{len(run['chromsizes']):,} ({listing(list(run['chromsizes']))})",
        "Contacts": f"{entry['total_contacts']:,.0f}" if entry["total_contacts"] else "not stated",
    }
    for name, value in facts.items():
        click.echo(f"{name:<13}{value}")
    click.echo(f"\n{'Resolution':>10} {'Depth':>10}  Verdict ({ENOUGH} is enough)")
    for resolution, depth, supported in result.resolutions.itertuples(index=False):
        click.echo(f"{format_size(resolution):>10} {depth:>10,.0f}  {'enough' if supported else 'too shallow'}")
    finest = format_size(run["finest_supported"]) if run["finest_supported"] else "none; pool samples"
    click.echo(f"\nFinest resolution that the depth supports: {finest}")
    if not options["resolution"]:
        click.echo(f"Without -r, `tadloom call` uses: {format_size(run['default_resolution'])}")
