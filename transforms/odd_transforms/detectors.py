"""Keeps one loaded model a process, which all its workers and later runs share. Does not import Beam."""

from __future__ import annotations

import functools
import gc
import importlib
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from odd_core.detection.types import DetectSettings, Effort, Method
from odd_core.errors import OddError
from odd_core.io import files
from odd_core.kernels import NotCompiledError, announce_compiling, cached_only
from odd_core.machine import stop_opencv_threads

if TYPE_CHECKING:
    from odd_core.detection.detector import Detector
    from odd_core.detection.model import Model

_lock = threading.Lock()
_detectors: dict[tuple[str, DetectSettings], Detector] = {}


def shared_model(path: str) -> Model:
    """The model that is in the file now."""
    with _lock:
        return _load(path, files.stat(path))


def shared_detector(path: str, model: Model, settings: DetectSettings) -> Detector:
    """A detector of the `model` that was read from `path`, with its kernels loaded."""
    with _lock:
        with suppress(NotCompiledError), cached_only():
            return _warm_detector(model, settings)
        _compile_in_child(path, settings)
        return _warm_detector(model, settings)


def preload(path: str, settings: DetectSettings) -> None:
    """Start loading a model and its kernels in a thread, while the caller imports Beam and lists photos."""

    def load() -> None:
        # The pipeline reports errors. It does the compiling too, since the process cannot end while this thread runs.
        with suppress(OddError, NotCompiledError), cached_only(), _lock:
            _warm_detector(_load(path, files.stat(path)), settings)

    importlib.import_module("numpy")  # Both threads need it, and its import is not safe to race.
    threading.Thread(target=load, name="odd-preload").start()


def _warm_detector(model: Model, settings: DetectSettings) -> Detector:
    if (model.id, settings) not in _detectors:
        from odd_core.detection.detector import Detector

        detector = Detector(model, settings)
        detector.warm_up()  # Here, a faulty installation fails the run instead of each photo.
        _detectors[model.id, settings] = detector
    return _detectors[model.id, settings]


def _compile_in_child(path: str, settings: DetectSettings) -> None:
    """Fill the cache from a process of its own, since numba never frees the 200 MB that compiling takes."""
    announce_compiling()
    command = [sys.executable, "-P", "-m", __name__, path, settings.method, settings.effort]
    child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if child.returncode in (-signal.SIGINT, -signal.SIGTERM):
        raise OddError("stopped while compiling")


@functools.lru_cache(maxsize=1)
def _load(path: str, _version: object) -> Model:
    from odd_core.detection.model import Model

    stop_opencv_threads()
    _detectors.clear()
    return Model.load(path)


if __name__ == "__main__":
    from odd_core.detection.detector import Detector

    gc.set_threshold(100_000, 100_000)  # What outlives one collection stays, and going over it again takes seconds.
    Detector.load(sys.argv[1], DetectSettings(Method(sys.argv[2]), Effort(sys.argv[3]))).warm_up()
