"""Keeps one loaded model a process, which all its workers and later runs share. Does not import Beam."""

from __future__ import annotations

import functools
import importlib
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from odd_core.detection.types import DetectSettings
from odd_core.errors import OddError
from odd_core.io import files
from odd_core.kernels import NotCompiledError, cached_only
from odd_core.machine import stop_opencv_threads

if TYPE_CHECKING:
    from odd_core.detection.detector import Detector
    from odd_core.detection.model import Model

_lock = threading.Lock()


def shared_model(path: str) -> Model:
    """The model that is in the file now."""
    with _lock:
        return _load(path, files.stat(path))


def shared_detector(model: Model, settings: DetectSettings) -> Detector:
    with _lock:
        if (model.id, settings) not in _detectors:
            from odd_core.detection.detector import Detector

            detector = Detector(model, settings)
            try:
                detector.warm_up()  # Here, a faulty installation fails the run instead of each photo.
            except OSError as error:
                raise OddError(f"cannot store the compiled kernels: {error}") from error
            _detectors[model.id, settings] = detector
        return _detectors[model.id, settings]


def preload(path: str, settings: DetectSettings) -> None:
    """Start loading a model and its kernels in a thread, while the caller imports Beam and lists photos."""

    def load() -> None:
        # The pipeline reports errors. It does the compiling too, since the process cannot end while this thread runs.
        with suppress(OddError, NotCompiledError), cached_only():
            shared_detector(shared_model(path), settings)

    importlib.import_module("numpy")  # Both threads need it, and its import is not safe to race.
    threading.Thread(target=load, name="odd-preload").start()


_detectors: dict[tuple[str, DetectSettings], Detector] = {}


@functools.lru_cache(maxsize=1)
def _load(path: str, _version: object) -> Model:
    from odd_core.detection.model import Model

    stop_opencv_threads()
    _detectors.clear()
    return Model.load(path)
