"""A label folder: `frames/`, `session.json`, and the `tips.csv` that follows from it."""

import fcntl
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from surg_assist.errors import InputError, blame
from surg_assist.files import replacing
from surg_assist.labelling.session import Marks, PickedFrame, Point, Session

SESSION = "session.json"
TABLE = "tips.csv"


class OutdatedEdit(Exception):
    """The frame has been changed since the edit's author last saw it."""


def write_durably(path: Path, content: bytes) -> None:
    with (
        blame(f"can't write {path}"),
        replacing(path) as partial,
        partial.open("wb") as file,
    ):
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _table_of(session: Session) -> bytes:
    """The confirmed frames in the label format; empty if there is none."""
    rows = []
    for frame in sorted(session.frames, key=lambda one: one.file):
        label = frame.marks.label
        if label == []:
            rows.append(f"{frame.file},0,,\n")
        rows += [f"{frame.file},0,{x:.2f},{y:.2f}\n" for x, y in label or []]
    return "".join(["source,frame,x,y\n", *rows]).encode() if rows else b""


def _checked(points: Sequence[Point], frame: PickedFrame) -> list[Point]:
    """Rounded as the table has them, and with each place once."""
    for x, y in points:
        if not (0 <= x <= frame.width - 1 and 0 <= y <= frame.height - 1):
            raise InputError(f"the tip at {x:.0f}, {y:.0f} lies outside the picture")
    return list(dict.fromkeys((round(x, 2), round(y, 2)) for x, y in points))


class LabelFolder:
    """Keeps the files in step with `session`. A change is on disk before it shows there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self.session = Session()
        if (path / SESSION).exists():
            with blame(f"can't read {path / SESSION}", ValueError):
                self.session = Session.parse((path / SESSION).read_bytes(), str(path / SESSION))
            self._write_table(self.session)
        elif (path / TABLE).exists():
            raise InputError(f"{path} has a {TABLE} that label didn't write; choose another --out")

    def unused_name(self, pattern: str) -> Path:
        """The first of `pattern`, with a number from 1 in its braces, that isn't in the folder."""
        paths = (self.path / pattern.format(number) for number in count(1))
        return next(path for path in paths if not path.exists())

    def _write_table(self, session: Session) -> None:
        """A table that someone else has changed is kept under another name."""
        path = self.path / TABLE
        table = _table_of(session)
        with blame(f"can't write {path}"):
            on_disk = path.read_bytes() if path.exists() else b""
            if on_disk == table:
                return
            if on_disk and on_disk != _table_of(self.session):
                kept = path.rename(self.unused_name("tips_changed_{}.csv"))
                print(f"warning: {path} was changed elsewhere; kept as {kept}", file=sys.stderr)
            if table:
                write_durably(path, table)
            else:
                path.unlink(missing_ok=True)

    def update(self, **changes: object) -> None:
        """Replace some of the session's fields."""
        with self._lock:
            session = self.session.model_copy(update=changes)
            write_durably(self.path / SESSION, session.model_dump_json(indent=1).encode())
            self._write_table(session)
            self.session = session

    def add_frames(self, frames: Sequence[PickedFrame], **changes: object) -> None:
        with self._lock:
            self.update(frames=[*self.session.frames, *frames], **changes)

    def edit(self, number: int, revision: int, marks: Marks) -> PickedFrame:
        """Give frame `number` new marks, if `revision` is still its latest."""
        with self._lock:
            frames = list(self.session.frames)
            frame = frames[number]
            if revision != frame.revision:
                raise OutdatedEdit
            is_label = marks.label is not None and not marks.skipped
            checked = Marks(
                tips=_checked(marks.tips, frame),
                label=_checked(marks.label or [], frame) if is_label else None,
                skipped=marks.skipped,
            )
            frames[number] = frame.model_copy(update={"marks": checked, "revision": revision + 1})
            self.update(frames=frames)
            return frames[number]

    @property
    def confirmed(self) -> int:
        return sum(frame.marks.label is not None for frame in self.session.frames)


@contextmanager
def open_folder(path: Path) -> Iterator[LabelFolder]:
    """Make or resume a label folder, which no other process may then open."""
    with blame(f"can't use {path} as the label folder"):
        path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another surg-assist label has {path} open; use its page") from None
        yield LabelFolder(path)
    finally:
        os.close(descriptor)
