"""The commands: which function each one runs, an example of it, and what it does with the result."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import click

import tadloom
from tadloom.cli import options
from tadloom.errors import InputError

log = logging.getLogger(__name__)


class FunctionCommand(click.Command):
    """Runs a public function with the options that were given, and hands what it returns to `show`."""

    def __init__(self, function: str, *examples: str, show: Callable[..., None] | None = None) -> None:
        super().__init__(function.rpartition("_")[2], callback=self.run)
        self.function, self.examples, self.show = function, examples, show
        self.short_help = options.for_the_shell(options.description(function)[0]).partition(". ")[0].rstrip(".") + "."

    @cached_property
    def parameters(self) -> list[options.Parameter]:
        return [each for each in options.parameters(self.function) if options.for_the_shell(each.text)]

    @cached_property
    def positional(self) -> list[options.Parameter]:
        return [each for each in self.parameters if each.is_argument]

    def own_options(self) -> list[click.Parameter]:
        """The options that the function does not have."""
        return []

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        """The options and the help are made only for the command that is chosen."""
        if not self.params:
            self.params = [options.argument(self.positional)] if self.positional else []
            self.params += self.own_options() + [
                options.option(each) for each in self.parameters if not each.is_argument
            ]
            for each in self.params:  # In Python a figure need not be saved.
                each.required |= (self.function, each.name) == ("plot", "output")
            self.help = "\n\n".join(self._paragraphs())
        return super().get_params(ctx)

    def _paragraphs(self) -> Iterator[str]:
        for paragraph in filter(None, map(options.for_the_shell, options.description(self.function))):
            yield f"\b\n{paragraph}" if "\n  " in paragraph else paragraph  # click does not rewrap after a \b.
        for text in dict.fromkeys(each.text for each in self.positional):
            names = ", ".join(each.name.upper().removesuffix("S") for each in self.positional if each.text == text)
            yield f"{names}: {options.for_the_shell(text)}"
        name = self.function.replace("_", " ")
        yield "\b\nExample:\n" + "\n".join(f"  tadloom {name} {example}" for example in self.examples)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, options.one_value_each(args, self.get_params(ctx)))

    def call(self, given: dict[str, Any]) -> Any:
        """Call the function. What was not given takes the function's default, so the two cannot differ."""
        given = {name: value for name, value in given.items() if value is not None and value != ()}
        spread = self.positional and (self.positional[0].is_starred or self.positional[1:])
        arguments = given.pop(self.positional[0].name, ()) if spread else ()
        if 1 < len(self.positional) < len(arguments) and not self.positional[-1].is_starred:
            raise click.UsageError(
                f"{len(arguments)} maps were given; for replicates or more conditions, use --samples."
            )
        return getattr(tadloom, self.function)(*arguments, **given)

    def run(self, **given: Any) -> None:
        returned = self.call(given)
        if self.show:
            self.show(returned)
        log.info("Wrote %s", given["output"] or returned)


class FolderCommand(FunctionCommand):
    """Writes the function's `Result` to a folder. With `show` it prints the result, and the folder is optional.

    `columns` names the published tool whose layout it can add. `resumes` says, from the options, whether the function
    is given a checkpoint.
    """

    def __init__(
        self,
        function: str,
        *examples: str,
        show: Callable[..., None] | None = None,
        columns: str | None = None,
        resumes: Callable[[dict[str, Any]], object] | None = None,
    ) -> None:
        super().__init__(function, *examples, show=show)
        self.columns, self.resumes = columns, resumes

    def own_options(self) -> list[click.Parameter]:
        own = _folder_options(required=not self.show)
        if self.columns:
            choice = click.Choice([self.columns])
            own.append(click.Option(["--columns"], type=choice, help="Also write tables in this tool's columns."))
        return own

    def run(self, **given: Any) -> None:
        from tadloom.results.folder import check_folder
        from tadloom.results.published_columns import check_columns

        output, force, columns = given.pop("output"), given.pop("force"), given.pop("columns", None)
        check_columns(columns, self.function, given.get("method"))
        if output:
            check_folder(output, force, given)
            with _checkpoint(output) as checkpoint:
                result = self.call(given | {"checkpoint": checkpoint if self.resumes and self.resumes(given) else None})
                shown = click.get_current_context().obj  # Also those that did not pass through the run's `Record`.
                result.run["warnings"] = list(dict.fromkeys([*result.run["warnings"], *shown]))
                result.write(output, force=force, columns=columns)
            log.info("Wrote %s", output)
        elif force:
            raise InputError("--force has no effect without -o; leave it out.")
        else:
            result = self.call(given)
        if self.show:
            self.show(result, given)
        _show_findings(result, output)


def _folder_options(**settings: Any) -> list[click.Parameter]:
    path = click.Path(path_type=Path)
    return [
        click.Option(["-o", "--output"], type=path, metavar="DIR", help="Result folder.", **settings),
        click.Option(["--force"], is_flag=True, help="Replace an earlier result."),
    ]


@contextmanager
def _checkpoint(output: Path) -> Iterator[Path]:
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


def _show_findings(result: Any, folder: Path | None) -> None:
    """End with the answer, and with the files to open: the result's first table and its first picture."""
    if findings := result.run.get("findings"):
        click.echo("\n".join(["", *findings]))
        if folder:
            pictures = [name for name in result.attachments if name.endswith(".png")]
            names = [f"{next(iter(result.tables))}.tsv", *pictures[:1]]
            click.echo(f"Open {' and '.join(click.format_filename(folder / name) for name in names)}")


def _show_info(result: Any, given: dict[str, Any]) -> None:
    from tadloom.genome import format_size
    from tadloom.io.text import listing
    from tadloom.signal.noise import ENOUGH

    run, entry = result.run, result.run["inputs"][0]
    if "libraries" in result.tables and len(result.libraries) > 1:
        click.echo(result.libraries.to_string(index=False, na_rep="", float_format="{:.3g}".format))
        return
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
    if not given["resolution"]:
        click.echo(f"Without -r, `tadloom call` uses: {format_size(run['default_resolution'])}")


def _show_table(table: Any) -> None:
    click.echo(table.to_csv(sep="\t", index=False, na_rep="NA", lineterminator="\n"), nl=False)


@click.command(params=_folder_options(default="tadloom-demo", show_default=True))
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The seed of the simulation.")
def demo(output: Path, force: bool, seed: int) -> None:
    """See it work: simulate, call, compare and report.

    It simulates two conditions, so it needs no data and no network.

    \b
    Example:
      tadloom demo
    """
    from tadloom.calling.call import census
    from tadloom.results.folder import check_folder

    maps, calls, changes = (output / name for name in ("maps", "call", "compare"))
    for folder in (maps, calls, changes):
        check_folder(folder, force)
    log.info("Simulating two conditions, with two replicates each")
    tadloom.simulate(loops=1.5, compartments=0.35, changes=True, seed=seed).write(maps, force=force)
    log.info("Calling domains: tadloom call %s -o %s", maps / "control-1.cool", calls)
    called = tadloom.call(maps / "control-1.cool", nproc=1)
    called.write(calls, force=force)
    log.info("Comparing: tadloom compare --samples %s -o %s", maps / "samples.tsv", changes)
    compared = tadloom.compare(samples=maps / "samples.tsv", nproc=1)
    compared.write(changes, force=force)
    log.info("Writing the reports")
    pages = [click.format_filename(tadloom.report(folder, nproc=1)) for folder in (calls, changes)]
    summary = compared.summary.iloc[0]
    click.echo(f"{'; '.join(census(called.tables))}: {pages[0]}")
    click.echo(f"{summary.changed} of {summary.boundaries} boundaries changed: {pages[1]}")


def _always(given: dict[str, Any]) -> bool:
    return True


_ENRICH = [
    FolderCommand("enrich_peaks", "calls --peaks peaks/*.narrowPeak chromHMM.bed -o enriched"),
    FolderCommand("enrich_profile", "calls --signal CTCF.bw --peaks H3K4me3.broadPeak -o profiles"),
    FolderCommand("enrich_motifs", "calls --motifs JASPAR.meme --fasta hg19.fa.gz -o motifs"),
    FolderCommand("enrich_genesets", "changes --genes genes.gtf --gmt GO.gmt -o genesets"),
]
_GENES = [
    FolderCommand("genes_depth", "calls --genes genes.gtf -o depth"),
    FolderCommand(
        "genes_expression", "calls --genes genes.gtf --expression tpm.tsv --expression-columns GM12878 -o out"
    ),
    FolderCommand("genes_hierarchy", "stem progenitor mature --genes genes.gtf --expression tpm.tsv -o hierarchy"),
    FolderCommand("genes_coregulation", "stem mature --genes genes.gtf --expression tpm.tsv -o coregulation"),
]
COMMANDS = [
    demo,
    FolderCommand("info", "sample.mcool", show=_show_info),
    FolderCommand("call", "sample.mcool -r 25kb -o calls", columns="binder", resumes=_always),
    FolderCommand(
        "compare",
        "control.mcool knockout.mcool -r 25kb -o changes",
        "--samples samples.tsv -r 25kb -o changes",
        '--samples cohort.tsv --design "~ sex + age" --contrast age -o ageing',
        columns="tadcompare",
        resumes=_always,
    ),
    FolderCommand("consensus", "rep1.mcool rep2.mcool rep3.mcool -o consensus", columns="tadcompare", resumes=_always),
    FolderCommand("timecourse", "day0.mcool day2.mcool day4.mcool -o course", columns="tadcompare", resumes=_always),
    FolderCommand("annotate", "calls --variants patient.vcf --genes genes.gtf --regions enhancers.bed -o annotated"),
    click.Group("enrich", _ENRICH, help="Find the peaks, signal, motifs or gene sets at boundaries."),
    click.Group("genes", _GENES, help="Relate domains to genes and their expression."),
    FolderCommand(
        "evaluate",
        "calls --peaks CTCF.bed --against other.bed --downsample -o evaluation",
        "calls topdom.bed arrowhead.bedpe --peaks CTCF.bed --map sample.mcool -o callers",
        resumes=lambda given: given["map"] or given["downsample"],
    ),
    FunctionCommand("plot", "calls --region chr20:44Mb-48Mb --genes genes.gtf --peaks CTCF.bed -o locus.pdf"),
    FunctionCommand("report", "calls --genes genes.gtf --peaks CTCF.bed"),
    FolderCommand("simulate", "--length human -r 10kb --contacts 1e9 -o genome"),
    FunctionCommand("train", "sample.mcool -r 25kb --peaks CTCF.narrowPeak -o sample.npz", show=_show_table),
]
