"""Where collections have moved to. Rows are never rewritten for a move; readers apply it."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from odd_core.io import documents, files


class Move(NamedTuple):
    time: datetime
    old: str
    new: str


@dataclass(frozen=True)
class Moves:
    moves: tuple[Move, ...] = ()

    @classmethod
    def load(cls, folder: str) -> Self:
        moves = files.join(folder, "moves")
        stored = (documents.load(files.join(moves, f"{name}.json")) for name in documents.names(moves))
        return cls(tuple(sorted(Move(datetime.fromisoformat(m["time"]), m["old"], m["new"]) for m in stored)))

    def __bool__(self) -> bool:
        return bool(self.moves)

    def apply(self, path: str, recorded: datetime) -> str:
        """Where a path that was recorded at some time is now."""
        for time, old, new in self.moves:
            if recorded < time and files.is_within(path, old):
                path = new + path.removeprefix(old)
        return path


def record_move(folder: str, move: Move) -> None:
    path = files.join(folder, "moves", f"{move.time:%Y%m%dT%H%M%S%fZ}.json")
    documents.save(path, move._asdict() | {"time": move.time.isoformat()})
