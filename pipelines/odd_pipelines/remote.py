"""Runs a pipeline on a cluster, whose workers share nothing with this process but buckets and shared disks."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, NoReturn

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import (
    DebugOptions,
    FlinkRunnerOptions,
    GoogleCloudOptions,
    PipelineOptions,
    PortableOptions,
    SetupOptions,
    SparkRunnerOptions,
    StandardOptions,
    TestOptions,
    WorkerOptions,
)
from apache_beam.runners.runner import PipelineResult, create_runner

from odd_core.errors import OddError
from odd_core.io import files
from odd_pipelines import shared_disks
from odd_pipelines.failures import unwrap_error
from odd_pipelines.shipping import pack_wheel
from odd_pipelines.workers import prepare_workers

JOBS_PAGE = "https://console.cloud.google.com/dataflow/jobs"
TEMP_FOLDER = ".odd-temp"  # hidden, so that listings of the bucket pass over it


def run_remotely(
    build: Callable[[beam.Pipeline], object], options: PipelineOptions, paths: Sequence[str]
) -> PipelineResult:
    """Submit the steps that `build` adds to a pipeline, and wait for them.

    Args:
        paths: Everything that the workers read or write, the output last.

    Raises:
        SystemExit: With status 0, if the options ask for a job that is only checked or only submitted.
    """
    runner = _runner(options)
    if runner != "dataflow":  # whose import fails without its extra
        _refuse_unknown(options.view_as(StandardOptions).runner)
    if options.view_as(StandardOptions).no_wait_until_finish:
        _refuse_leaving_early(options)
    shared = [] if _works_in_this_process(options) else shared_disks.survey(paths)
    if runner == "dataflow":
        _prepare_dataflow(options, output=paths[-1])
    elif runner == "flink" and (workers := options.view_as(WorkerOptions).max_num_workers):
        options.view_as(FlinkRunnerOptions).parallelism = workers
    with tempfile.TemporaryDirectory(prefix="odd-") as staging:
        setup = options.view_as(SetupOptions)
        setup.save_main_session = False
        if _starts_stock_workers(options):
            setup.extra_packages = [*(setup.extra_packages or ()), pack_wheel(staging)]
        pipeline = _new_pipeline(options)
        build(pipeline)
        prepare_workers(pipeline, shared)
        try:
            result = pipeline.run()
            _report_submission(result, options)
            state = result.wait_until_finish()
        except Exception as error:
            raise _explain(error, options) from error
    if state != "DONE":
        raise OddError(f"the job ended as {state}; run the same command again to finish it")
    return result


def _runner(options: PipelineOptions) -> str:
    return options.view_as(StandardOptions).runner.rpartition(".")[2].lower().removesuffix("runner")


def _works_in_this_process(options: PipelineOptions) -> bool:
    """Whether Beam runs the workers as threads of the launcher, which is its default for a cluster it starts itself."""
    runner, environment = _runner(options), options.view_as(PortableOptions).environment_type
    return runner != "dataflow" and (environment == "LOOPBACK" if environment else _starts_own_cluster(options))


def _starts_own_cluster(options: PipelineOptions) -> bool:
    match _runner(options):
        case "flink":
            return options.view_as(FlinkRunnerOptions).flink_master in ("[local]", "[auto]")
        case "spark":
            return options.view_as(SparkRunnerOptions).spark_master_url.startswith("local")
    return _runner(options) == "prism"


def _starts_own_job_server(options: PipelineOptions) -> bool:
    """Whether the job runs under a server that Beam starts here, and stops when the launcher exits."""
    if endpoint := options.view_as(PortableOptions).job_endpoint:
        return endpoint == "embed"
    match _runner(options):
        case "flink":
            return _starts_own_cluster(options) or not options.view_as(FlinkRunnerOptions).flink_submit_uber_jar
        case "spark":
            return not options.view_as(SparkRunnerOptions).spark_submit_uber_jar
    return _runner(options) == "prism"


def _starts_stock_workers(options: PipelineOptions) -> bool:
    """Whether the workers come from Beam's own image, which lacks odd."""
    portable = options.view_as(PortableOptions)
    return not (
        _works_in_this_process(options)
        or options.view_as(WorkerOptions).sdk_container_image
        or portable.environment_config
        or portable.environment_options
    )


def _refuse_unknown(runner: str) -> None:
    try:
        create_runner(runner)
    except ValueError:
        raise OddError(f"there is no runner {runner}; try FlinkRunner, DataflowRunner or PortableRunner") from None


def _refuse_leaving_early(options: PipelineOptions) -> None:
    if _works_in_this_process(options):
        cause = "its LOOPBACK workers are part of this command. Choose another --environment_type"
    elif _starts_own_job_server(options):
        cause = "its job server is started by this command. Use --job_endpoint, or on Flink --flink_submit_uber_jar"
    else:
        return
    raise OddError(f"--no_wait_until_finish would end the job, since {cause}")


def _prepare_dataflow(options: PipelineOptions, output: str) -> None:
    if find_spec("google.cloud.dataflow_v1beta3") is None:
        raise OddError("Dataflow needs odd's `dataflow` extra: in odd's folder, run pip install '.[dataflow]'")
    cloud = options.view_as(GoogleCloudOptions)
    if not (cloud.project and cloud.region):
        raise OddError("Dataflow needs --project and --region")
    locations = [location for location in (cloud.temp_location, cloud.staging_location) if location]
    if not all(location.startswith("gs://") for location in locations or [output]):
        raise OddError("Dataflow keeps its own files in Cloud Storage: give a gs:// path as --temp_location")
    if not locations:
        bucket = "/".join(output.split("/")[:3])
        cloud.temp_location = files.join(bucket, TEMP_FOLDER)
    # By default each core gets a process, and so a copy of the model. Our threads can share one.
    options.view_as(DebugOptions).add_experiment("no_use_multiple_sdk_containers")


def _new_pipeline(options: PipelineOptions) -> beam.Pipeline:
    try:
        return beam.Pipeline(options=options)
    except ValueError as error:  # options that do not go together
        raise OddError(" ".join(str(error).split())) from error


def _report_submission(result: Any, options: PipelineOptions) -> None:
    if _runner(options) == "dataflow":
        cloud = options.view_as(GoogleCloudOptions)
        if options.view_as(TestOptions).dry_run:
            _leave("The job is valid. Nothing was submitted.")
        if cloud.template_location:
            _leave("The job was handed to the template service.")
        page = f"{JOBS_PAGE}/{cloud.region}/{result.job_id()}?project={cloud.project}"
        print(f"The job goes on even if you stop this command. Watch or cancel it at {page}", file=sys.stderr)
    if options.view_as(StandardOptions).no_wait_until_finish:
        _leave("The job was submitted.")


def _leave(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    raise SystemExit(0)


def _explain(error: Exception, options: PipelineOptions) -> OddError:
    if isinstance(error, grpc.FutureTimeoutError):
        return OddError(f"no job server answers at {options.view_as(PortableOptions).job_endpoint}")
    if ours := unwrap_error(error):
        return ours
    cause = str(error).strip().rpartition("\n")[2] or type(error).__name__
    return OddError(f"the job failed, and running it again loses nothing: {cause}")
