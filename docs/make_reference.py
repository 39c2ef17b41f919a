"""Write reference.md from the commands' help and the public functions' docstrings."""

import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

import tadloom
from tadloom.cli import options
from tadloom.cli import tadloom as root
from tadloom.cli.commands import FunctionCommand
from tadloom.runs.study import MapOptions

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

Commands exit with 0 on success, 2 for bad input or usage, 130 if interrupted, and 1 if a run fails for another reason.
Progress and messages go to stderr. RESULT is a result folder or, where that makes sense, a BED file.
`make_reference.py` writes this page.

Each command is also a function, whose keywords are the options with `_` for `-`. These functions and the names
[at the end](#python-only) are the whole public interface. A function returns a `Result` unless its section says
otherwise; `-o`, `--force` and `--columns` are then the arguments of `Result.write`.

## Options for reading maps

A command marked *reads maps* takes all of these.
"""


def row(parameter: click.Parameter, text: str) -> str:
    record = parameter.get_help_record(click.Context(root))
    return "| `{}` | {} |".format(*(cell.replace("|", r"\|") for cell in (record[0], text + notes(record[1]))))


def notes(help: str) -> str:
    """What the command adds to a docstring's entry: whether it is repeatable or required, and its default."""
    return "".join(f" {note}" for note in re.findall(r"Repeatable\.|\[(?:default|required).*?\]", help))


def rows(command: click.Command) -> dict[str, str]:
    """For each parameter of the command or of its function, a row of the table."""
    params = {each.name: each for each in command.get_params(click.Context(command)) if "--help" not in each.opts}
    found = {}
    for each in options.parameters(command.function) if isinstance(command, FunctionCommand) else []:
        param = params.pop(each.name, None)
        is_option = isinstance(param, click.Option)
        found[each.name] = row(param, each.text) if is_option else f"| `{each.name}` | {each.text} |"
    return found | {name: row(each, each.help) for name, each in params.items() if isinstance(each, click.Option)}


def table(lines: Iterable[str]) -> str:
    return "\n".join(["| Option | |", "|---|---|", *lines, ""])


def commands(group: click.Group, parent: click.Context) -> Iterator[click.Context]:
    for name in group.list_commands(parent):
        context = click.Context(group.get_command(parent, name), parent, info_name=name)
        yield from commands(context.command, context) if isinstance(context.command, click.Group) else [context]


def command_section(context: click.Context, shared: dict[str, str], earlier: dict[str, str]) -> Iterator[str]:
    """`earlier` gives, for each row on the page so far, the command that has it. A row is not repeated."""
    command, own = context.command, rows(context.command)
    reads_maps = shared.items() <= own.items()
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    yield f"### {context.command_path}\n\n`{usage}`" + (" (*reads maps*)\n" if reads_maps else "\n")
    *paragraphs, example = inspect.cleandoc(command.help).split("\n\n")
    docstring = ""
    if isinstance(command, FunctionCommand):
        paragraphs, docstring = (
            options.description(command.function),
            inspect.getdoc(getattr(tadloom, command.function)),
        )
    yield from (f"```text\n{each}\n```\n" if "\n  " in each else f"{each}\n" for each in paragraphs)
    own = {name: line for name, line in own.items() if not (reads_maps and name in shared)}
    borrowed = defaultdict(list)
    for line in own.values():
        if (first := earlier.setdefault(line, context.command_path)) != context.command_path:
            borrowed[first].append("`{}`".format(re.match(r"\| `(?:-\w, )?([\w-]+)", line)[1]))
    lines = [line for line in own.values() if earlier[line] == context.command_path]
    lines += [
        f"| {', '.join(names)} | As in [{first}](#{first.replace(' ', '-')}). |" for first, names in borrowed.items()
    ]
    yield table(lines)
    returns, _, python = docstring.partition("\nExample:\n")
    if returns := returns.partition("\nReturns:\n")[2]:
        yield f"Returns: {' '.join(returns.split())}\n"
    yield f"```text\n{textwrap.dedent(example.partition('Example:')[2]).strip()}\n```\n"
    if python:
        yield f"```python\n{textwrap.dedent(python)}\n```\n"


def function_section(name: str, function: object) -> str:
    signature = ""
    if inspect.isfunction(function):
        parameters = inspect.signature(function).parameters.values()
        plain = [each.replace(annotation=inspect.Parameter.empty) for each in parameters if each.name != "self"]
        signature = f"`{name}{inspect.Signature(plain)}`\n\n"
    summary, _, details = inspect.getdoc(function).partition("\n\n")
    return f"### {name}\n\n{signature}{summary}\n" + (f"\n```text\n{details}\n```\n" if details else "")


def reference() -> str:
    shared = {name: line for name, line in rows(root.commands["call"]).items() if name in MapOptions.__annotations__}
    parts, earlier = [INTRODUCTION, table(shared.values()), "## Commands\n"], {}
    public = {name: getattr(tadloom, name) for name in tadloom.__all__} | {"Result.write": tadloom.Result.write}
    for context in commands(root, click.Context(root, info_name="tadloom")):
        parts += command_section(context, shared, earlier)
        public.pop(getattr(context.command, "function", None), None)
    parts.append("## Python only\n")
    return "\n".join(parts + [function_section(f"tadloom.{name}", public[name]) for name in sorted(public)])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
