"""Frames from a video file."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.video.stream import VideoStream

from surg_assist.common import Floats
from surg_assist.errors import InputError, blame
from surg_assist.frames.frame import NANOSECONDS, Frame, check_size

# FFmpeg draws text files as ANSI art.
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}


class VideoSource:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open(f"can't read video {path}") as stream:
            check_size(stream.width, stream.height)
            self.length = stream.frames or None
            self._period = 1 / Fraction(stream.guessed_rate or 25)

    @contextmanager
    def _open(self, subject: str) -> Iterator[VideoStream]:
        # An absolute path keeps FFmpeg from reading a name with a colon as a protocol.
        with blame(subject, av.FFmpegError), av.open(str(self._path.absolute())) as container:
            videos = container.streams.video
            if not videos or videos[0].codec_context.name in _TEXT_CODECS:
                raise InputError(f"{self._path} holds no video")
            yield videos[0]

    def __iter__(self) -> Iterator[Frame]:
        return self.sampled(None)

    def sampled(self, times: Floats | None) -> Iterator[Frame]:
        """The first frame, and those that first reach each of `times` after it; or else all."""
        with self._open(f"video {self._path} is damaged") as stream:
            assert isinstance(stream.container, av.container.InputContainer)
            packets = index = reached = 0
            first = None
            for packet in stream.container.demux(stream):
                packets += packet.size > 0
                for picture in packet.decode():
                    timed = picture.pts is not None and picture.time_base is not None
                    seconds = Fraction(picture.time) if timed else index * self._period
                    first, before = seconds if first is None else first, reached
                    if times is not None:
                        reached = int(times.searchsorted(float(seconds - first) + 1e-3, "right"))
                    if times is None or reached > before or not index:
                        check_size(picture.width, picture.height)
                        image = picture.to_ndarray(format="bgr24")
                        yield Frame(image, round(seconds * NANOSECONDS), index)
                    index += 1
            # Only MP4 and its kin state an exact count: AVI's includes frames never written.
            if "mp4" in stream.container.format.name and packets < stream.frames:
                raise InputError(
                    f"video {self._path} is cut short: {packets} of {stream.frames} frames"
                )
