"""Frames from a ROS 1 or ROS 2 bag."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from surg_assist.errors import InputError, blame
from surg_assist.frames.decode import decode, stamp_of
from surg_assist.frames.frame import Frame

_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}


class BagSource:
    def __init__(self, path: Path, topic: str) -> None:
        self._path = path
        with self._open() as reader:
            counts = {
                name: info.msgcount
                for name, info in reader.topics.items()
                if info.msgtype in _IMAGE_TYPES and info.msgcount
            }
        if not counts:
            raise InputError(f"bag {path} holds no images")
        chosen = [name for name in counts if not topic or name.lstrip("/") == topic.lstrip("/")]
        if len(chosen) != 1:
            raise InputError(f"bag {path}: set the topic to one of {', '.join(sorted(counts))}")
        self._topic = chosen[0]
        self.length: int | None = counts[self._topic]

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        # Older ROS 2 bags hold no message definitions. Damage surfaces as any kind of exception.
        with (
            blame(f"can't read bag {self._path}", Exception),
            AnyReader([self._path], default_typestore=get_typestore(Stores.LATEST)) as reader,
        ):
            yield reader

    def __iter__(self) -> Iterator[Frame]:
        with self._open() as reader:
            connections = [one for one in reader.connections if one.topic == self._topic]
            for index, (connection, recorded, data) in enumerate(reader.messages(connections)):
                message = reader.deserialize(data, connection.msgtype)
                with blame(f"frame {index} of {self._topic}", InputError):
                    image = decode(message)
                yield Frame(image, stamp_of(message) or recorded, index)
