"""Where compiled kernels are kept, and when they are out of date."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, config
from numba.core.runtime import rtsys

_COMPILER = "odd_core.kernels.compiler"


class DiskCache:
    """A kernel's code in NUMBA_CACHE_DIR or else beside its source, and after that in the user's cache folder.

    numba's own cache uses only the first folder that it can write, and so ignores the kernels in a read-only image.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._folders = [cache_type(function) for cache_type in _cache_types()]
        self.cache_path = self._folders[0].cache_path

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba's own method would import all that it needs to compile, which takes 0.2 s.
        for folder in self._folders:
            with suppress(OSError):
                if (code := folder._load_overload(signature, context)) is not None:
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

    def cache_type(located_by: Any) -> Any:
        class Locator(located_by):
            @classmethod
            def from_function(cls, function: Callable[..., Any], file: str) -> Any:
                locator = cls(function, file)
                # numba checks only a kernel's own file, and would keep old code after a change to one that it calls.
                locator.get_source_stamp = lambda: _fingerprint(function.__module__) + _fingerprint(_COMPILER)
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
