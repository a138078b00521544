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


def test_what_shows_a_photo_is_no_more_readable_than_it(odd, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "photos/a.jpg", "photos/b.jpg", "query.jpg":
        files.write(name, encode(texture(0)))
    files.write("labels.csv", b"a.jpg,soda\nhttps://elsewhere/c.jpg,soda\n")
    store("results", tmp_path / "photos", {"a.jpg": []})
    odd("index", "photos", "--index", "index")
    commands = {
        "results/evaluation.html": ["evaluate", "results", "--truth", "labels.csv"],
        "hits.html": ["search", "query.jpg", "--index", "index", "--page", "hits.html"],
        "index/duplicates.html": ["duplicates", "--index", "index"],
        "odd-explain.png": ["explain", "photos/a.jpg", "--model", model],
    }

    def mode_after(output):
        files.write(output, b"")
        (tmp_path / output).chmod(0o644)
        odd(*commands[output])
        return (tmp_path / output).stat().st_mode & 0o777

    (tmp_path / "photos/a.jpg").chmod(0o640)
    assert {output: mode_after(output) for output in commands} == dict.fromkeys(commands, 0o640)
    (tmp_path / "query.jpg").chmod(0o600)
    assert mode_after("hits.html") == 0o600


def test_not_even_force_replaces_a_picture(odd, model, tmp_path):
    (photo := tmp_path / "a.png").write_bytes(data := encode(texture(0), "PNG"))
    for command in ["views"], ["explain", photo, "--model", model]:
        odd(*command, "--out", photo, "--force", code=1)
    assert photo.read_bytes() == data
