"""Choosing a calling method by name."""

from dataclasses import fields
from typing import Any

from tadloom.calling.calls import Caller
from tadloom.errors import InputError


def make_caller(method: str, *, seed: int = 0, **options: Any) -> Caller:
    """The method with the options that are not None. An option of the other method is refused."""
    kind: Any
    if method == "tadloom":
        from tadloom.calling.tadloom import TadloomCaller as kind
    elif method == "binder":
        from tadloom.calling.binder import BinderCaller as kind
    else:
        raise InputError(f"there is no calling method {method!r}; choose tadloom or binder.")
    known = {field.name for field in fields(kind)}
    given = {name: value for name, value in options.items() if value is not None}
    if foreign := sorted(given.keys() - known):
        flag = "--" + foreign[0].replace("_", "-")
        raise InputError(f"{flag} does not apply to --method {method}; leave it out, or choose the other method.")
    return kind(**given, **({"seed": seed} if "seed" in known else {}))
