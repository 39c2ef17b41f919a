"""Write reference.md from the commands' help and the public functions' docstrings."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click

import tadloom
from tadloom.cli import tadloom as root
from tadloom.cli.options import map_options

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

Commands exit with 0 on success, 2 for bad input or usage, 130 if interrupted, and 1 if a run fails for another reason.
Progress and messages go to stderr. RESULT is a result folder or, where that makes sense, a BED file.
`make_reference.py` writes this page.

## Options for reading maps

A command marked *reads maps* takes all of these. In Python they are the `**options` of a function, with `_` for `-`.
There `region` takes one region or a list, `executor` any `concurrent.futures` executor, and `checkpoint` a folder to
[resume](clusters.md) from.
"""


def option_rows(command: click.Command) -> list[str]:
    records = [option.get_help_record(click.Context(command)) for option in command.params]
    options = [record for record in records if record and record[0].startswith("-")]
    return ["| `{}` | {} |".format(*(" ".join(cell.split()).replace("|", r"\|") for cell in row)) for row in options]


def table(rows: list[str]) -> str:
    return "\n".join(["| Option | |", "|---|---|", *rows, ""])


def commands(group: click.Group, parent: click.Context) -> Iterator[click.Context]:
    for name in group.list_commands(parent):
        context = click.Context(group.get_command(parent, name), parent, info_name=name)
        yield from commands(context.command, context) if isinstance(context.command, click.Group) else [context]


def command_section(context: click.Context, shared: list[str]) -> Iterator[str]:
    command, rows = context.command, option_rows(context.command)
    reads_maps = set(shared) <= set(rows)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    yield f"### {context.command_path}\n\n`{usage}`" + (" (*reads maps*)\n" if reads_maps else "\n")
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        yield f"```text{paragraph[1:]}\n```\n" if paragraph.startswith("\b") else f"{paragraph}\n"
    if own := [row for row in rows if not (reads_maps and row in shared)]:
        yield table(own)


def function_section(name: str, function: object) -> str:
    signature = ""
    if inspect.isfunction(function):
        parameters = inspect.signature(function).parameters.values()
        plain = [each.replace(annotation=inspect.Parameter.empty) for each in parameters if each.name != "self"]
        signature = f"`{name}{inspect.Signature(plain)}`\n\n"
    summary, _, details = inspect.getdoc(function).partition("\n\n")
    return f"### {name}\n\n{signature}{summary}\n" + (f"\n```text\n{details}\n```\n" if details else "")


def reference() -> str:
    shared = option_rows(click.command()(map_options(lambda: None)))
    parts = [INTRODUCTION, table(shared), "## Commands\n"]
    for context in commands(root, click.Context(root, info_name="tadloom")):
        parts += command_section(context, shared)
    parts.append("## Python\n\nThese names are the whole public interface. Defaults are those of the commands.\n")
    public = {f"tadloom.{name}": getattr(tadloom, name) for name in tadloom.__all__}
    public["tadloom.Result.write"] = tadloom.Result.write
    return "\n".join(parts + [function_section(name, public[name]) for name in sorted(public, key=str.lower)])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
