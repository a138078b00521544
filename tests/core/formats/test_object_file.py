import pytest

from odd_core.detection.types import ObjectInfo
from odd_core.errors import OddError
from odd_core.formats.object_file import parse_object_file

CLEAN = 'name = "Café Zürich"\ntags = ["Zürich", "café"]\nposition = [47.37, 8]\n'


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        ("# Our café\n\n" + CLEAN.replace("name", "Name").replace('"café"', '" café ", "Zürich"')).encode(),
    ],
)
def test_reads_a_file_however_it_was_saved(data):
    assert parse_object_file(data, "f", "cafe").info == ObjectInfo(
        "cafe", "Café Zürich", ("Zürich", "café"), (47.37, 8.0)
    )


def test_every_entry_is_optional():
    assert parse_object_file(b"", "f", "cafe") == ("f", ObjectInfo("cafe", "cafe"), {})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"name = Big Ben", "not valid TOML"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (b'tag = ["a"]', '"tag" is none of name, tags, position'),
        (b'name = "a"\nNAME = "b"', "given twice"),
        (b'name = " "', "name must be some text"),
        (b'tags = "a, b"', "tags must be a list"),
        (b"tags = [1]", "a tag must be some text"),
        (b"position = [100, 20]", "latitude, longitude"),
        (b"position = [51,5, 0,1]", "latitude, longitude"),
        (b"box = [1, 2, 3]", "a box must be"),
        (b"box = [1, 2, 0, inf]", "a box must be"),
        (b"[boxes]\nfront.jpg = [1, 2, 3, 4]", "file names in quotes"),
        (b"position = [nan, 0]", "latitude, longitude"),
    ],
)
def test_names_the_file_and_the_fault(data, cause):
    with pytest.raises(OddError, match=f"^cafe/object.toml.*{cause}"):
        parse_object_file(data, "cafe/object.toml", "cafe")
