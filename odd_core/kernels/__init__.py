"""Kernels: functions that numba compiles on their first call, to code that is cached on disk and needs no GIL."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, wraps
from typing import Any

on_compile: Callable[[], None] | None = None
"""Called once, when this process first has to compile a kernel."""

_this_thread = threading.local()


class NotCompiledError(Exception):
    """A kernel is not in the cache, and this thread was asked not to compile."""


def kernel(function: Callable[..., Any]) -> Any:
    """Make `function` a kernel, which Python and other kernels can call."""
    from odd_core.kernels import compiler

    entry_point = cache(partial(compiler.entry_point, function, _before_compiling))

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return entry_point()(*arguments, **keywords)

    compiler.link_calls(call, function)
    return call


@contextmanager
def cached_only() -> Iterator[None]:
    """In this thread, raise NotCompiledError where a kernel would have to be compiled."""
    _this_thread.cached_only = True
    try:
        yield
    finally:
        del _this_thread.cached_only


def _before_compiling() -> None:
    if hasattr(_this_thread, "cached_only"):
        raise NotCompiledError
    announce_compiling()


def announce_compiling() -> None:
    global on_compile
    announce, on_compile = on_compile, None
    if announce:
        announce()
