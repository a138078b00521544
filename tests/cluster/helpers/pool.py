"""Usage: pool.py HOST PORT. Beam's worker pool, whose own command listens on localhost only."""

import os
import sys
from pathlib import Path

from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer

os.environ["PYTHONPATH"] = str(Path(__file__).with_name("worker_site"))
_, server = BeamFnExternalWorkerPoolServicer.start(use_process=True, host=sys.argv[1], port=int(sys.argv[2]))
server.wait_for_termination()
