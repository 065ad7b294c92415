"""Messages from a ROS 1 or ROS 2 bag, streamed in the order of recording."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from surg_assist.errors import InputError, blame
from surg_assist.frames.salvage import FORMATS, Record
from surg_assist.frames.stills import natural_order


class Entry(NamedTuple):
    topic: str
    recorded_ns: int
    message: Any


class _WholeBag:
    damage = ""

    def __init__(self, reader: AnyReader) -> None:
        self._reader = reader
        used = {name: info for name, info in reader.topics.items() if info.msgcount}
        self.types = {name: info.msgtype or "" for name, info in used.items()}
        self.counts = {name: info.msgcount for name, info in used.items()}

    def messages(self, topics: Collection[str]) -> Iterator[Entry]:
        connections = [one for one in self._reader.connections if one.topic in topics]
        for one, recorded, data in self._reader.messages(connections):
            yield Entry(one.topic, recorded, self._reader.deserialize(data, one.msgtype))


class _UnfinishedBag:
    def __init__(self, files: list[Path], typestore: Typestore) -> None:
        self._files, self._deserialize = files, typestore.deserialize_cdr
        if files[0].suffix == ".bag":
            self._deserialize = get_typestore(Stores.ROS1_NOETIC).deserialize_ros1
        self.types: dict[str, str] = {}
        self.counts: dict[str, int] = {}
        self.damage = ""
        try:
            for record in self._records():
                self.types[record.topic] = record.type
                self.counts[record.topic] = self.counts.get(record.topic, 0) + 1
        except InputError as error:
            self.damage = str(error)
        if not self.types:
            raise InputError("it is not a bag, or is cut short before its first message")

    def _records(self) -> Iterator[Record]:
        for path in self._files:
            try:
                yield from FORMATS[path.suffix].records(path)
            except Exception as error:
                raise InputError(f"{path.name} is cut short or damaged") from error

    def messages(self, topics: Collection[str]) -> Iterator[Entry]:
        for topic, kind, recorded_ns, data in self._records():
            if topic in topics:
                yield Entry(topic, recorded_ns, self._deserialize(data, kind))


@contextmanager
def open_bag(path: Path, typestore: Typestore) -> Iterator[_WholeBag | _UnfinishedBag]:
    """`typestore` serves bags that hold no message definitions."""
    # Damage surfaces as any kind of exception.
    with blame(f"bag {path}", Exception):
        files = sorted(path.iterdir(), key=natural_order) if path.is_dir() else [path]
        files = [file for file in files if file.suffix in FORMATS]
        unlisted = path.is_dir() and not (path / "metadata.yaml").exists()
        if files and (unlisted or not all(FORMATS[file.suffix].is_whole(file) for file in files)):
            yield _UnfinishedBag(files, typestore)
        else:
            with AnyReader([path], default_typestore=typestore) as reader:
                yield _WholeBag(reader)
