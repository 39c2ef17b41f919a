"""How kernels are compiled: once, cached on disk, and with a message while it happens."""

import fcntl
import logging
import os
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_LONGEST_WAIT_SECONDS = 10


def kernel(function: Function) -> Function:
    """Compile a function on arrays when it is first called. No fault of the cache ends a run."""
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set.
        return function
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable, so there is nowhere to cache.
        dispatcher.enable_caching()
    compile_or_load = dispatcher.compile

    def compile_anyway(signature: Any) -> Any:
        try:
            with _one_at_a_time(dispatcher.stats.cache_path, function.__name__):
                return compile_or_load(signature)
        except (EOFError, pickle.UnpicklingError):  # A file of the cache is empty or cut short, as after a power cut.
            dispatcher.recompile()  # This empties the kernel's cache.
        except OSError:  # The disk is full. The kernel is compiled by then, and is not saved a second time.
            pass
        return compile_or_load(signature)

    dispatcher.compile = compile_anyway
    return cast(Function, dispatcher)


@contextmanager
def _one_at_a_time(folder: str | None, name: str) -> Iterator[None]:
    """While one process compiles a kernel the others wait, and then find it in the cache. None waits for long."""
    with ExitStack() as held:
        with suppress(OSError):  # There is no cache, or its file system has no locks.
            lock = held.enter_context(Path(folder or os.devnull, f"{name}.lock").open("a"))
            for _ in range(_LONGEST_WAIT_SECONDS * 50):
                with suppress(BlockingIOError):
                    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(1 / 50)
        yield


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
