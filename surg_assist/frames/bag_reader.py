"""Messages from a ROS 1 or ROS 2 bag, streamed in the order of recording."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcap.reader import NonSeekingReader
from rosbags.highlevel import AnyReader
from rosbags.typesys.store import Typestore

from surg_assist.errors import InputError, blame
from surg_assist.frames.stills import natural_order

_MCAP_END = b"\x89MCAP0\r\n"


class Entry(NamedTuple):
    topic: str
    recorded_ns: int
    message: Any


class _WholeBag:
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
    """MCAP files with no index, as a killed recorder leaves them. `rosbags` opens none of those."""

    def __init__(self, files: list[Path], typestore: Typestore) -> None:
        self._files, self._typestore = files, typestore
        self.types: dict[str, str] = {}
        self.counts: dict[str, int] = {}
        with suppress(InputError):
            for schema, channel, _ in self._records():
                self.types[channel.topic] = schema.name if schema else ""
                self.counts[channel.topic] = self.counts.get(channel.topic, 0) + 1
        if not self.types:
            raise InputError("it is not MCAP, or is cut short before its first message")

    def _records(self) -> Iterator[Any]:
        for path in self._files:
            with path.open("rb") as file:
                try:
                    yield from NonSeekingReader(file).iter_messages(log_time_order=False)
                except Exception as error:
                    raise InputError(f"{path.name} is cut short or damaged") from error

    def messages(self, topics: Collection[str]) -> Iterator[Entry]:
        for schema, channel, record in self._records():
            if channel.topic in topics:
                message = self._typestore.deserialize_cdr(record.data, schema.name)
                yield Entry(channel.topic, record.log_time, message)


def _is_finished(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MCAP_END), 0))
        return file.read() == _MCAP_END


@contextmanager
def open_bag(path: Path, typestore: Typestore) -> Iterator[_WholeBag | _UnfinishedBag]:
    """`typestore` serves bags that hold no message definitions."""
    # Damage surfaces as any kind of exception.
    with blame(f"bag {path}", Exception):
        files = sorted(path.glob("*.mcap"), key=natural_order) if path.is_dir() else [path]
        files = [file for file in files if file.suffix == ".mcap"]
        unlisted = path.is_dir() and not (path / "metadata.yaml").exists()
        if files and (unlisted or not all(map(_is_finished, files))):
            yield _UnfinishedBag(files, typestore)
        elif unlisted:
            raise InputError("it has no metadata.yaml; ros2 bag reindex makes one")
        else:
            with AnyReader([path], default_typestore=typestore) as reader:
                yield _WholeBag(reader)
