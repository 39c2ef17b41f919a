"""A command's arguments, options and help, made from the signature and docstring of its public function.

The function is read from its source, because importing it loads pandas and numba, which would make `--help` slow.

- A parameter before the `*` is an argument, and any other is an option. `**options` stands for its TypedDict's keys.
- `bool` is a switch, `Literal` a choice, `int | str` a size, and a type with `Sequence` takes several values.
- The entry under `Args:` is the help, which also shows the default: a literal, or a constant of ours.
- "As in `compare`." borrows that function's entry.
- The help leaves out all from the words "In Python" on. A parameter with no other help has no option.
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import click

import tadloom

SHORT_FLAGS = {"output": "-o", "resolution": "-r", "nproc": "-p"}
METAVARS = {
    "ADDRESS": "scheduler", "BED": "bins view regions domains sets", "BEDPE": "pairs", "BINS": "shift window",
    "COLUMN": "color_by", "FORMULA": "design", "GROUPING": "by", "LOG2": "min_change", "MAP": "map",
    "NAME": "chrom format condition gene expression_columns cmap", "OLD=NEW": "rename_chroms", "RESULT": "against",
    "SHARE": "fractions gap_threshold", "SHEET": "samples", "TABLE": "expression", "TERM": "contrast",
    "TYPE": "biotype", "Z": "boundary_cutoff differential_cutoff",
}  # fmt: skip
"""What the help calls the values of some options."""
REPEATED = {"biotype", "by", "contrast", "length", "region", "rename_chroms"}
"""These options take one value each time that they are given, so an argument may follow them."""
SETTINGS: dict[str, dict[str, Any]] = {
    "first_bin": {"type": click.IntRange(0, 1), "metavar": "0|1"},
    "nproc": {"type": click.IntRange(min=1), "metavar": "N"},
    "seed": {"type": click.IntRange(min=0), "metavar": "N"},
    "thresholds": {"nargs": 5, "multiple": False, "metavar": "S P P P S"},
}
ON_BY_DEFAULT = {"insulation", "loops", "compartments"}
"""These switches also have a `--no-` form, as do all whose default is True."""


class Parameter(NamedTuple):
    name: str
    type: ast.expr
    default: ast.expr | None
    text: str
    """Its entry under `Args:`."""
    is_argument: bool = False
    is_starred: bool = False


@cache
def _names_in(module: str) -> dict[str, ast.stmt]:
    """For each name at the top level of one of our modules, the statement that defines or imports it."""
    path = Path(tadloom.__file__).parent.joinpath(*module.split(".")[1:])
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text(encoding="utf-8")
    names: dict[str, ast.stmt] = {}
    for node in ast.parse(source).body:
        match node:
            case (
                ast.FunctionDef(name)
                | ast.ClassDef(name)
                | ast.Assign([ast.Name(name)])
                | ast.AnnAssign(ast.Name(name))
            ):
                names[name] = node
            case ast.ImportFrom(str(origin), imported) if origin.startswith("tadloom."):
                names |= {each.name: node for each in imported}
    return names


def _definition(module: str, name: str) -> tuple[str, Any]:
    """The module and the statement that define a name, or None in place of the statement if it is not ours."""
    node = _names_in(module).get(name)
    return _definition(str(node.module), name) if isinstance(node, ast.ImportFrom) else (module, node)


def _public(function: str) -> tuple[str, Any]:
    return _definition(f"tadloom.{tadloom._PUBLIC[function]}", function)


def _expanded(module: str, expression: Any) -> Any:
    """A copy of a type or a default, with our aliases and constants replaced by what they stand for."""

    class Expander(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.expr:
            home, node = _definition(module, name.id)
            return _expanded(home, node.value) if isinstance(node, ast.Assign | ast.AnnAssign) else name

    return expression and Expander().visit(ast.parse(ast.unparse(expression), mode="eval").body)


def _entries(node: Any) -> dict[str, str]:
    """The entries under `Args:` in the docstring of a function or class, by parameter."""
    section = (ast.get_docstring(node) or "").partition("Args:\n")[2].partition("\n\n")[0]
    entries: dict[str, str] = {}
    for names, text in re.findall(r"^ {4}(\w[\w, ]*):(.*(?:\n {8}.*)*)", section, re.MULTILINE):
        lender = re.fullmatch(r"As in `(\w+)`\.", text := " ".join(text.split()))
        entries |= {name: _entries(_public(lender[1])[1])[name] if lender else text for name in names.split(", ")}
    return entries


def _keys(module: str, name: str) -> Iterator[Parameter]:
    """The keys of a TypedDict, after those that it inherits."""
    module, node = _definition(module, name)
    if node is not None:
        for base in node.bases:
            yield from _keys(module, base.id)
        entries = _entries(node)
        for field in node.body:
            if isinstance(field, ast.AnnAssign):
                key = ast.unparse(field.target)
                yield Parameter(key, _expanded(module, field.annotation), ast.Constant(None), entries[key])


def parameters(function: str) -> list[Parameter]:
    """The parameters of a public function, in order."""
    module, node = _public(function)
    signature, entries = node.args, _entries(node)
    defaults = dict(zip(signature.args[::-1], signature.defaults[::-1], strict=False))
    defaults |= dict(zip(signature.kwonlyargs, signature.kw_defaults, strict=True))
    found = [
        Parameter(
            each.arg,
            _expanded(module, each.annotation),
            _expanded(module, defaults.get(each)),
            entries[each.arg],
            is_argument=each not in signature.kwonlyargs and each.arg != "output",
            is_starred=each is signature.vararg,
        )
        for each in filter(None, [*signature.args, signature.vararg, *signature.kwonlyargs])
    ]
    return found + list(_keys(module, signature.kwarg.annotation.slice.id) if signature.kwarg else [])


def description(function: str) -> list[str]:
    """The paragraphs of a public function's docstring that come before `Args:`."""
    return (ast.get_docstring(_public(function)[1]) or "").partition("\n\nArgs:")[0].split("\n\n")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def for_the_shell(text: str) -> str:
    """A docstring's text without its remarks on Python."""
    return re.split(r"\bIn\s+Python\b", text)[0].rstrip()


def takes_several(parameter: Parameter) -> bool:
    return parameter.is_starred or "Sequence[" in ast.unparse(parameter.type)


def argument(positional: list[Parameter]) -> click.Argument:
    """One argument for all the parameters before the `*`."""
    first, names = positional[0], " ".join(dict.fromkeys(each.name.upper().removesuffix("S") for each in positional))
    required, several = first.default is None and not first.is_starred, any(map(takes_several, positional))
    metavar = (names if required else f"[{names}]") + "..." * several
    return click.Argument(
        [first.name], required=required, nargs=-1 if several or positional[1:] else 1, metavar=metavar
    )


def option(parameter: Parameter) -> click.Option:
    """It has no default of its own, as a command passes on only what was given."""
    name, help = parameter.name, for_the_shell(parameter.text)
    nodes = list(ast.walk(parameter.type))
    types = {node.id for node in nodes if isinstance(node, ast.Name)}
    default = parameter.default and ast.literal_eval(parameter.default)
    if "bool" in types:
        both = f"/{flag(f'no_{name}')}" if default or name in ON_BY_DEFAULT else ""
        return click.Option([flag(name) + both], is_flag=True, default=None, help=help)

    settings: dict[str, Any] = {"multiple": takes_several(parameter)}
    metavar = next((word for word, names in METAVARS.items() if name in names.split()), None)
    if "Literal" in types:
        choices = [node.value for node in nodes if isinstance(node, ast.Constant) and node.value is not None]
        settings["type"] = click.Choice(choices, case_sensitive=False)
    elif {"int", "str"} <= types:
        metavar = "SIZE"
    elif types & {"int", "float"} and "str" not in types:
        settings["type"] = float if "float" in types else int
    else:
        metavar = metavar or ("FILE" if "Path" in types else name.upper())
    if settings["multiple"] and name in REPEATED:
        help += " Repeatable."
    elif settings["multiple"] and metavar:
        metavar += "..."
    if default is not None:
        help += f"  [default: {', '.join(map(str, default)) if isinstance(default, tuple) else default}]"
    if parameter.default is None:
        settings["required"] = True
    flags = [SHORT_FLAGS[name]] if name in SHORT_FLAGS else []
    settings |= {"metavar": metavar} | SETTINGS.get(name, {})
    return click.Option([*flags, flag(name)], help=help, **settings)


def one_value_each(words: list[str], params: list[click.Parameter]) -> list[str]:
    """`--peaks a b` as `--peaks a --peaks b`, since click has no option that takes any number of values."""
    greedy = {name for each in params if each.multiple and each.name not in REPEATED for name in each.opts}
    spelled_out: list[str] = []
    current = ""
    for word in words:
        if word.startswith("-"):
            current = word.partition("=")[0]
        elif current in greedy and spelled_out[-1] != current:
            spelled_out.append(current)
        spelled_out.append(word)
    return spelled_out
