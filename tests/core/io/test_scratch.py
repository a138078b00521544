import pytest

from odd_core.errors import OddError
from odd_core.io import files
from odd_core.io.scratch import Scratch


def test_clears_its_own_and_abandoned_files_but_not_an_overlapping_runs(folder):
    output = files.join(folder, "model.odd")
    own, overlapping, killed = Scratch(output), Scratch(output), Scratch(output, run="20200101T000000Z-00000000")
    paths = [scratch.put(b"features") for scratch in (own, overlapping, killed)]
    own.clear()
    assert [files.exists(path) for path in paths] == [False, True, False]


def test_leaves_nothing_on_a_disk(tmp_path):
    scratch = Scratch(str(tmp_path / "model.odd"))
    assert files.read(scratch.put(b"features")) == b"features"
    scratch.clear()
    assert not list(tmp_path.iterdir())


def test_a_failure_names_the_output(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OddError, match=r"file/model\.odd: cannot be written: not a directory$"):
        Scratch(str(tmp_path / "file/model.odd")).put(b"features")
