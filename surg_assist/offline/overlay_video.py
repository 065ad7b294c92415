"""The overlay as a video."""

from fractions import Fraction
from pathlib import Path

import av
from av.video.stream import VideoStream

from surg_assist.common import Image


class OverlayVideo:
    """H.264 at the first picture's size, with each picture at its own time."""

    def __init__(self, path: Path) -> None:
        self._container = av.open(str(path.absolute()), "w")
        self._stream: VideoStream | None = None
        self._milliseconds = -1

    def add(self, picture: Image, seconds: float) -> None:
        if self._stream is None:
            stream = self._container.add_stream("h264", 25, {"preset": "veryfast", "crf": "21"})
            stream.height, stream.width = (side // 2 * 2 for side in picture.shape[:2])
            stream.codec_context.time_base = Fraction(1, 1000)
            self._stream = stream
        frame = av.VideoFrame.from_ndarray(picture, format="bgr24")
        self._milliseconds = max(round(1000 * seconds), self._milliseconds + 1)
        frame.pts, frame.time_base = self._milliseconds, Fraction(1, 1000)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._stream is not None:
            self._container.mux(self._stream.encode())
        self._container.close()
