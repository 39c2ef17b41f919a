"""Options that commands share, and the way that a command writes its result."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from tadloom.errors import InputError

log = logging.getLogger(__name__)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def group(*options: Decorator) -> Decorator:
    """One decorator that adds all the given options."""

    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def output_option(metavar: str, **settings: Any) -> Decorator:
    return click.option("-o", "--output", type=click.Path(path_type=Path), metavar=metavar, **settings)


force_option = click.option("--force", is_flag=True, help="Replace an earlier result.")
seed_option = click.option("--seed", type=click.IntRange(min=0), help="Seed of all random steps.  [default: 0]")
intervals_option = click.option(
    "--intervals",
    type=click.Choice(["domains", "boundaries"]),
    help="What the rows of a BED file are.  [default: told from their lengths and gaps]",
)
biotype_option = click.option(
    "--biotype",
    multiple=True,
    metavar="TYPE",
    help="Use only the genes of this type, such as protein_coding. Repeatable.",
)
nproc_option = click.option("-p", "--nproc", type=click.IntRange(min=1), help="Processes.  [default: all cores]")
normalization_option = click.option(
    "--normalization",
    type=click.Choice(["scn", "ice", "kr", "sqrtvc"], case_sensitive=False),
    help="Normalisation (binder).  [default: scn]",
)
output_options = group(output_option("DIR", required=True, help="Result folder."), force_option)
read_options = group(
    click.option("-r", "--resolution", metavar="SIZE", help="Bin size, such as 25000 or 25kb."),
    click.option(
        "--chrom", metavar="NAME", help="Chromosome of a matrix that names none, or its locus: chr3:33.9Mb-35.4Mb."
    ),
    click.option("--bins", metavar="BED", help="Table of bins for a HiC-Pro matrix."),
    click.option(
        "--first-bin",
        type=click.IntRange(0, 1),
        metavar="0|1",
        help="Number of a chromosome's first bin, in triplets of bin numbers.  [default: 0]",
    ),
    click.option(
        "--format",
        metavar="NAME",
        help="Format of the maps, such as dense or pairs.  [default: told from the contents]",
    ),
    click.option(
        "--rename-chroms",
        multiple=True,
        metavar="OLD=NEW",
        help="Rename chromosomes so that maps pair up: I=chr1, '*_mat=*', or a file of two columns. Repeatable.",
    ),
)
map_options = group(
    read_options,
    click.option("--region", multiple=True, help="Work on this only: chr2 or chr2:8,000,000-48Mb. Repeatable."),
    click.option("--view", metavar="BED", help="Work on these regions only."),
    nproc_option,
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler, such as tcp://node1:8786."),
    seed_option,
)


def columns_option(tool: str) -> Decorator:
    """`--columns binder` or `--columns tadcompare`, which `run` acts on."""
    return click.option("--columns", type=click.Choice([tool]), help="Also write tables in this tool's columns.")


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set. The rest take the Python function's defaults, so the two cannot differ."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def run(
    function: Callable[..., Any], *arguments: Any, output: Path, force: bool, resume: bool = False, **options: Any
) -> None:
    """Call a public function with a command's options, and write its result. The output is checked first.

    With `resume`, the function is given a `checkpoint`.
    """
    from tadloom.results.folder import check_folder

    columns = options.pop("columns", None)
    check_folder(output, force, _paths([arguments, list(options.values())]))
    with _resumable(output) as checkpoint:
        result = function(*arguments, **given(options | {"checkpoint": checkpoint if resume else None}))
        result.write(output, force=force, columns=columns)
    log.info("Wrote %s", output)


def _paths(value: Any) -> Iterator[str | Path]:
    """Every argument that could name a file."""
    if isinstance(value, list | tuple):
        for each in value:
            yield from _paths(each)
    elif isinstance(value, str | Path):
        yield value


@contextmanager
def _resumable(output: Path) -> Iterator[Path]:
    """Keep finished chromosomes in a hidden folder beside the output until the result is written."""
    from tadloom.parallel import Checkpoint

    output = output.resolve()
    checkpoint = Checkpoint(output.parent / f".{output.name}.resume")
    resuming = bool(checkpoint.kept())
    try:
        yield checkpoint.folder
    except BaseException as error:
        if isinstance(error, InputError) and not resuming:
            checkpoint.clear()
        elif checkpoint.kept():
            log.info("Finished parts are kept in %s; run the same command again to resume.", checkpoint.folder)
        raise
    else:
        checkpoint.clear()
