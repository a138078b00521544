"""How numba compiles our kernels."""

import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

on_compile: Callable[[], None] | None = None
"""Called once, when this process first has to compile a kernel."""

_this_thread = threading.local()


class NotCompiledError(Exception):
    """A kernel is not in the cache, and this thread was asked not to compile."""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` to machine code that is cached on disk and runs without the GIL."""
    compiled = _compiler()(function)
    compiled._cache = _DiskCache(function)
    return compiled


@contextmanager
def cached_only() -> Iterator[None]:
    """In this thread, raise NotCompiledError where a kernel would have to be compiled."""
    _this_thread.cached_only = True
    try:
        yield
    finally:
        del _this_thread.cached_only


@cache
def _compiler() -> Any:
    import numba
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            global on_compile
            if hasattr(_this_thread, "cached_only"):
                raise NotCompiledError
            announce, on_compile = on_compile, None
            if announce:
                announce()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())
    # Without forceinline, the run that compiles rounds differently from the runs that load the cache.
    return numba.njit(nogil=True, fastmath=True, forceinline=True, error_model="numpy")


class _DiskCache:
    """A kernel's code in NUMBA_CACHE_DIR or else beside its source, and after that in the user's cache folder.

    numba's own cache uses only the first folder that it can write, and so ignores the kernels in a read-only image.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._folders = [cache_type(function) for cache_type in _cache_types()]
        self.cache_path = self._folders[0].cache_path

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in self._folders:
            with suppress(OSError):
                if (code := folder.load_overload(signature, context)) is not None:
                    return code
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        for folder in self._folders:
            with suppress(OSError):
                folder.save_overload(signature, code)
                return


@cache
def _cache_types() -> list[Any]:
    """numba's cache for each of the two folders, whether or not it can be written."""
    from numba.core import caching, config

    def cache_type(located_by: Any) -> Any:
        class Locator(located_by):
            @classmethod
            def from_function(cls, function: Callable[..., Any], file: str) -> Any:
                locator = cls(function, file)
                # numba checks only a kernel's own file, and would keep old code after a change to one that it calls.
                locator.get_source_stamp = lambda: _fingerprint(function.__module__)
                return locator

        class Implementation(caching.CompileResultCacheImpl):
            _locator_classes = [Locator]  # noqa: RUF012

        class Cache(caching.FunctionCache):
            _impl_class = Implementation

        return Cache

    first = caching.UserProvidedCacheLocator if vars(config)["CACHE_DIR"] else caching.InTreeCacheLocator
    return [cache_type(first), cache_type(caching.UserWideCacheLocator)]


@cache
def _fingerprint(name: str) -> bytes:
    """A hash of a module's source, and of all our modules that it imports from."""
    module = vars(sys.modules[name])
    homes = {str(getattr(value, "__module__", "")) for value in module.values()} - {name}
    others = [_fingerprint(home) for home in sorted(homes) if home.startswith("odd_core.")]
    return hashlib.sha256(b"".join([Path(module["__file__"]).read_bytes(), *others])).digest()
