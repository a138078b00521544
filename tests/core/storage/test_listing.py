import pytest

from odd_core.io import files
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.listing import Selection


def listed(folder, names, paths=None, **options):
    for name in names:
        files.write(files.join(folder, name), b"", durable=False)
    sources, tally = Selection(paths or [folder], **options).resolve(f"{folder}/results"), RunSummary()
    found = [*sources.list_named(tally), *(f for root in sources.folders for f in sources.list_folder(root, tally, []))]
    return sorted(f"{f.root}/{f.path}".removeprefix(f"{folder}/") for f in found if f.wanted), dict(tally.passed_over)


def test_hidden_system_and_own_files_are_passed_over_and_other_kinds_counted(folder):
    photos = ["A.JPG", "b.Png", "sub/c.heic"]
    silent = ["._A.JPG", ".git/d.jpg", "@eaDir/A.JPG/thumb.jpg", "#recycle/e.jpg", "Thumbs.db", "A.JPG.xmp"]
    own = ["results/f.jpg", "older/odd-thumbnails/ab/g.jpg", "model.odd"]
    counted = ["h.CR2", "i.cr2", "j.mp4", "README"]
    assert listed(folder, photos + silent + own + counted) == (photos, {".cr2": 2, ".mp4": 1, "": 1})


@pytest.mark.parametrize(
    ("pattern", "gone"),
    [
        ("*.gif", "b.GIF"),
        ("private", "x/Private/c.jpg"),
        ("x/private/", "x/Private/c.jpg"),
        ("{folder}/x/Private", "x/Private/c.jpg"),
        ("./x/Private", "x/Private/c.jpg"),
        ("[2020] \u00e9t\u00e9", "[2020] e\u0301te\u0301/d.jpg"),
    ],
)
def test_exclude_takes_names_paths_and_patterns(tmp_path, monkeypatch, pattern, gone):
    monkeypatch.chdir(tmp_path)
    names = {"a.jpg", "b.GIF", "x/Private/c.jpg", "x/privateer.jpg", "[2020] e\u0301te\u0301/d.jpg"}
    found, _ = listed(str(tmp_path), names, exclude=[pattern.format(folder=tmp_path)])
    assert names - set(found) == {gone}


def test_what_a_shell_glob_names_is_filtered_as_a_folder_would_be(tmp_path):
    names = ["a.jpg", "a.jpg.xmp", "b.nef", "@eaDir/c.jpg", "results/d.jpg", "e.gif", "clip.mp4", ".private/f.jpg"]
    paths = [f"{tmp_path}/{name.split('/')[0]}" for name in names]
    found = listed(str(tmp_path), names, paths, exclude=["*.gif"])
    assert found == ([".private/f.jpg", "a.jpg", "clip.mp4", "results/d.jpg"], {".nef": 1})
