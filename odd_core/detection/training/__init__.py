"""From described references to a model: sample them, fit a vocabulary, quantise each, and assemble the results.

`train` takes these steps in one process. The pipeline takes the same ones on many workers.
"""

from collections.abc import Iterable

from odd_core.detection.references import DescribedReference
from odd_core.detection.training.assembly import Training, assemble
from odd_core.detection.training.quantisation import Vocabulary
from odd_core.detection.training.sample import Entry, Sample
from odd_core.detection.types import ObjectInfo
from odd_core.errors import OddError

__all__ = ["Training", "train"]


def train(described: Iterable[DescribedReference], objects: Iterable[ObjectInfo]) -> Training:
    """The same references give the same model, in whatever order they come."""
    entries, sample = [Entry.of(d, source=d) for d in described], Sample[DescribedReference]()
    if not entries:
        raise OddError("none of the references can be read")
    for entry in entries:
        sample.add(entry)
    vocabulary = Vocabulary.fit(sample, read=iter)
    return assemble(entries, objects, vocabulary, read=lambda sources: map(vocabulary.quantise, sources))
