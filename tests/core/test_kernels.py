import importlib
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.caching import NullCache

from odd_core import kernels
from odd_core.kernels import kernel
from odd_core.kernels.compiler import entry_point
from odd_core.kernels.simd import block_distances, interpolate, pool_histograms
from odd_core.kernels.sorting import descending
from odd_core.kernels.vectors import LANES
from odd_core.vocabulary.blocks import pack_blocks

rng = np.random.default_rng(0)


@kernel
def call_pool_histograms(shares, steps, magnitudes, cells, out):
    pool_histograms(shares, steps, magnitudes, cells, out)


@kernel
def call_interpolate(pixels, width, corners, across, down, out):
    interpolate(pixels, width, corners, across, down, out, 0)


@kernel
def call_block_distances(blocks, query, out):
    return block_distances(blocks, 1, query, out, 0)


def test_pool_histograms_sums_over_all_but_the_border():
    shares, magnitudes, cells = (rng.random(shape, np.float32) for shape in ((9, 8), (5, 7), (7, 4)))
    steps, out = rng.integers(9, size=(5, 7), dtype=np.uint32), np.empty((4, 4, 8), np.float32)
    call_pool_histograms(shares, steps, magnitudes, cells, out)
    expected = np.einsum("yv,xu,yx,yxd->vud", cells[1:-1], cells[1:-1], magnitudes[:, 1:-1], shares[steps[:, 1:-1]])
    np.testing.assert_allclose(out, expected, rtol=1e-5)


def test_a_program_shares_no_code_with_another_and_leaves_numba_as_it_was():
    def copy(source):
        target = np.empty(2)
        target[:] = source.copy()
        return target

    ours = entry_point(copy, lambda: None)
    ours._cache = NullCache()
    assert ours(np.array([2.0, 1.0])).tolist() == [2, 1]
    [code] = ours.inspect_llvm().values()
    assert "define linkonce_odr" not in code
    with pytest.raises(ValueError, match="slice of another shape"):
        ours(np.zeros(3))
    assert numba.njit(lambda: np.empty(2).size)() == 2


def test_a_kernel_frees_what_it_drops_and_keeps_what_it_returns():
    @kernel
    def halves(values):
        return values[:2], values[2:].copy()[1:]

    values = np.arange(5.0)
    held = sys.getrefcount(values)
    first, second = halves(values)
    assert (first.tolist(), second.tolist(), second.base.refcount) == ([0, 1], [3, 4], 1)
    assert sys.getrefcount(values) == held + 1
    del first
    assert sys.getrefcount(values) == held


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_descending_is_a_stable_sort(count):
    values = np.exp(rng.normal(0, 9, count).round(1)).astype(np.float32) * (rng.random(count) > 0.1)
    assert descending(values).tolist() == np.argsort(-values, kind="stable").tolist()


def test_interpolate_is_exact_on_a_plane():
    y, x = np.mgrid[:9, :11].astype(np.float32)
    u, v = rng.uniform(0, 8, (2, LANES)).astype(np.float32)
    out = np.empty(LANES, np.float32)
    call_interpolate((3 * x - 2 * y).ravel(), 11, (v // 1 * 11 + u // 1).astype(np.uint32), u % 1, v % 1, out)
    np.testing.assert_allclose(out, 3 * u - 2 * v, atol=1e-4)


def test_block_distances_are_exact_at_the_extremes():
    codes = rng.choice(np.int8([-128, -1, 0, 127]), (2 * LANES, 128))
    query, out = rng.choice(np.int16([0, 255]), 128), np.empty(LANES, np.int32)
    smallest = call_block_distances(pack_blocks(codes, np.arange(len(codes))), query, out)
    expected = ((codes[LANES:].astype(int) - query) ** 2).sum(1)
    assert (out.tolist(), smallest) == (expected.tolist(), expected.min())


def test_a_cached_kernel_follows_a_change_in_one_that_it_calls(tmp_path):
    define = "from odd_core.kernels import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
    (tmp_path / "outer.py").write_text(define.format("from odd_core.inner import inner", "outer", "inner()"))
    script = f"import odd_core; odd_core.__path__.append({str(tmp_path)!r})\n"
    script += "from odd_core.outer import outer; print(outer())"
    for value in (1, 22):
        (tmp_path / "inner.py").write_text(define.format("", "inner", value))
        assert int(subprocess.check_output([sys.executable, "-c", script])) == value


@pytest.mark.parametrize(("cache_dir", "home_is_writable"), [("image/cache", False), ("", True)])
def test_kernels_in_a_read_only_folder_are_used(tmp_path, cache_dir, home_is_writable):
    image, home = tmp_path / "image", tmp_path / "home"
    image.mkdir()
    home.mkdir()
    (image / "baked.py").write_text("from odd_core.kernels import kernel\n@kernel\ndef same(x):\n    return x\n")
    variables = {"NUMBA_CACHE_DIR": cache_dir, "PYTHONPATH": str(image), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []  # Root writes anywhere.

    def compilations(calls):
        script = "from numba.core import event; from baked import same\n"
        script += f"with event.install_recorder('numba:compile') as seen: {calls}\nprint(len(seen.buffer) // 2)"
        command = [*unprivileged, sys.executable, "-c", script]
        return int(subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables))

    assert compilations("same(1)") == 1
    subprocess.run(["chmod", "-R", "a-w", image if home_is_writable else tmp_path], check=True)
    assert compilations("same(1), same(0.5)") == 1
    assert compilations("same(1), same(0.5)") == (0 if home_is_writable else 1)


def test_compiling_is_announced_once_and_can_be_refused(tmp_path, monkeypatch):
    (tmp_path / "fresh.py").write_text("from odd_core.kernels import kernel\n@kernel\ndef same(x):\n    return x\n")
    monkeypatch.syspath_prepend(tmp_path)
    same, calls = importlib.import_module("fresh").same, []
    monkeypatch.setattr(kernels, "on_compile", lambda: calls.append("compiling"))
    with pytest.raises(kernels.NotCompiledError), kernels.cached_only():
        same(1)
    assert calls == []
    assert (same(1), same(0.5), calls) == (1, 0.5, ["compiling"])
