"""Real tools, altered into kinds that the training pictures lack."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats
from surg_assist.simulation.designs import INSULATION_BLUE
from surg_assist_training.augment import move_points, rotation
from surg_assist_training.general.pictures import LabelledPicture

# Lengths are in half-widths of the tool.
_BARE_JAW = (1.0, 3.5)
_INSULATION = (1.5, 4.5)
_GRAFT = (3.0, 6.0)
_OVERLAP = (0.5, 2.0)
_BEND = 0.45
"""The spread of a wrist's angle, in radians."""


def _half_width(cutout: LabelledPicture) -> float:
    """Of the shaft, just behind the working end."""
    assert cutout.mask is not None
    depths = cv2.distanceTransform(cutout.mask, cv2.DIST_L2, 3)
    near = _behind_tip(cutout) < 0.25 * cutout.mask.shape[1]
    return max(float(depths[near].max()), 1.0)


def _behind_tip(cutout: LabelledPicture) -> Floats:
    """For each pixel, how far up the shaft it lies."""
    assert cutout.shafts is not None
    rows, columns = np.indices(cutout.image.shape[:2], np.float32)
    behind: Floats = (np.dstack([columns, rows]) - cutout.tips[0]) @ cutout.shafts[0]
    return behind


def insulated(rng: Generator, cutout: LabelledPicture, name: int) -> LabelledPicture:
    """With blue insulation at the root of its jaws, as a bipolar has whatever their shape."""
    assert cutout.mask is not None
    unit = _half_width(cutout)
    behind = _behind_tip(cutout) / unit - rng.uniform(*_BARE_JAW)
    band = (behind > 0) & (behind < rng.uniform(*_INSULATION)) & (cutout.mask > 0)
    cover = cv2.blur(band.astype(np.float32), (3, 3)) * rng.uniform(0.7, 1)
    light = cv2.blur(cutout.image.max(axis=2), (5, 5))[..., None] / 255
    colour = INSULATION_BLUE * rng.uniform(0.88, 1.12, 3) * rng.uniform(0.7, 1.2)
    paint = cv2.convertScaleAbs(colour * (0.3 + light))
    image = cv2.blendLinear(paint, cutout.image, cover, 1 - cover)
    return replace(cutout, image=image, tools=np.array([name]))


def _onto_wrist(
    rng: Generator, arm: LabelledPicture, hand: LabelledPicture, length: float
) -> Floats:
    """Moves the last `length` pixels of `hand`, shortened and bent, onto the end of `arm`."""
    assert arm.shafts is not None
    assert hand.shafts is not None
    shaft = hand.shafts[0]
    unit = _half_width(arm)
    angle = np.arctan2(*arm.shafts[0][::-1]) + rng.normal(0, _BEND)
    turn = rotation(angle)
    scales = rng.uniform((0.5, 0.8), (0.9, 1.2)) * unit / _half_width(hand)
    linear = turn @ np.diag(scales) @ np.array([shaft, [-shaft[1], shaft[0]]])
    wrist = arm.tips[0] + rng.uniform(*_OVERLAP) * unit * arm.shafts[0]
    return np.column_stack([linear, wrist - linear @ (hand.tips[0] + length * shaft)])


def grafted(
    rng: Generator, arm: LabelledPicture, hand: LabelledPicture, name: int
) -> LabelledPicture:
    """One tool's working end on another's, as on a wrist. It looks real, and is no known tool."""
    assert arm.mask is not None
    assert hand.mask is not None
    length = rng.uniform(*_GRAFT) * _half_width(hand)
    matrix = _onto_wrist(rng, arm, hand, length)
    size = arm.mask.shape[::-1]
    end = np.where(_behind_tip(hand) < length, hand.mask, 0)
    mask = cv2.warpAffine(end, matrix, size)
    tips = move_points(hand.tips, matrix)
    if not ((tips > 0) & (tips < size)).all():
        return arm
    cover = cv2.blur(mask, (2, 2)).astype(np.float32) / 255
    image = cv2.blendLinear(cv2.warpAffine(hand.image, matrix, size), arm.image, cover, 1 - cover)
    return replace(
        arm,
        image=image,
        mask=np.maximum(arm.mask, mask),
        tips=tips,
        tools=np.array([name]),
        jaws=move_points(hand.per_tip()["jaws"], matrix),
        jawed=hand.jawed,
    )
