"""What a label folder's `session.json` holds."""

from typing import Literal

from pydantic import Field

from surg_assist.common import Validated
from surg_assist.settings import Stereo
from surg_assist.stored import Stored

MOST_TIPS = 8
"""As many as adapting takes in one frame."""
Point = tuple[float, float]
"""x and y in the source's pixels, where (0, 0) is the centre of the top left one."""


class Marks(Validated):
    """What a user has done with one frame."""

    tips: list[Point] = Field(max_length=MOST_TIPS)
    """Those on the screen: the model's proposals at first."""
    label: list[Point] | None = Field(default=None, max_length=MOST_TIPS)
    """The tips as they were last confirmed. Only these go into tips.csv."""
    skipped: bool = False


class PickedFrame(Validated):
    """A frame that was chosen for labelling, and copied into the folder."""

    file: str = Field(pattern=r"^frames/[\w-]+\.png$")
    input: int = Field(ge=0)
    """Its place in the session's `inputs`."""
    frame: int
    """Its number in that input, from 0."""
    width: int
    height: int
    marks: Marks
    revision: int = 0
    """Rises with each edit, so that one made on an outdated copy can be refused."""


class Input(Validated):
    """A video, a bag or a folder of images that frames were picked from, and how it is read."""

    path: str
    topic: str = ""
    bit_depth: int = 16
    stereo: Stereo = "none"
    eye: Literal["left", "right"] = "left"


class Adapted(Validated):
    """What `surg-assist adapt` reports at its end."""

    bundle: str
    held_out_frames: int
    f1_before: float
    f1_after: float
    threshold: float
    commands: list[str]


class Session(Stored):
    """Everything that a second start needs in order to resume."""

    format_version: int = 1
    inputs: list[Input] = Field(default=[])
    frames: list[PickedFrame] = Field(default=[])
    models: list[str] = Field(default=[])
    """The label of the bundle that picked each round of frames."""
    base_model: str = ""
    """The user's own bundle that the first round started from; empty for a shipped one."""
    adapted: Adapted | None = None
    """The latest adaptation."""
