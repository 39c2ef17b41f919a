"""The calling methods by name."""

from dataclasses import fields
from pkgutil import resolve_name
from typing import Any

from tadloom.domains import Caller
from tadloom.errors import InputError

CALLERS = {"tadloom": "tadloom.calling.tadloom:TadloomCaller", "binder": "tadloom.calling.binder:BinderCaller"}
"""Each method's class. Only the chosen one is imported."""


def make_caller(method: str, *, seed: int = 0, **options: Any) -> Caller:
    """The method of that name, with its options, and with the seed if it has random steps."""
    return configured(_kind(method), method, seed=seed if has_option(method, "seed") else None, **options)


def has_option(method: str, option: str) -> bool:
    return hasattr(_kind(method), option)


def _kind(method: str) -> Any:
    if method not in CALLERS:
        raise InputError(f"there is no calling method {method!r}; choose {' or '.join(CALLERS)}.")
    return resolve_name(CALLERS[method])


def configured(kind: Any, method: str, **options: Any) -> Any:
    """A method's dataclass, made with the options that are not None. One that it lacks is refused."""
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - {field.name for field in fields(kind)}):
        flag = "--" + unknown[0].replace("_", "-")
        raise InputError(f"{flag} does not apply to --method {method}; leave it out, or choose the other method.")
    return kind(**given)
