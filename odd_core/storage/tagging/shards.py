"""Hashes of small shards of a collection, so that a pass can skip those that are as the last one left them."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping

from odd_core.io.filesystem import FileInfo
from odd_core.storage.results.corrected import CorrectedResults, digest

SHARDS = 2048


def shard_of(path: str) -> int:
    """A photo, its sidecars and the photos that may share one with it are named alike up to the first dot."""
    folder, _, name = path.rpartition("/")
    return zlib.crc32(os.fsencode(folder + name.partition(".")[0])) % SHARDS


def hash_rows(corrected: CorrectedResults, options: object) -> dict[int, str]:
    """By shard, a hash of all that decides what belongs in its sidecars. A run has one outcome for a photo."""
    rows = defaultdict(list)
    for table in corrected.results.ledger.winners(["run", "retry"]):
        for row in zip(*(table[name].to_pylist() for name in ("photo", "run", "retry")), strict=True):
            rows[shard_of(os.fsdecode(row[0]))].append(row)
    shared = digest(corrected.fingerprint_without_rows(), options)
    return {shard: digest(shared, sorted(own)) for shard, own in rows.items()}


def hash_shards(row_hashes: Mapping[int, str], sidecars: Iterable[FileInfo]) -> dict[int, str]:
    """For each shard that has a row or a sidecar, a hash of both."""
    listed = defaultdict(list)
    for file in sidecars:
        listed[shard_of(file.path)].append(tuple(file))
    return {shard: digest(row_hashes.get(shard), sorted(listed[shard]))[:16] for shard in {*row_hashes, *listed}}
