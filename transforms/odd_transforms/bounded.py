"""A check for transforms that need all of their input before they can give anything."""

from typing import Any

import apache_beam as beam
from apache_beam.transforms.window import GlobalWindows


def require_bounded(transform: beam.PTransform, collection: Any) -> None:
    """Raise ValueError, while the graph is built, for a collection that never ends or comes in windows."""
    if not isinstance(collection, beam.PCollection):
        return
    name = type(transform).__name__
    if not collection.is_bounded:
        raise ValueError(f"{name} needs a bounded input, since it waits for all of it; use it in a batch pipeline")
    if not isinstance(collection.windowing.windowfn, GlobalWindows):
        raise ValueError(f"{name} needs its input in the global window; put beam.WindowInto(GlobalWindows()) before it")
