"""Runs as each worker of pool.py starts."""

import os

from apache_beam.runners.worker import sdk_worker

from odd_transforms.incremental import segments

# Small segments, so that a run small enough for a test stores rows well before its end.
segments.SegmentWriter.__init__.__defaults__ = (5, 30.0)
# Prism keeps one table of metric ids a job, and panics when two workers both count theirs from 1.
sdk_worker.SHORT_ID_CACHE._last_short_id = os.getpid() << 16
