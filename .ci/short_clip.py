"""Write a second and a half of video: real if the data sets are there, and else simulated."""

import itertools
import os
import sys
from pathlib import Path

import av

from surg_assist.frames.sources import open_source
from surg_assist.simulation.source import SimulatedSource

DATA = Path(os.environ.get("SURG_ASSIST_DATA", Path(__file__).parents[2] / "shared/data"))
REAL = DATA / "cholec80/clips/video18_0134.mp4"

source = open_source(REAL) if REAL.is_file() else SimulatedSource()
with av.open(sys.argv[1], "w") as clip:
    stream = clip.add_stream("libx264", rate=25, options={"preset": "ultrafast", "crf": "18"})
    for frame in itertools.islice(source, 38):
        if frame.index == 0:
            stream.width, stream.height = frame.size
        clip.mux(stream.encode(av.VideoFrame.from_ndarray(frame.image, format="bgr24")))
    clip.mux(stream.encode())
