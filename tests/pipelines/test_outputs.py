"""No command replaces a file that odd did not write as that kind of output."""

import pytest

from odd_core.io import files
from tests.handmade import found, store
from tests.pictures import encode, texture


@pytest.fixture
def results(tmp_path):
    store(tmp_path / "results", "/shop", {"a.jpg": [found("soda")]})
    return tmp_path / "results"


def assert_guarded(odd, command, path, others=(b"the user's",)):
    for contents in others:
        files.write(str(path), contents)
        assert f"{path}: not written by odd" in odd(*command, code=1).stderr
        assert files.read(str(path)) == contents
    odd(*command, "--force")
    assert files.read(str(path)) not in others
    odd(*command)


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet", "coco"])
def test_an_export(odd, results, folder, format):
    other_export = odd("export", results, "--format", "coco" if format == "jsonl" else "jsonl").stdout.encode()
    marks = b'{"format": 1, "photo": "/a.jpg", "object": "soda", "shows": true}\n'
    others = [other_export, marks, b"photo,object\na.jpg,soda\n", files.read(str(next(results.glob("segments/*"))))]
    assert_guarded(odd, ["export", results, "--format", format, "--to", f"{folder}/out"], f"{folder}/out", others)


@pytest.mark.parametrize("name", ["corrections.jsonl", "segments/rows.parquet", "runs/../latest-run.json"])
def test_an_export_never_goes_where_results_are_read(odd, results, name):
    before = files.contents(str(results))
    odd("export", results, "--to", results / name, "--force", code=2)
    assert files.contents(str(results)) == before


def test_the_report_and_the_evaluation(odd, results, tmp_path):
    assert_guarded(odd, ["report", results], results / "report.html")
    (tmp_path / "labels.csv").write_text("photo,object\na.jpg,soda\n")
    for name in "evaluation.json", "evaluation.html":
        assert_guarded(odd, ["evaluate", results, "--truth", tmp_path / "labels.csv"], results / name)
    page, evaluation = tmp_path / "page.html", (results / "evaluation.html").read_bytes()
    assert_guarded(odd, ["report", results, "--to", page], page, [b"<title>Our year</title>", evaluation])


def test_the_pages_of_search_and_views(odd, model, tmp_path):
    photo, page = tmp_path / "a.jpg", tmp_path / "page.html"
    photo.write_bytes(encode(texture(0)))
    odd("index", photo, "--index", tmp_path / "index")
    assert_guarded(odd, ["search", photo, "--index", tmp_path / "index", "--page", page], page)
    assert_guarded(odd, ["views", "--model", model, "--object", "mug", "--out", page], page, [page.read_bytes()])


def test_not_even_force_replaces_a_picture(odd, model, tmp_path):
    (photo := tmp_path / "a.png").write_bytes(data := encode(texture(0), "PNG"))
    for command in ["views"], ["explain", photo, "--model", model]:
        odd(*command, "--out", photo, "--force", code=1)
    assert photo.read_bytes() == data
