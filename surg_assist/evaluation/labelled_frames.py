"""A source's frames, paired with their tip labels."""

from collections.abc import Iterator
from pathlib import Path

from surg_assist.common import Floats
from surg_assist.errors import InputError
from surg_assist.frames.frame import Frame
from surg_assist.frames.sources import open_source


def labelled_frames(path: Path, labels: dict[int, Floats]) -> Iterator[tuple[Frame, Floats | None]]:
    """Every frame up to the last labelled one, with its tips, or None if it has no label."""
    last = max(labels)
    for frame in open_source(path):
        yield frame, labels.get(frame.index)
        if frame.index == last:
            return
    raise InputError(f"{path} ends before its labelled frame {last}; frames count from 0")
