"""How kernels are compiled: once, cached on disk, and with a word to the user while it happens."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a pure function on arrays."""
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable, so there is nowhere to cache.
        compiled._cache = _CacheIfRoom(function)
    return cast(Function, compiled)


class _CacheIfRoom(FunctionCache):
    """numba's own cache ends the run when its disk is full, although the kernel is compiled by then."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.given and compilation.data["dispatcher"].py_func.__module__.startswith("tadloom."):
            self.given = True
            cached = compilation.data["dispatcher"].stats.cache_path is not None
            later = "later runs reuse the result" if cached else "set NUMBA_CACHE_DIR to a writable folder to keep it"
            logging.getLogger(__name__).info("Compiling for this machine; %s.", later)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
