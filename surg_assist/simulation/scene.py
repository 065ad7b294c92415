"""A moving scene: instruments over tissue that breathes and is dragged, under a drifting scope."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats, Image
from surg_assist.simulation.designs import Setting, random_design
from surg_assist.simulation.instrument import Instrument
from surg_assist.simulation.lures import add_lures, add_strands
from surg_assist.simulation.noise import Wander, blend, field, ramp, shade
from surg_assist.simulation.optics import Optics
from surg_assist.simulation.phantom import add_workpiece, paint_phantom
from surg_assist.simulation.tissue import paint_tissue

_WARP_GRID = 8
_EXPOSURE = 0.03


@dataclass(frozen=True)
class Rendering:
    image: Image
    tips: Floats
    """A row of x and y for each tip in view."""
    mask: Floats
    """How much of each pixel is instrument."""


class Scene:
    def __init__(
        self,
        rng: Generator,
        size: tuple[int, int],
        instruments: int,
        patches: Sequence[Image] = (),
        backdrop: Image | None = None,
        dry_lab: bool = False,
    ) -> None:
        """Tissue is made from `patches` of real tissue, or made up if there are none.

        A `backdrop` of the scene's size replaces it. That has been through a scope already, so
        it only gains lures, and at time zero it is not displaced. A `dry_lab` has a phantom
        in place of tissue, and mostly microsurgical instruments.
        """
        self._size = width, height = size
        self._unit = unit = float(np.sqrt(width * height)) / 288
        self._optics = Optics(rng, size, unit) if backdrop is None else None
        self._tissue: Floats
        if backdrop is not None:
            self._tissue = backdrop.astype(np.float32)
        elif dry_lab:
            self._tissue = paint_phantom(rng, width, height, unit)
        else:
            self._tissue = paint_tissue(rng, width, height, unit, patches)
        ambient = np.array(cv2.mean(self._tissue)[:3])
        setting: Setting = "dry lab" if dry_lab else "mixed" if backdrop is None else "laparoscopy"
        first = rng.choice([0, np.pi]) + rng.normal(0, 0.6)
        sides = [first, first + np.pi + rng.normal(0, 0.7), *rng.uniform(0, 7, instruments)]
        if dry_lab and rng.random() < 0.5:  # Both hands on one side.
            sides[1] = first + rng.normal(0, 0.8)
        self._instruments = [
            Instrument(rng, random_design(rng, ambient, setting), size, unit, side)
            for side in sides[:instruments]
        ]
        if dry_lab:
            for tool in self._instruments:
                if rng.random() < 0.5:
                    add_workpiece(rng, self._tissue, tool.tip(0), unit)
        else:
            self._add_lures(rng.spawn(1)[0])
        self._drags = rng.uniform(0.2, 0.9, instruments) * (rng.random(instruments) < 0.4)
        self._reaches = rng.uniform(15, 60, instruments) * unit
        self._buried = rng.random(instruments) < 0.2
        self._camera = Wander(rng, rng.choice([0, 0, 1, 3, 8]) * unit, 4)
        self._breath = Wander(rng, rng.choice([0, 0.4, 1.5]) * unit, 2)
        grid = (width // _WARP_GRID, height // _WARP_GRID)
        self._softness = field(rng, *grid, 12 * unit)[..., None]
        centres = [
            (np.arange(n) + 0.5) * side / n - 0.5 for n, side in zip(grid, size, strict=True)
        ]
        self._grid = np.dstack(np.meshgrid(*centres))
        self._pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype("f4")
        self._shadow = rng.uniform(0, 0.55), rng.normal(0, 9 * unit, 2)
        self._tool_blur = rng.uniform(1, 3) * unit if rng.random() < 0.25 else 0.0
        self._dimming = np.exp(rng.uniform(0, 0.35) * field(rng, width, height, 70 * unit))
        if not dry_lab and rng.random() < 0.5:  # Instruments are as dark as the tissue behind.
            light = cv2.blur(self._tissue[..., 2], (round(60 * unit),) * 2) / 170
            self._dimming *= np.clip(light, 0.25, 1.2)

    def _add_lures(self, rng: Generator) -> None:
        self._tissue = add_lures(rng, self._tissue, self._unit)
        for tool in self._instruments:
            if rng.random() < 0.4:
                tip, heading = tool.tip(0), tool.heading(0)
                self._tissue = add_strands(rng, self._tissue, tip, heading, self._unit)

    def tissue_motion(self, time: float) -> Floats:
        """How far the tissue seen at each pixel has moved since time zero."""
        shift_x, shift_y, zoom, turn = self._camera(time)
        offsets = (self._grid - np.array(self._size) / 2) / self._size[0]
        motion = offsets @ np.array([[zoom, turn], [-turn, zoom]]) + (shift_x, shift_y)
        motion += self._softness * self._breath(time)
        for tool, drag, reach in zip(self._instruments, self._drags, self._reaches, strict=True):
            nearness = np.exp(-((self._grid - tool.tip(time)) ** 2).sum(axis=2) / (2 * reach**2))
            pull = reach * np.tanh((tool.tip(time) - tool.tip(0)) / reach)
            motion += drag * nearness[..., None] * pull
        return np.asarray(cv2.resize(motion.astype(np.float32), self._size), np.float32)

    def _tool_layer(self, time: float) -> Floats:
        layer = np.zeros((*self._size[::-1], 4), np.float32)
        speed = np.zeros(2)
        for tool, buried in zip(self._instruments, self._buried, strict=True):
            tool.draw(layer, time)
            speed = np.maximum(speed, np.abs(tool.tip(time) - tool.tip(time - _EXPOSURE)))
            if buried:
                distance = cv2.magnitude(*cv2.split(self._pixels - tool.tip(time).astype("f4")))
                depth = 0.8 * min(tool.radius, 14 * self._unit)
                layer *= cv2.merge([ramp(np.asarray(distance, "f4") / depth - 0.5)] * 4)
        sigma_x, sigma_y = (self._tool_blur + speed / 2 + 0.2).tolist()
        return np.asarray(cv2.GaussianBlur(layer, (0, 0), sigma_x, sigmaY=sigma_y), np.float32)

    def _in_view(self, point: Floats) -> bool:
        inside = bool((point >= 0).all() and (point < self._size).all())
        return inside and (self._optics is None or self._optics.shows(point))

    def render(self, time: float) -> Rendering:
        x, y = cv2.split(self._pixels - self.tissue_motion(time))
        tissue = cv2.remap(self._tissue, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        layer = self._tool_layer(time)
        mask = ramp(np.ascontiguousarray(layer[..., 3]))
        depth, offset = self._shadow
        shadow = cv2.warpAffine(mask, np.column_stack([np.eye(2), offset]), self._size)
        lit = (1 - depth * cv2.blur(shadow, (round(11 * self._unit),) * 2)) * (1 - mask)
        tools = np.asarray(cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), np.float32)
        scene = shade(np.asarray(tissue, np.float32), lit) + shade(tools, self._dimming)
        tips = [tool.tip(time) for tool in self._instruments]
        if self._optics is None:
            # Keep the backdrop's black border in front of the instruments.
            open_view = ramp(cv2.blur(self._tissue[..., 2], (5, 5)) / 10 - 2)
            image = cv2.convertScaleAbs(blend(self._tissue, scene, open_view))
            tips = [t for t in tips if self._in_view(t) and open_view[int(t[1]), int(t[0])] > 0.5]
            return Rendering(image, np.reshape(tips, (-1, 2)), mask * open_view)
        visible = np.reshape([tip for tip in tips if self._in_view(tip)], (-1, 2))
        return Rendering(self._optics(scene), visible, mask * self._optics.aperture)
