"""Choose the reader for a path."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from surg_assist.errors import InputError
from surg_assist.frames.frame import Frame
from surg_assist.frames.stills import SUFFIXES, StillsSource
from surg_assist.frames.video import VideoSource

DEFAULT_FPS = 25.0


class Source(Protocol):
    length: int | None
    """The number of frames, if it is known beforehand."""

    def __iter__(self) -> Iterator[Frame]: ...


def open_source(path: Path, fps: float = DEFAULT_FPS, topic: str = "") -> Source:
    """A video, a bag, an image or a folder of images. `fps` is for images and `topic` for bags."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    bag_files = ("metadata.yaml", "*.mcap", "*.db3")
    if path.suffix.lower() in {".bag", ".db3", ".mcap"} or any(
        any(path.glob(pattern)) for pattern in bag_files
    ):
        from surg_assist.frames.bag import BagSource  # rosbags takes a while to import.

        return BagSource(path, topic)
    if path.is_dir() or path.suffix.lower() in SUFFIXES:
        return StillsSource(path, fps)
    return VideoSource(path)
