"""Readers for tip, box and phase labels."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from surg_assist.common import Floats
from surg_assist.errors import InputError
from surg_assist.frames.tables import read_table, snake_case
from surg_assist.frames.tool_table import TABLE_FPS

TipLabels = dict[Path, dict[int, Floats]]
"""Per video or image, and per labelled frame of it, the tips as rows of x and y."""


@dataclass(frozen=True)
class BoxedImage:
    path: Path
    video: int
    tools: list[str]
    boxes: Floats
    """A row of xmin, ymin, xmax and ymax per tool."""


def _beside(table: Path, name: str) -> Path:
    return table.parent / PureWindowsPath(name).as_posix()


def read_tips(path: Path) -> TipLabels:
    """Read `source,frame,x,y`. A frame with no row is not labelled."""
    table = read_table(path, "source", "frame", "x", "y")
    frames = table.numbers("frame", 0, whole=True)
    points = np.stack([table.numbers("x"), table.numbers("y")], axis=1)
    rows: dict[Path, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, name in enumerate(table.text("source")):
        source = _beside(path, name)
        if source not in rows and not source.is_file():
            raise table.error(row, f"source '{name}' is not a file beside the table")
        same_frame = rows[source][int(frames[row])]
        if any((points[other] == points[row]).all() for other in same_frame):
            raise table.error(row, "this tip is listed twice")
        same_frame.append(row)
    return {
        source: {frame: points[members] for frame, members in sorted(by_frame.items())}
        for source, by_frame in sorted(rows.items())
    }


def read_boxes(path: Path) -> list[BoxedImage]:
    """Read `image,video,tool,xmin,ymin,xmax,ymax`."""
    corners = ("xmin", "ymin", "xmax", "ymax")
    table = read_table(path, "image", "video", "tool", *corners)
    boxes = np.stack([table.numbers(corner) for corner in corners], axis=1)
    if (empty := np.flatnonzero((boxes[:, 2:] <= boxes[:, :2]).any(axis=1))).size:
        raise table.error(int(empty[0]), "xmax and ymax must be above xmin and ymin")
    videos = table.numbers("video", 0, whole=True)
    tools = [snake_case(tool) for tool in table.text("tool")]
    rows = defaultdict(list)
    for row, name in enumerate(table.text("image")):
        rows[_beside(path, name)].append(row)
    return [
        BoxedImage(image, int(videos[members[0]]), [tools[row] for row in members], boxes[members])
        for image, members in rows.items()
    ]


def boxes_of_videos(data: Path, videos: Collection[int]) -> list[BoxedImage]:
    """From a `boxes.csv` or its folder."""
    path = data / "boxes.csv" if data.is_dir() else data
    images = [image for image in read_boxes(path) if image.video in videos]
    if missing := set(videos) - {image.video for image in images}:
        raise InputError(f"{path} has no frames of video {min(missing)}")
    return images


def read_phases(path: Path, seconds: Floats) -> list[str]:
    """The phase at each of `seconds`, from a table with any number of rows a second."""
    table = read_table(path, "Frame", "Phase")
    rows = np.searchsorted(table.numbers("Frame", 0), seconds * TABLE_FPS, side="right") - 1
    names = table.text("Phase")
    return [snake_case(names[max(row, 0)]) for row in rows]
