"""The memory that training's last step takes, beside the size of its model: scale_last_step.py REFERENCES

The step runs in a new process, as on a worker of its own. What that holds once its code is loaded is not counted.
"""

import multiprocessing
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from odd_core.detection.references import DescribedReference
from odd_core.detection.training.assembly import assemble
from odd_core.detection.training.quantisation import QuantisedReference, Vocabulary
from odd_core.detection.training.sample import Entry, Sample
from odd_core.enrolment import describe_file
from odd_core.io import files
from odd_core.io.scratch import Scratch
from odd_core.storage.references import ReferenceFile, find_references


def first_steps(references: str, scratch: Scratch) -> tuple[list[Entry[str]], bytes]:
    found = (item for item in find_references(references) if isinstance(item, ReferenceFile))
    described = [part for file in found for part in describe_file(file) if isinstance(part, DescribedReference)]
    sample = Sample[DescribedReference]()
    for each in described:
        sample.add(Entry.of(each, each))
    vocabulary = Vocabulary.fit(sample, iter)
    return [Entry.of(d, scratch.put(vocabulary.quantise(d).to_bytes())) for d in described], vocabulary.to_bytes()


def last_step_mb(entries: list[Entry[str]], vocabulary: bytes, model: str) -> float:
    def read(paths: Sequence[str]) -> Iterator[QuantisedReference]:
        return (QuantisedReference.from_bytes(files.read(path)) for path in paths)

    uncropped = sorted(entries, key=lambda entry: len(entry.features))[-4:]
    assemble(uncropped, [], Vocabulary.from_bytes(vocabulary), read)  # Their backdrops load numba and the kernels.
    before = status_mb("VmRSS")
    assemble(entries, [], Vocabulary.from_bytes(vocabulary), read).save(model)
    return status_mb("VmHWM") - before


def status_mb(name: str) -> float:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        path = f"{work}/model.odd"
        used = pool.submit(last_step_mb, *first_steps(sys.argv[1], Scratch(path)), path).result()
        size = Path(path).stat().st_size / 2**20
    print(f"model {size:.1f} MB, last step {used:.1f} MB, ratio {used / size:.2f}")
