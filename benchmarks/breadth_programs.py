"""What a user would write in place of each command, for breadth.py to time. Each imports only what it needs.

python benchmarks/breadth_programs.py NAME ARGUMENT...
"""

import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import odd_core
import odd_transforms
from odd_core.machine import cores


def python_train(references: str, model: str) -> None:
    from odd_core.detection.references import describe_reference
    from odd_core.detection.training import train
    from odd_core.detection.types import Reference

    def describe(path: Path) -> Any:
        return describe_reference(Reference(path.stem, path.name), path.read_bytes())

    train(_on_all_cores(describe, Path(references).iterdir()), ()).model.save(model)


def python_detect(photos: str, model: str) -> None:
    _on_all_cores(odd_core.Detector.load(model).detect, Path(photos).iterdir())


def python_video(clip: str, model: str) -> None:
    odd_core.examine_video(odd_core.Detector.load(model), clip)


def python_read(results: str) -> None:
    from odd_core.storage.results import Results

    print(sum(1 for _ in Results(results).rows()))


def python_index(photos: str) -> None:
    odd_core.Index.of(Path(photos).iterdir())


def python_search(query: str, index: str) -> None:
    odd_core.Searcher.load(index).search(query)


def python_duplicates(index: str) -> None:
    print(len(odd_core.find_duplicates(odd_core.Index.open(index))))


def command_review(odd: str, results: str) -> None:
    from urllib.request import ProxyHandler, build_opener

    with subprocess.Popen([odd, "review", results, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            build_opener(ProxyHandler({})).open(server.stdout.readline().strip()).read()
        finally:
            server.terminate()


def beam_train(references: str, model: str) -> None:
    with _pipeline() as pipeline:
        pipeline | odd_transforms.FindReferences(references) | odd_transforms.TrainModel(model)


def beam_detect(source: str, model: str) -> None:
    import apache_beam as beam

    paths = list(map(str, Path(source).iterdir())) if Path(source).is_dir() else [source]
    with _pipeline() as pipeline:
        pipeline | beam.Create(paths) | odd_transforms.DetectObjects(model)


def beam_update(photos: str, model: str, results: str) -> None:
    with _pipeline() as pipeline:
        _update(pipeline, photos, model, results)


def beam_tag(photos: str, model: str, results: str) -> None:
    with _pipeline() as pipeline:
        _update(pipeline, photos, model, results) | odd_transforms.WriteSidecars(_selection(photos), results)


def beam_read(results: str) -> None:
    with _pipeline() as pipeline:
        pipeline | odd_transforms.ReadResults(results)


def beam_report(results: str) -> None:
    import apache_beam as beam

    with _pipeline() as pipeline:
        pipeline | beam.Impulse() | odd_transforms.WriteReport(results)


def beam_evaluate(results: str, labels: str, model: str) -> None:
    from odd_core.detection.catalogue import Catalogue
    from odd_core.evaluation.judge import Judge
    from odd_core.evaluation.labels import read_labels
    from odd_core.evaluation.truth import Truth

    judge = Judge(Truth(read_labels(labels), Catalogue.load(model).objects))
    with _pipeline() as pipeline:
        pipeline | odd_transforms.ReadResults(results) | odd_transforms.Evaluate(judge)


def beam_index(photos: str, index: str) -> None:
    with _pipeline() as pipeline:
        pipeline | odd_transforms.UpdateIndex(_selection(photos), index)


def beam_duplicates(index: str, out: str) -> None:
    with _pipeline() as pipeline:
        pipeline | odd_transforms.FindDuplicates(index) | odd_transforms.WriteDuplicates(out)


def _on_all_cores(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, items))


def _pipeline() -> Any:
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions

    return beam.Pipeline("FnApiRunner", PipelineOptions([], direct_num_workers=cores()))


def _selection(photos: str) -> Any:
    from odd_core.storage.listing import Selection

    return Selection([photos])


def _update(pipeline: Any, photos: str, model: str, results: str) -> Any:
    return pipeline | odd_transforms.UpdateResults(_selection(photos), model, results)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
