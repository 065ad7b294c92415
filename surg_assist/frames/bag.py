"""Frames from a ROS 1 or ROS 2 bag."""

from collections.abc import Iterator
from pathlib import Path

from rosbags.typesys import Stores, get_typestore

from surg_assist.errors import InputError, blame
from surg_assist.frames.bag_reader import open_bag
from surg_assist.frames.camera import camera_of
from surg_assist.frames.decode import decode, stamp_of
from surg_assist.frames.frame import Frame
from surg_assist.frames.stream import StampFiller

_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}


class BagSource:
    def __init__(self, path: Path, topic: str) -> None:
        self._path, self._typestore = path, get_typestore(Stores.LATEST)
        with open_bag(path, self._typestore) as bag:
            types, counts, damage = bag.types, bag.counts, bag.damage
        images = sorted(name for name, kind in types.items() if kind in _IMAGE_TYPES)
        if not images:
            raise InputError(f"bag {path} holds no images" + (damage and f"; {damage}"))
        chosen = [name for name in images if not topic or name.lstrip("/") == topic.lstrip("/")]
        if len(chosen) != 1:
            raise InputError(f"bag {path}: set the topic to one of {', '.join(images)}")
        self._topic = chosen[0]
        folder, slash, _ = self._topic.removesuffix("/compressed").rpartition("/")
        info = f"{folder}{slash}camera_info"
        self._info_topics = [info] if types.get(info) == "sensor_msgs/msg/CameraInfo" else []
        self.length: int | None = counts[self._topic]

    def __iter__(self) -> Iterator[Frame]:
        index, camera, fill = 0, None, StampFiller()
        with open_bag(self._path, self._typestore) as bag:
            for topic, recorded_ns, message in bag.messages([self._topic, *self._info_topics]):
                if topic != self._topic:
                    camera = camera_of(message)
                    continue
                with blame(f"frame {index} of {self._topic}", InputError):
                    image = decode(message)
                stamp_ns, frame_id = stamp_of(message), message.header.frame_id
                yield Frame(
                    image, fill(stamp_ns, recorded_ns), index, camera, frame_id, not stamp_ns
                )
                index += 1
