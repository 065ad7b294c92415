"""Real training pictures, with the labels that their own and the teachers' notes come to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from surg_assist.common import Array, Floats
from surg_assist.evaluation.labelled_frames import labelled_frames
from surg_assist.evaluation.labels import BoxedImage
from surg_assist.frames.frame import NANOSECONDS
from surg_assist.frames.tables.tool_table import read_tool_table
from surg_assist_training.clips import first_second
from surg_assist_training.general.corpus import Corpus
from surg_assist_training.general.pictures import UNKNOWN, LabelledPicture, boxed_picture
from surg_assist_training.recogniser.stills import named_tools
from surg_assist_training.refined.outlines import far_end, is_clean, is_closed, open_jaws
from surg_assist_training.refined.recipe import RefinedRecipe
from surg_assist_training.refined.teaching import Annotator, Notes, overlap

NOTHING_TIPLESS = np.empty((0, 5))
_STEADY_SECONDS = 1.5
_UNBOXED = 0.35
"""Not every tool has a box, so a suspect this strong is not taught to be nothing."""
_SURE = 0.15
_AGREEMENT = 0.6
_SAME_TIP = 0.045
"""As a share of the width."""
_LEAST_PIXELS = 20


@dataclass(frozen=True)
class Specimen:
    """A real picture with its own labels, before the teachers have seen it."""

    picture: LabelledPicture
    operation: str = ""
    present: Sequence[str] = ()
    """Tools that some of its tips belong to, the commonest last. That one takes all that remain."""
    boxed: bool = False
    """Whether its labels are boxes, which not every tool has."""


@dataclass(frozen=True)
class TaughtPicture:
    """A real picture with all its labels, and each of its tools alone, to be pasted elsewhere."""

    picture: LabelledPicture
    operation: str
    cutouts: list[LabelledPicture]

    @property
    def has_open_jaws(self) -> bool:
        return bool(np.isfinite(self.picture.per_tip()["jaws"][:, 2]).any())


def _with_tipless_boxes(recipe: RefinedRecipe, boxed: BoxedImage) -> LabelledPicture:
    names = recipe.parts.tipless
    rows = zip(boxed.boxes, boxed.tools, strict=True)
    tipless = [[*box, names.index(tool)] for box, tool in rows if tool in names]
    return replace(boxed_picture(boxed, recipe.tools), tipless=np.reshape(tipless, (-1, 5)))


def _masked(recipe: RefinedRecipe, corpus: Corpus, data: Path) -> list[Specimen]:
    stills = recipe.named_stills
    named = named_tools(stills, data, recipe.tools) if stills else {}
    paths = [path for name in recipe.masks for path in sorted((data / name / "images").iterdir())]
    return [
        Specimen(
            replace(picture, tipless=NOTHING_TIPLESS),
            present=[*named[path], *stills.unnamed] if stills and path in named else (),
        )
        for path, picture in zip(paths, corpus.masked, strict=True)
    ]


def _tipped(recipe: RefinedRecipe, corpus: Corpus, data: Path) -> list[Specimen]:
    """A tool table names the tips where it says the same for the seconds around."""
    names = [*reversed(recipe.tools), *recipe.parts.tipless]
    specimens = []
    for source, labels in (item for file in corpus.labels for item in file.items()):
        operation = source.stem.partition("_")[0]
        table = None
        if recipe.tool_tables:
            table = read_tool_table(data / recipe.tool_tables / f"{operation}-tool.txt", names)
        for frame, tips in labelled_frames(source, labels):
            if tips is None:
                continue
            picture = LabelledPicture(frame.image, tips)
            present: list[str] = []
            if table:
                second = first_second(source) + frame.stamp_ns / NANOSECONDS
                around = table.presence[np.abs(table.seconds - second) <= _STEADY_SECONDS] > 0.5
                if not around[:, len(recipe.tools) :].any():
                    picture = replace(picture, tipless=NOTHING_TIPLESS)
                if (around == around[:1]).all():
                    present = [names[i] for i in np.flatnonzero(around.any(axis=0))]
            tools = [name for name in present if name in recipe.tools]
            specimens.append(Specimen(picture, operation, tools))
    return specimens


def read_specimens(recipe: RefinedRecipe, corpus: Corpus, data: Path) -> dict[str, list[Specimen]]:
    boxed = [
        Specimen(_with_tipless_boxes(recipe, one), str(one.video), boxed=True)
        for one in corpus.boxed
    ]
    return {
        "masked": _masked(recipe, corpus, data),
        "tipped": _tipped(recipe, corpus, data),
        "boxed": boxed,
    }


def _names(present: list[int], notes: Notes) -> Array:
    """Each tool that is present takes the tip that is likeliest to be it."""
    owners = notes["owners"]
    tools = np.full(len(owners), UNKNOWN)
    if not present or (owners < 0).any():
        return tools
    odds = np.log(notes["chances"][owners] + 1e-4)
    odds -= odds[:, :1]
    for tool in present:
        free = np.flatnonzero(tools == UNKNOWN)
        if tool == 0:
            tools[free] = tool
        elif len(free):
            tools[free[odds[free, tool].argmax()]] = tool
    return tools


def _outline(notes: Notes, name: str, index: int) -> Array:
    outline: Array = notes[name] & (1 << index) > 0
    return outline


def _with_tips(picture: LabelledPicture, present: list[int], notes: Notes) -> LabelledPicture:
    owners = notes["owners"]
    picture = replace(picture, tools=_names(present, notes))
    if picture.mask is not None or (owners < 0).any():
        return picture
    return _with_mask(replace(picture, shafts=notes["shafts"][owners]), notes)


def _with_mask(picture: LabelledPicture, notes: Notes) -> LabelledPicture:
    """Where the two teachers disagree, only what both call an instrument is known."""
    mask = (notes["ends"] | notes["wholes"]) > 0
    agreed = overlap(mask, notes["seen"]) > _AGREEMENT or not len(notes["owners"])
    complete = agreed and not len(picture.unsure) and not len(picture.boxes)
    known = mask if agreed else mask & notes["seen"]
    return replace(picture, mask=known.astype(np.uint8) * 255, mask_complete=complete)


def _tip_in_box(notes: Notes, index: int, box: Floats, jawed: bool) -> tuple[Floats, Floats] | None:
    """A tip and its jaws. None if the teachers leave it in doubt."""
    owner = notes["owners"][index]
    if owner < 0:
        return None
    guess = notes["tips"][owner]
    shaft = notes["shafts"][owner]
    end = _outline(notes, "ends", index)
    unknown = np.full((3, 2), np.nan)
    if end.sum() >= _LEAST_PIXELS:
        reach = _SAME_TIP * end.shape[1]
        jaws = open_jaws(end, shaft) if jawed else None
        if jaws is not None and np.linalg.norm(jaws - guess, axis=1).min() < 2 * reach:
            return jaws[:2].mean(axis=0), jaws
        tip = far_end(end, shaft)
        if np.hypot(*(tip - guess)) < reach:
            closed = jawed and is_closed(end, shaft, box)
            return tip, np.array([tip, tip, unknown[0]]) if closed else unknown
    return (guess, unknown) if notes["scores"][owner] > _SURE else None


def _with_boxes(
    picture: LabelledPicture, jawed: list[int], notes: Notes
) -> tuple[LabelledPicture, list[int]]:
    """Also gives which box each tip is from. A box whose tip is in doubt stays a box."""
    tools = np.array(picture.box_tools, int)
    found = {
        i: _tip_in_box(notes, i, picture.boxes[i], tools[i] in jawed)
        for i in range(len(notes["owners"]))
    }
    placed = {index: one for index, one in found.items() if one is not None}
    rows = list(placed)
    others = np.delete(np.arange(len(notes["scores"])), [o for o in notes["owners"] if o >= 0])
    picture = replace(
        picture,
        tips=np.reshape([tip for tip, _ in placed.values()], (-1, 2)),
        jaws=np.reshape([jaws for _, jaws in placed.values()], (-1, 3, 2)),
        shafts=notes["shafts"][notes["owners"][rows]],
        tools=tools[rows],
        boxes=np.delete(picture.boxes, rows, axis=0),
        box_tools=np.delete(tools, rows).tolist(),
        unsure=notes["tips"][others[notes["scores"][others] > _UNBOXED]],
    )
    return _with_mask(picture, notes), rows


def _cutouts(picture: LabelledPicture, boxes: list[int], notes: Notes) -> list[LabelledPicture]:
    """The tools that both teachers outline alike, in one piece."""
    cutouts = []
    for row, index in enumerate(boxes):
        whole = _outline(notes, "wholes", index)
        end = _outline(notes, "ends", index)
        if notes["ends"].any() and not end.any():
            continue
        mask = (whole | end).astype(np.uint8)
        pieces = cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA]
        if whole.sum() <= 1.5 * end.sum() or pieces.max() < 0.95 * pieces.sum():
            continue
        if notes["seen"][mask > 0].mean() > 0.8 and is_clean(mask > 0, picture.image):
            cutouts.append(replace(picture.of_tips([row]), mask=mask * 255))
    return cutouts


def _taught(recipe: RefinedRecipe, specimen: Specimen, notes: Notes) -> TaughtPicture:
    jawed = [recipe.tools.index(name) for name in recipe.jawed]
    boxes: list[int] = []
    if specimen.boxed:
        picture, boxes = _with_boxes(specimen.picture, jawed, notes)
    else:
        present = [recipe.tools.index(name) for name in specimen.present]
        picture = _with_tips(specimen.picture, present, notes)
        if specimen.picture.mask is None and UNKNOWN not in picture.per_tip()["tools"]:
            boxes = list(range(len(picture.tips)))
    assert picture.tools is not None
    has_jaws = np.where(picture.tools == UNKNOWN, np.nan, np.isin(picture.tools, jawed))
    picture = replace(picture, jawed=has_jaws)
    return TaughtPicture(picture, specimen.operation, _cutouts(picture, boxes, notes))


def teach(
    recipe: RefinedRecipe, specimens: list[Specimen], annotator: Annotator, folder: Path
) -> list[TaughtPicture]:
    """The teachers' notes are kept in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    return [
        _taught(recipe, specimen, annotator.notes(specimen.picture, folder / f"{index}.npz"))
        for index, specimen in enumerate(tqdm(specimens, folder.name, mininterval=10))
    ]
