"""Results with detections of a test's choosing, stored as by a run, and the tools that read odd's output."""

import hashlib
import json
import shutil
import subprocess

import pytest

from odd_core.detection.types import Detection, ObjectInfo
from odd_core.formats.image_data import picture_hash
from odd_core.io import files
from odd_core.io.run_ids import new_run_id
from odd_core.storage.ledger.headers import LedgerRow, RowHeader
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.results import KIND, Results

OBJECTS = (ObjectInfo("beer", "beer"), ObjectInfo("soda", "Café Soda"))
GONE = object()


def found(name, score=0.9, box=(40.0, 30.0, 80.0, 60.0), **more):
    x, y, w, h = box
    return Detection(name, box, score, ((x, y), (x + w, y), (x + w, y + h), (x, y + h)), f"{name}/1.jpg", **more)


def store(results, root, photos, objects=OBJECTS, model="m1", min_score=0.5, **values):
    """Add a finished run. `photos` gives each relative path its detections, an error's text, or GONE."""
    runs, results = Runs(str(results), KIND), Results(str(results))
    results.record_objects(model, objects)
    run = runs.begin(Run(new_run_id(), model, "graph", min_score=min_score))
    records = []
    for path, outcome in photos.items():
        header = RowHeader(str(root), path, run.id, run.time, model=model, settings="graph", effort=1)
        if outcome is GONE:
            records.append(LedgerRow(header._replace(gone=True)))
        elif isinstance(outcome, str):
            records.append(LedgerRow(header._replace(error=outcome)))
        else:
            data = files.read(header.photo) if files.exists(header.photo) else ascii(path).encode()
            row = {"width": 400, "height": 300, "detections": [vars(each) for each in outcome]}
            row |= {"picture_hash": picture_hash(data), **values}
            records.append(LedgerRow(header._replace(content_hash=hashlib.sha256(data).hexdigest()), row))
    if records:
        results.ledger.append(records)
    return runs.finish(run, RunSummary())


def program(name):
    """The path of a program that the test needs."""
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def exiftool(path, *args):
    """Run exiftool on a file: to change it if an argument assigns, else to read its tags."""
    writes = any("=" in arg for arg in args)
    options = ["-overwrite_original"] if writes else ["-json", "-n", "-struct"]
    done = subprocess.run([program("exiftool"), *options, *args, str(path)], capture_output=True, check=True)
    return None if writes else json.loads(done.stdout)[0]
