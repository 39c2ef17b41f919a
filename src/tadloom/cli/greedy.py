"""Options that take several values after one flag, as a shell expands `--peaks *.bed`."""

from typing import Any

import click

from tadloom.cli.options import Decorator


class _ManyValues(click.Option):
    """Takes every argument up to the next option, in a `Greedy` command."""


def files_option(*names: str, metavar: str = "FILE...", **settings: Any) -> Decorator:
    """An option of a `Greedy` command that takes one or more values."""
    return click.option(*names, cls=_ManyValues, multiple=True, metavar=metavar, **settings)


class Greedy(click.Command):
    """Reads `--peaks a b` as `--peaks a --peaks b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for option in self.params if isinstance(option, _ManyValues) for flag in option.opts}
        spelled_out: list[str] = []
        flag = ""
        for argument in args:
            if argument.startswith("-"):
                flag = argument.partition("=")[0]
            elif flag in flags and spelled_out[-1] != flag:
                spelled_out.append(flag)
            spelled_out.append(argument)
        return super().parse_args(ctx, spelled_out)
