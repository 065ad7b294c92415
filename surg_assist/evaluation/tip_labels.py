"""Readers for tip labels: `tips.csv` and COCO keypoints."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from pydantic import BaseModel, FiniteFloat

from surg_assist.common import Floats
from surg_assist.errors import InputError, blame
from surg_assist.evaluation.labels import file_in
from surg_assist.frames.tables import Table, read_table, read_text

TipLabels = dict[Path, dict[int, Floats]]
"""Per video or image, and per labelled frame of it, the tips as rows of x and y."""
_Points = dict[Path, dict[int, list[list[float]]]]


class _Image(BaseModel):
    id: int | str
    file_name: str


class _Category(BaseModel):
    id: int | str
    name: str = ""
    keypoints: list[str] = []


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    keypoints: list[FiniteFloat] = []


class _Coco(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def _from_table(path: Path, folder: Path) -> _Points:
    table = read_table(path, "source", "frame", "x", "y")
    frames = table.numbers("frame", 0, whole=True)
    given = [any(pair) for pair in zip(table.text("x"), table.text("y"), strict=True)]
    rows = np.flatnonzero(given).tolist()
    placed = Table(
        path, table.header, [table.rows[r] for r in rows], [table.lines[r] for r in rows]
    )
    xs, ys = placed.numbers("x").tolist(), placed.numbers("y").tolist()
    point_of = {row: [x, y] for row, x, y in zip(rows, xs, ys, strict=True)}
    points: _Points = defaultdict(lambda: defaultdict(list))
    for row, name in enumerate(table.text("source")):
        source = file_in(folder, name)
        if source not in points and not source.exists():
            raise table.error(row, f"source '{name}' is not in {folder}")
        same_frame = points[source][int(frames[row])]
        if point_of.get(row) in same_frame:
            raise table.error(row, "this tip is listed twice")
        same_frame += [point_of[row]] if row in point_of else []
    return points


def _tip_keypoints(category: _Category, path: Path) -> list[int]:
    named = [index for index, name in enumerate(category.keypoints) if "tip" in name.lower()]
    if len(category.keypoints) > 1 and not named:
        raise InputError(
            f"{path}: no keypoint of '{category.name}' has 'tip' in its name "
            f"({', '.join(category.keypoints)})"
        )
    return named or [0]


def _from_coco(path: Path, folder: Path) -> _Points:
    with blame(f"{path} is not COCO keypoints"):
        coco = _Coco.model_validate_json(read_text(path))
    sources = {image.id: file_in(folder, image.file_name) for image in coco.images}
    categories = {category.id: category for category in coco.categories}
    points: _Points = defaultdict(lambda: defaultdict(list))
    for number, annotation in enumerate(coco.annotations):
        if not annotation.keypoints:
            continue
        source, category = sources.get(annotation.image_id), categories.get(annotation.category_id)
        if source is None or category is None:
            raise InputError(f"{path}: annotation {number} names an unlisted image or category")
        if len(annotation.keypoints) != 3 * (count := max(len(category.keypoints), 1)):
            raise InputError(f"{path}: annotation {number} needs x, y and v for {count} keypoints")
        if not source.is_file():
            raise InputError(f"{path}: image {source} is not there")
        ends = np.reshape(annotation.keypoints, (-1, 3))[_tip_keypoints(category, path)]
        seen = ends[ends[:, 2] > 0, :2]
        # COCO counts from the corner of the first pixel, and we from its centre.
        points[source][0] += [(seen.mean(axis=0) - 0.5).tolist()] if len(seen) else []
    if not points:
        raise InputError(f"{path} holds no keypoints")
    return points


def read_tips(path: Path, folder: Path | None = None) -> TipLabels:
    """Sources are named from `folder`, by default the file's own.

    A frame with no row or annotation is not labelled. A row with empty x and y shows no tip.
    """
    read = _from_coco if path.suffix.lower() == ".json" else _from_table
    return {
        source: {frame: np.reshape(tips, (-1, 2)) for frame, tips in sorted(by_frame.items())}
        for source, by_frame in sorted(read(path, folder or path.parent).items())
    }
