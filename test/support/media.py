"""Simulated pictures with known tips, and files made of them."""

import functools
from pathlib import Path

import av
import numpy as np

from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.simulation.source import FPS, SIZE, demo_scene

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ["Grasper", "Bipolar", "Hook", "Scissors", "Clipper", "Irrigator", "SpecimenBag"]
INSTRUMENTS = ["bipolar", "scissors", "clipper", "irrigator", "specimen_bag"]
MATCH = 0.05 * np.hypot(*SIZE)
_scene = functools.cache(demo_scene)


@functools.cache
def rendering(index):
    return _scene().render(index / FPS)


def pictures(count):
    return [rendering(index).image for index in range(count)]


def frame(index, seconds=None):
    stamp = index * NANOSECONDS // FPS if seconds is None else round(seconds * NANOSECONDS)
    return Frame(rendering(index).image, stamp, index)


def misses(points, index, scale=1.0):
    """Each true tip's distance to the nearest of `points`."""
    found = np.reshape(points, (-1, 1, 2)) / scale
    return np.linalg.norm(found - rendering(index).tips, axis=2).min(axis=0, initial=np.inf)


def write_video(path, images, fps=FPS, aspect=None, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("mpeg4", rate=fps, bit_rate=3_000_000)
        stream.height, stream.width = images[0].shape[:2]
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())
    return path


def tool_table(seconds, **spans):
    """Cholec80's text, in which each named tool is present over a range of seconds."""
    rows = [
        [25 * second, *(int(second in spans.get(tool, ())) for tool in TOOLS)]
        for second in range(seconds)
    ]
    return "".join("\t".join(map(str, row)) + "\n" for row in [["Frame", *TOOLS], *rows])


def operation(delay=0):
    """Dissection, then clips, then the scissors."""
    return tool_table(
        700 + delay,
        Grasper=range(700 + delay),
        Hook=range(60, 500 + delay),
        Clipper=range(520 + delay, 590 + delay),
        Scissors=range(610 + delay, 650 + delay),
    )
