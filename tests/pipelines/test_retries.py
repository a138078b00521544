"""Flink and Dataflow run a bundle again when its worker is lost. Here Beam's own engine runs every bundle twice."""

import json

import pytest

from odd_core.io import files
from odd_core.storage.tagging.state import TaggingState
from tests.pictures import encode, scene, texture


@pytest.fixture
def output_of(odd, tmp_path):
    def run(name, *options):
        folder = tmp_path / name
        for seed in range(3):
            files.write(f"{folder}/references/{seed}.jpg", encode(texture(seed)))
            files.write(f"{folder}/photos/{seed}.jpg", encode(scene(seed, texture(seed))[0]))
        model, photos = folder / "model.odd", folder / "photos"
        odd("train", folder / "references", "--model", model, *options)
        odd("tag", photos, "--model", model, "--out", folder / "results", *options)
        odd("index", photos, "--index", folder / "index", *options)
        rows = map(json.loads, odd("export", folder / "results").stdout.splitlines())
        hits = odd("search", folder / "references/1.jpg", "--index", folder / "index", "--json").stdout
        owner = TaggingState.load(f"{folder}/results").owner
        return {
            "model": model.read_bytes(),
            "rows": sorted((row["content_hash"], row["detections"]) for row in rows),
            "sidecars": {path.name: path.read_text().replace(owner, "") for path in photos.glob("*.xmp")},
            "hits": hits.replace(str(folder), ""),
        }

    return run


def test_repeated_bundles_change_nothing(output_of):
    once = output_of("once")
    assert (len(once["rows"]), len(once["sidecars"])) == (3, 3)
    assert output_of("twice", "--direct_runner_bundle_repeat=1") == once
