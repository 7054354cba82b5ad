"""How the search's functions are compiled: on import, for their annotated types, once."""

import gc
import inspect
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np

from ata_speed.frames import with_deep_stack
from ata_speed.models.arrays import Ints
from ata_speed.solvers.search.state import Panel, Sieve, State, blank_state, new_panel, new_sieve

Function = TypeVar("Function", bound=Callable[..., Any])

NUMBA_TYPE = {
    int: numba.int64,
    float: numba.float64,
    bool: numba.boolean,
    State: numba.typeof(blank_state()),
    Panel: numba.typeof(new_panel(np.zeros(0), np.zeros(0), 0, 0, 0)),
    Sieve: numba.typeof(new_sieve()),
    Ints: numba.int64[::1],
}


@cache
def _say_compiling() -> None:
    logging.getLogger("ata_speed").info(
        "Compiling the search. This takes a few seconds, on the first run only."
    )


@contextmanager
def _interrupt_put_off() -> Iterator[None]:
    """A KeyboardInterrupt inside one of LLVM's callbacks is lost, or crashes the process."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def _collection_put_off() -> Iterator[None]:
    """Compiling makes many short-lived objects, and collecting them only delays it."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@with_deep_stack
def _compile(function: Function, callable_from_python: bool) -> Function:
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(NUMBA_TYPE[parameter.annotation] for parameter in parameters)
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        # Bounds are often infinite, so the "no infinities" flag must stay off.
        "fastmath": {"nnan", "nsz", "arcp", "contract", "reassoc"},
        # Nothing here allocates, and counting references would cost more than the search.
        "_nrt": False,
        "no_cpython_wrapper": not callable_from_python,
        "no_cfunc_wrapper": True,
    }
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        compiled = numba.njit(**options)(function)
    with _interrupt_put_off(), _collection_put_off():
        compiled.compile(signature)
    compiled.disable_compile()
    if compiled.stats.cache_misses:
        _say_compiling()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that only other compiled functions may call."""
    return _compile(function, callable_from_python=False)


def entry(function: Function) -> Function:
    """Compile a function that Python calls."""
    return _compile(function, callable_from_python=True)


def inlined(function: Function) -> Function:
    """Compile a function as part of its one caller. A caller compiles all below it again."""
    return cast(Function, numba.njit(inline="always")(function))
