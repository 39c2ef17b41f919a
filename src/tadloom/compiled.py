"""How kernels are compiled: once, cached on disk, and with a message while it happens."""

import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a pure function on arrays when it is first called. No fault of the cache ends a run."""
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set.
        return function
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable, so there is nowhere to cache.
        dispatcher.enable_caching()
    compile_or_load = dispatcher.compile

    def compile_anyway(signature: Any) -> Any:
        try:
            return compile_or_load(signature)
        except (EOFError, pickle.UnpicklingError):  # A file of the cache is empty or cut short, as after a power cut.
            dispatcher.recompile()  # This empties the kernel's cache.
        except OSError:  # The disk is full. The kernel is compiled by then, and is not saved a second time.
            pass
        return compile_or_load(signature)

    dispatcher.compile = compile_anyway
    return cast(Function, dispatcher)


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
