"""RESULTS: a ledger of detections, with the runs that made them and the objects that they looked for."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from odd_core.detection.types import Detection, Effort, ObjectInfo, without_version
from odd_core.errors import OddError
from odd_core.io import documents, files
from odd_core.storage.ledger.headers import RowHeader, times
from odd_core.storage.ledger.moves import Moves
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.segments import Ledger

if TYPE_CHECKING:
    from odd_core.detection.detector import Examination
    from odd_core.imaging.decode import Picture

KIND = "results"
_NUMBERS = pa.list_(pa.float64())
_DETECTION = pa.struct(
    {
        "object": pa.string(),
        "box": _NUMBERS,
        "score": pa.float64(),
        "outline": pa.list_(_NUMBERS),
        "reference": pa.string(),
        "times": _NUMBERS,
        "moment": pa.float64(),
        "page": pa.int32(),
        "reason": pa.string(),
    }
)
FIELDS = (
    pa.field("width", pa.int32()),
    pa.field("height", pa.int32()),
    pa.field("orientation", pa.int8()),
    pa.field("taken", pa.string()),
    pa.field("position", _NUMBERS),
    pa.field("detections", pa.list_(_DETECTION)),
    pa.field("picture_hash", pa.string()),
)
_ROW_COLUMNS = [
    "root",
    "run",
    "time",
    "model",
    "settings",
    "effort",
    "content_hash",
    "error",
    *(f.name for f in FIELDS),
]
_OWN_FOLDERS = ("segments", "runs", "models", "moves", "sidecars", "corrections", "identities")
_OWN_NAMES = (*_OWN_FOLDERS, "latest-run.json", "corrections.jsonl", "tagging.json")
_PICTURE_FIELDS = ("width", "height", "orientation", "taken", "position")
_EFFORTS = list(Effort)
_UNPACKED_AT_ONCE = 2048


@dataclass(frozen=True)
class Row:
    """What a run saw in one photo or video."""

    photo: str
    """The full path or URL."""
    width: int | None
    height: int | None
    error: str | None
    detections: tuple[Detection, ...]
    """Down to `SCORE_FLOOR`."""
    run: str
    time: datetime
    """When the run listed the photo."""
    model: str
    root: str = ""
    method: str = "graph"
    effort: Effort = Effort.NORMAL
    content_hash: str | None = None
    """SHA-256 of the file."""
    taken: str | None = None
    position: tuple[float, float] | None = None
    orientation: int = 1
    missing: bool = False
    """The photo was gone from its folder when that was last listed."""
    picture_hash: str | None = None
    """Of the coded pixels alone. Rows of format 1 have none."""
    versioned_method: str = "graph"
    """As in a run's `settings`. Scores of different versions are not comparable."""

    @property
    def path(self) -> str:
        """Relative to `root`."""
        return self.photo.removeprefix(files.join(self.root, ""))


@dataclass(frozen=True)
class Results:
    """Reads a results folder. Runs may write to it meanwhile."""

    folder: str

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.folder, KIND, FIELDS)

    def rows(self, include_missing: bool = False, where: Callable[[str], bool] | None = None) -> Iterator[Row]:
        """One row a photo, streamed. They come sorted by path, in stretches of 8 MB of segments.

        Args:
            where: Chooses photos by their full paths, which is far quicker than passing over their rows.
        """
        self.latest_run()
        moves, tables = self.moves(), self.ledger.winners(_ROW_COLUMNS, include_missing, where)
        return (row for table in tables for row in _to_rows(table, moves))

    def latest_run(self) -> Run:
        """Raises `OddError` if the folder holds no results."""
        run = Runs(self.folder, KIND).latest()
        if run is None:
            raise OddError(f"{self.folder}: no results here; give the folder that `odd detect --out` wrote")
        return run

    def runs(self) -> list[Run]:
        """Oldest first."""
        return Runs(self.folder, KIND).all()

    def run(self, run_id: str) -> Run | None:
        return Runs(self.folder, KIND).get(run_id)

    def moves(self) -> Moves:
        return Moves.load(self.folder)

    def models(self) -> list[str]:
        """The ids of the models that any run used."""
        return documents.names(files.join(self.folder, "models"))

    def objects(self, model: str) -> tuple[ObjectInfo, ...]:
        """What the model with this id looked for, under the names and tags that its latest run gave them."""
        path = self._model_path(model)
        try:
            return tuple(
                ObjectInfo(info["id"], info["name"], tuple(info["tags"]), _tuple(info["position"]))
                for info in documents.load(path)["objects"]
            )
        except (documents.DamagedFileError, KeyError, TypeError) as error:
            if model != self.latest_run().model:  # No run would mend it, so it must not block them all.
                return ()
            raise OddError(f"{path}: damaged; the next run writes it again") from error

    def record_objects(self, model: str, objects: Iterable[ObjectInfo]) -> None:
        documents.save(self._model_path(model), {"objects": [vars(info) for info in objects]})

    def owns(self, path: str) -> bool:
        """Whether odd would take a file at this path for part of the results."""
        folder, path = files.absolute(self.folder), files.absolute(path)
        return any(files.is_within(path, files.join(folder, name)) for name in _OWN_NAMES)

    def _model_path(self, model: str) -> str:
        return files.join(self.folder, "models", f"{model}.json")


def to_values(examination: "Examination") -> dict[str, Any]:
    """An examination as the values of `FIELDS`."""
    picture = examination.picture
    values = {name: getattr(picture, name) for name in _PICTURE_FIELDS}
    values["picture_hash"] = examination.picture_hash
    return values | {"detections": [vars(detection) for detection in examination.detections]}


def row_of(header: RowHeader, picture: "Picture | None" = None, detections: tuple[Detection, ...] = ()) -> Row:
    """The row of a file that was examined but not stored."""
    values = header._asdict() | {name: getattr(picture, name, None) for name in _PICTURE_FIELDS}
    values |= {"photo": header.photo, "missing": False, "picture_hash": None, "detections": detections}
    return next(_rows({name: [value] for name, value in values.items()}))


def _to_rows(winners: pa.Table, moves: Moves) -> Iterator[Row]:
    for start in range(0, len(winners), _UNPACKED_AT_ONCE):
        part = winners.slice(start, _UNPACKED_AT_ONCE)
        columns = part.drop_columns("time").to_pydict() | {"time": times(part["time"])}
        for name in "photo", "root":
            columns[name] = list(map(os.fsdecode, columns[name]))
        if moves:
            columns["root"] = map(partial(_moved_root, moves), columns["root"], columns["time"], columns["photo"])
        columns["detections"] = [tuple(map(_detection, found)) if found else () for found in columns["detections"]]
        yield from _rows(columns)


def _moved_root(moves: Moves, root: str, time: datetime, photo: str) -> str:
    root = moves.apply(root, time)
    # Or else only a folder below the root has moved.
    return root if files.is_within(photo, root) else photo.rpartition("/")[0]


def _rows(stored: dict[str, Any]) -> Iterator[Row]:
    """From a list of values for each column, which is quicker than from a dictionary for each row."""
    methods = {settings: without_version(settings) for settings in set(stored["settings"])}
    columns = stored | {
        "method": map(methods.get, stored["settings"]),
        "versioned_method": stored["settings"],
        "effort": map(_EFFORTS.__getitem__, stored["effort"]),
        "position": map(_tuple, stored["position"]),
        "orientation": [orientation or 1 for orientation in stored["orientation"]],
    }
    return map(Row, *(columns[field.name] for field in fields(Row)))


def _detection(stored: dict[str, Any]) -> Detection:
    return Detection(
        object=stored["object"],
        box=_tuple(stored["box"]),
        score=stored["score"],
        outline=tuple(map(tuple, stored["outline"])),
        reference=stored["reference"],
        times=_tuple(stored["times"]),
        moment=stored["moment"],
        page=stored["page"],
        reason=stored["reason"],
    )


def _tuple(numbers: Sequence[float] | None) -> Any:
    return None if numbers is None else tuple(numbers)
