"""Choosing a calling method by name."""

from dataclasses import fields
from typing import Any

from tadloom.calling.calls import Caller
from tadloom.errors import InputError


def make_caller(method: str, *, seed: int = 0, **options: Any) -> Caller:
    """The method of that name, with its options."""
    if method == "tadloom":
        from tadloom.calling.tadloom import TadloomCaller

        return configured(TadloomCaller, method, **options)
    if method == "binder":
        from tadloom.calling.binder import BinderCaller

        return configured(BinderCaller, method, seed=seed, **options)
    raise InputError(f"there is no calling method {method!r}; choose tadloom or binder.")


def configured(kind: Any, method: str, **options: Any) -> Any:
    """A method's dataclass, made with the options that are not None. One that it lacks is refused."""
    given = {name: value for name, value in options.items() if value is not None}
    if foreign := sorted(given.keys() - {field.name for field in fields(kind)}):
        flag = "--" + foreign[0].replace("_", "-")
        raise InputError(f"{flag} does not apply to --method {method}; leave it out, or choose the other method.")
    return kind(**given)
