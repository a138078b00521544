"""Random histories of a collection, run for real, against a plain model of what exports and sidecars must say."""

import itertools
import json
import random
import re
from functools import cache
from typing import NamedTuple

import pytest

from odd_core import train_model
from odd_core.formats.xmp.packet import Packet
from odd_core.io import files
from odd_core.io.filesystem import StorageError
from odd_pipelines.cli.main import run
from odd_transforms import monitor
from tests.pictures import background, encode, plant, texture

OBJECTS = range(3)
SHOWN = [(0,), (1,), (2,), (0, 1), (1, 2), ()]
"""The objects in each picture."""
NAMINGS = [{0: "mug", 1: "tin", 2: "box"}, {0: "tin", 1: "mug", 2: "crate"}, {0: "cup", 1: "tin"}]
FREE_BOX = (5, 165, 40, 30)


@cache
def picture(number):
    """A JPEG, and the box of each object in it."""
    pixels = background(number, 420, 200)
    boxes = {each: plant(pixels, texture(each), (105 + 210 * n, 80), 0.75) for n, each in enumerate(SHOWN[number])}
    return encode(pixels), boxes


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for number, naming in enumerate(NAMINGS):
        train_model({name: texture(each) for each, name in naming.items()}).save(folder / f"{number}.odd")
    return folder


class Said(NamedTuple):
    id: str
    picture: int
    object: int
    shows: bool
    copy: str | None
    """"found" or "drawn" for a mark with a box."""


class History:
    def __init__(self, odd, base, models, rng):
        self.odd, self.models, self.rng, self.names = odd, models, rng, itertools.count()
        self.photos, self.results = base / "photos", base / "results"
        self.disk, self.rows, self.marks = {}, {}, []
        self.naming, self.tags = 0, "absent"  # or "current", or "stale" until the next run
        for number in range(4):
            self.save(self.new_path(), number)
        self.tag()

    def expected(self, number):
        """The names of the copies in a picture."""
        names = []
        for each, name in NAMINGS[self.naming].items():
            marks = [mark for mark in self.marks if (mark.picture, mark.object) == (number, each)]
            whole = next((mark for mark in reversed(marks) if not mark.copy), None)
            copies = {"found": each in SHOWN[number]}
            for mark in marks:
                if mark.copy:
                    copies[mark.copy] = mark.shows
                elif mark is whole and not mark.shows:
                    copies = {}
            names += [name] * max(sum(copies.values()), bool(whole and whole.shows))
        return sorted(names)

    def check(self):
        rows = map(json.loads, self.odd("export", self.results).stdout.splitlines())
        exported = {row["photo"]: sorted(find["object"] for find in row["detections"]) for row in rows}
        assert exported == {str(path): self.expected(number) for path, number in self.rows.items()}
        if self.tags == "absent":
            assert not any(map(keywords, self.photos.rglob("*.xmp")))
        if self.tags == "current":
            tagged = {path: keywords(sidecar(path)) for path in self.disk}
            assert tagged == {path: set(self.expected(number)) for path, number in self.disk.items()}

    # What users do to files

    def new_path(self):
        return self.photos / f"day {self.rng.randrange(2)}" / f"{next(self.names)}.jpg"

    def pick(self):
        self.tags = self.tags.replace("current", "stale")
        return self.rng.choice(sorted(self.disk))

    def save(self, path, number):
        files.write(str(path), picture(number)[0])
        self.disk[path] = number

    def replace(self):
        self.save(self.pick(), self.rng.randrange(len(SHOWN)))

    def move(self):
        old, new = self.pick(), self.new_path()
        new.parent.mkdir(exist_ok=True)
        self.disk[old.rename(new)] = self.disk.pop(old)
        if sidecar(old).exists() and self.rng.random() < 0.5:
            sidecar(old).rename(sidecar(new))

    def rename_folder(self):
        old = self.pick().parent
        new = old.rename(self.photos / f"trip {next(self.names)}")
        self.disk = {new / path.name if path.parent == old else path: number for path, number in self.disk.items()}

    def edit_metadata(self):
        path, comment = self.pick(), self.rng.randbytes(6)
        path.write_bytes(b"\xff\xd8\xff\xfe\x00\x08" + comment + path.read_bytes()[2:])

    def remove_tag(self):
        tagged = [path for path in sorted(self.disk) if keywords(sidecar(path))] if self.tags == "current" else ()
        if tagged:
            path = self.rng.choice(tagged)
            number, name = self.disk[path], self.rng.choice(sorted(keywords(sidecar(path))))
            packet = Packet(sidecar(path).read_bytes())
            packet.discard("dc:subject", [name])
            sidecar(path).write_bytes(packet.to_bytes())
            self.rng.choice([self.move, self.replace, self.edit_metadata])()
            self.tag()
            (each,) = (each for each in OBJECTS if NAMINGS[self.naming].get(each) == name)
            self.note(number, each, False, None)

    # Commands

    def tagging(self):
        return ["tag", self.photos, "--model", self.models / f"{self.naming}.odd", "--out", self.results]

    def tag(self):
        self.odd(*self.tagging())
        self.rows, self.tags = dict(self.disk), "current"

    def retrain(self):
        # A confirmed object stays in exports even if the model lacks it, which `expected` does not model.
        used = {mark.object for mark in self.marks if mark.shows}
        self.naming = self.rng.choice([n for n, naming in enumerate(NAMINGS) if n != self.naming and used <= {*naming}])
        self.tag()

    def untag(self):
        has_tags = self.tags == "current" and any(keywords(sidecar(path)) for path in self.disk)
        self.odd("untag", self.photos, *([] if has_tags else [self.results]))
        self.tags = "absent"

    def mark(self, command=None):
        path, (each, name) = self.rng.choice(sorted(self.rows)), self.rng.choice([*NAMINGS[self.naming].items()])
        number, shows = self.rows[path], self.rng.random() < 0.5
        copy = self.rng.choice([None, "found" if each in SHOWN[number] else "drawn" if shows else None])
        box = ["--box", ",".join(map(str, picture(number)[1].get(each, FREE_BOX)))] if copy else []
        (command or self.odd)("mark", self.results, path, name, "--yes" if shows else "--no", *box)
        assert self.note(number, each, shows, copy) or command

    def note(self, *said):
        """Add the mark that has just been made to the model, if it was stored."""
        listed = set(re.findall(r"^[0-9a-f]{12}", self.odd("mark", self.results, "--list").stdout, re.MULTILINE))
        known = {mark.id for mark in self.marks}
        assert known <= listed and len(listed - known) <= 1
        self.marks += [Said(mark_id, *said) for mark_id in listed - known]
        return listed != known

    def undo(self):
        marks = [mark for mark in self.marks if mark.object in NAMINGS[self.naming]]
        if marks:
            self.marks.remove(mark := self.rng.choice(marks))
            self.odd("mark", self.results, "--undo", mark.id)

    def interrupt(self):
        """From some write on, the disk is full or the user has pressed Ctrl-C. Then the next run puts it right."""
        write, writes, is_full = files.write, itertools.count(), self.rng.random() < 0.6

        def cut_short(*args, limit):
            def failing(path, *rest, **options):
                if next(writes) >= limit:
                    if is_full:
                        raise StorageError(f"{path}: no space left on device")
                    monitor.stopping.set()
                write(path, *rest, **options)

            with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
                patch.setattr(files, "write", failing)
                run([*map(str, args)])
            monitor.stopping.clear()

        if self.rng.random() < 0.3:
            self.mark(lambda *args: cut_short(*args, limit=self.rng.randrange(2)))
        else:
            self.replace()
            cut_short(*self.tagging(), limit=self.rng.randrange(12))
        self.tag()


def sidecar(photo):
    return photo.with_name(f"{photo.name}.xmp")


def keywords(path):
    return set(Packet(path.read_bytes()).items("dc:subject") or ()) if path.exists() else set()


STEPS = {"mark": 9, "undo": 3, "tag": 3, "retrain": 2, "remove_tag": 2, "interrupt": 2, "untag": 1}
STEPS |= dict.fromkeys(["move", "rename_folder", "replace", "edit_metadata"], 1)


@pytest.mark.parametrize("seed", range(2))
def test_exports_and_sidecars_follow_any_history(odd, models, tmp_path, seed):
    rng = random.Random(seed)
    history, steps = History(odd, tmp_path, models, rng), [name for name, n in STEPS.items() for _ in range(n)]
    rng.shuffle(steps)
    for number, step in enumerate([*steps, "tag"]):
        getattr(history, step)()
        try:
            history.check()
        except AssertionError as error:
            error.add_note(f"after {steps[: number + 1]}")
            raise
