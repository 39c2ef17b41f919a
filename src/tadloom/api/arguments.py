"""Arguments that the public functions treat alike."""

from typing import Any


def as_list(value: Any) -> list[Any]:
    """One source or several, as a list."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
