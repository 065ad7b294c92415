"""One eye of a stereo picture."""

from dataclasses import dataclass, replace

import numpy as np

from surg_assist.common import Floats
from surg_assist.frames.frame import Frame
from surg_assist.settings import Stereo


@dataclass(frozen=True)
class Eye:
    """Cuts one eye out of a frame, and says where its pixels lie in the source."""

    stereo: Stereo = "none"
    side: str = "left"

    def origin(self, size: tuple[int, int]) -> tuple[int, int]:
        """The x and y of the eye's first pixel, in a source of this width and height."""
        width, height = size
        if self.side == "left" or self.stereo == "none":
            return 0, 0
        if self.stereo == "side-by-side":
            return width - width // 2, 0
        return (0, height - height // 2) if self.stereo == "top-bottom" else (0, 1)

    @property
    def step(self) -> Floats:
        """How many of the source's pixels lie between two of the eye's, in x and y."""
        return np.array([1.0, 2.0 if self.stereo == "rows" else 1.0])

    def of(self, frame: Frame) -> Frame:
        if self.stereo == "none":
            return frame
        width, height = frame.size
        left, top = self.origin(frame.size)
        if self.stereo == "side-by-side":
            picture = frame.image[:, left : left + width // 2]
        elif self.stereo == "top-bottom":
            picture = frame.image[top : top + height // 2]
        else:
            picture = frame.image[top::2]
        return replace(frame, image=np.ascontiguousarray(picture))
