import numpy as np
import pytest

from odd_core.errors import OddError
from odd_core.io.arrays import pack, pieces, unpack

ARRAYS = {"a": np.arange(12, dtype=np.float16).reshape(3, 4).T, "none": np.empty((0, 2), bool), "one": np.array(7)}
ARRAYS |= {"zeros": np.zeros((500, 20), np.int32), "no zeros": np.zeros(0)}
COMPRESSED = {"zeros", "no zeros"}
DATA = b"".join(pieces("model", 1, {"name": "é\n"}, ARRAYS, COMPRESSED))


def test_arrays_come_back_as_they_were():
    meta, arrays = unpack(memoryview(DATA), "model", 1)
    assert len(DATA) < 1000
    assert meta == {"name": "é\n"}
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def test_no_damage_passes_unnoticed():
    used = DATA.rstrip(b"\0")
    for at in range(len(used)):
        with pytest.raises(OddError):
            unpack(DATA[:at], "model", 1)
        try:
            meta, arrays = unpack(DATA[:at] + bytes([DATA[at] ^ 1]) + DATA[at + 1 :], "model", 1)
        except OddError:
            continue
        assert b"".join(pieces("model", 1, meta, arrays, COMPRESSED)) == DATA  # it struck padding


def test_a_newer_file_says_so():
    with pytest.raises(OddError, match="format 2, from a newer odd"):
        unpack(pack("model", 2, {}, {}), "model", 1)
