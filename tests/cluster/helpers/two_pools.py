"""Prism starts one worker for each environment. This runner makes two, and changes between them at every shuffle."""

from functools import cache

from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.portable_runner import PortableRunner

GROUP_BY_KEY = common_urns.primitives.GROUP_BY_KEY.urn


class TwoPoolsRunner(PortableRunner):
    """Takes both pools' addresses, with a comma, as --environment_config."""

    def _optimize_pipeline(self, pipeline, options):
        pipeline = super()._optimize_pipeline(pipeline, options)
        environments, steps = pipeline.components.environments, pipeline.components.transforms.values()
        ((first, environment),) = environments.items()
        environments["second"].CopyFrom(environment)
        names, payload = (first, "second"), beam_runner_api_pb2.ExternalPayload.FromString(environment.payload)
        for name, address in zip(names, payload.endpoint.url.split(","), strict=True):
            payload.endpoint.url = address
            environments[name].payload = payload.SerializeToString()

        producers = {output: step for step in steps if not step.subtransforms for output in step.outputs.values()}

        @cache
        def shuffles_before(collection):
            step = producers[collection]
            return (step.spec.urn == GROUP_BY_KEY) + depth(step)

        def depth(step):
            main_inputs = (collection for tag, collection in step.inputs.items() if "side" not in tag)
            return max(map(shuffles_before, main_inputs), default=0)

        for step in steps:
            if step.environment_id:
                step.environment_id = names[depth(step) % 2]
        return pipeline
