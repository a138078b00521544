"""What a cluster's workers do around each bundle, whichever step it belongs to."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.pipeline import AppliedPTransform, PipelineVisitor

from odd_core.machine import tune_imported_libraries
from odd_pipelines.shared_disks import SharedFolder


def prepare_workers(pipeline: beam.Pipeline, shared: Sequence[SharedFolder]) -> None:
    """Have the workers of a finished graph take the launcher's settings, and fail unless they see the shared folders.

    A runner may give any step to any worker, and Beam has no start-up hook that every kind of worker calls. So this
    goes into each `DoFn`.
    """

    class Visitor(PipelineVisitor):
        def visit_transform(self, node: AppliedPTransform) -> None:
            if isinstance(node.transform, beam.ParDo):
                step = node.transform.fn
                step.start_bundle = partial(_prepared, shared, step.start_bundle)
                step.finish_bundle = partial(_prepared, shared, step.finish_bundle)

    pipeline.visit(Visitor())


def _prepared(shared: Sequence[SharedFolder], method: Callable[[], Any]) -> Any:
    tune_imported_libraries()
    for folder in shared:
        folder.require()
    return method()
