"""The options of every function that reads maps."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from tadloom.errors import InputError
from tadloom.io.maps.options import ReadOptions
from tadloom.parallel import Runner

READ_OPTIONS = tuple(ReadOptions.__annotations__)


class MapOptions(ReadOptions, total=False):
    region: str | Sequence[str] | None
    view: Any
    nproc: int | None
    executor: Executor | None
    scheduler: str | None
    checkpoint: str | Path | None
    seed: int


def check_options(options: MapOptions) -> None:
    """Refuse an unknown keyword, as Python does for a function without `**options`."""
    if unknown := sorted(options.keys() - MapOptions.__annotations__.keys()):
        raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")
    if (options.get("seed") or 0) < 0:
        raise InputError(f"seed is {options['seed']}; give a whole number from 0.")


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    reading: Any = {name: options[name] for name in READ_OPTIONS if options.get(name) is not None}
    return reading


def runner_of(options: MapOptions) -> Runner:
    return Runner(options.get("nproc"), options.get("executor"), options.get("scheduler"), options.get("checkpoint"))
