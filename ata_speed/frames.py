"""A way round a slow spot in CPython's call stack."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def with_deep_stack(function: Function) -> Function:
    """Give a function room for deep recursion below it, as in importing and compiling.

    CPython keeps frames in 16 kB chunks, and frees a chunk as soon as it is empty. A busy loop
    that straddles two makes two system calls for each call of its own. One outsize frame brings
    a chunk that holds all the frames to come.
    """
    function.__code__ = function.__code__.replace(co_stacksize=1 << 16)
    return function
