"""A file of named arrays that is read without copying.

Layout: `odd <kind>\\n`, one line of JSON (version, meta, and each array's dtype, shape, offset and CRC-32), then the
arrays' bytes, each aligned to 64. An array that is stored as a zstd frame also has that frame's length.
"""

import json
import math
import re
import zlib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import zstandard

from odd_core.errors import OddError

_ALIGNMENT = 64
_LINE_END = re.compile(b"\n")


def pack(kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    return b"".join(pieces(kind, version, meta, arrays))


def pieces(
    kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray], compressed: Collection[str] = ()
) -> list[Any]:
    """The file as buffers to write in turn. Only the arrays named in `compressed` are copied."""
    parts: list[Any] = []
    table, offset = {}, 0
    for name, array in arrays.items():
        raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        table[name] = {"dtype": array.dtype.str, "shape": array.shape, "offset": offset}
        if name in compressed:
            raw = memoryview(zstandard.compress(raw))
            table[name]["zstd"] = len(raw)
        table[name]["crc"] = zlib.crc32(raw)
        parts += [raw, bytes(-len(raw) % _ALIGNMENT)]
        offset += len(raw) + len(parts[-1])
    header = {"version": version, "meta": meta, "arrays": table, "crc": _checksum(meta, table)}
    head = f"odd {kind}\n{json.dumps(header)}".encode()
    return [head, b" " * (-(len(head) + 1) % _ALIGNMENT), b"\n", *parts]


def unpack(
    data: Any, kind: str, version: int, *, only: Iterable[str] | None = None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the meta and read-only arrays: unless compressed, views into `data`, which is bytes or a memory map.

    `only` names the arrays wanted, which leaves a map's other pages unread.
    The errors do not name the file: the caller does.
    """
    magic = f"odd {kind}\n".encode()
    if data[: len(magic)] != magic:
        raise OddError(f"not an odd {kind}")
    try:
        start = next(_LINE_END.finditer(data, len(magic))).end()
        header = json.loads(bytes(data[len(magic) : start]))
        if header["version"] > version:
            raise OddError(f"this {kind} is in format {header['version']}, from a newer odd: upgrade odd to read it")
        if _checksum(header["meta"], header["arrays"]) != header["crc"]:
            raise ValueError("wrong checksum")
        if any(start + entry["offset"] + _length(entry) > len(data) for entry in header["arrays"].values()):
            raise ValueError("cut short")  # also where the arrays wanted are whole
        arrays = {}
        for name in header["arrays"] if only is None else only:
            entry = header["arrays"][name]
            raw = np.frombuffer(data, np.uint8, _length(entry), start + entry["offset"]).data
            if zlib.crc32(raw) != entry["crc"]:
                raise ValueError("wrong checksum")
            flat = np.frombuffer(zstandard.decompress(raw) if "zstd" in entry else raw, entry["dtype"])
            arrays[name] = flat.reshape(entry["shape"])
    except (ValueError, KeyError, TypeError, StopIteration) as error:
        raise OddError(f"the {kind} is damaged or truncated") from error
    return header["meta"], arrays


def _length(entry: Mapping[str, Any]) -> int:
    return entry.get("zstd", math.prod(entry["shape"]) * np.dtype(entry["dtype"]).itemsize)


def _checksum(*parts: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps(parts).encode())
