"""What a tip bundle stores beside its weights, and the sizes that its networks work at."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from surg_assist.common import Validated
from surg_assist.settings import Fusion

ARCHITECTURE = "dense_ensembles"

# Width and height. A frame of any shape is stretched to these, so no pixel is wasted or cut off.
IMAGE_SIZE = (256, 144)
FLOW_SIZE = (128, 72)
MAP_SIZE = (64, 36)

PREPROCESSING = {
    "image": "BGR stretched to 256x144; sqrt(value / 255), less its mean, over its std + 0.05",
    "flow": "DIS flow per 0.12 s in pixels of 256x144, sampled at 128x72, less its median, "
    "over its 98th percentile speed (0.5 at least), clipped to 2",
}

Modality = Literal["image", "flow"]
Role = Literal["image", "flow", "joint"]
"""A bundle's networks: the two ensembles, and the two-stream network of `l-fus` if it has one."""
INPUTS: dict[Role, list[Modality]] = {
    "image": ["image"],
    "flow": ["flow"],
    "joint": ["image", "flow"],
}
_Block = tuple[PositiveInt, PositiveInt, PositiveInt]


class MemberShape(Validated):
    """The widths of one compact network."""

    stem: PositiveInt
    blocks: tuple[_Block, _Block, _Block]
    """Each dense block's first width, growth rate and number of layers."""
    decoder: tuple[PositiveInt, PositiveInt]


class EnsembleShape(Validated):
    """How many compact networks there are, and of what shape."""

    members: PositiveInt
    member: MemberShape
    gated: bool = False
    """Whether saliency is lowered where they see no instrument. `l-fus` follows the image's."""


class TipConfig(Validated):
    """The `config` of a compact tip bundle's manifest."""

    image: EnsembleShape
    flow: EnsembleShape
    fusion: Fusion
    """The default."""
    thresholds: dict[Fusion, Annotated[float, Field(gt=0, lt=1)]] = Field(min_length=5)
    """The least saliency of a new tip, under each fusion that the bundle serves."""
    floor: float = Field(default=0.0, ge=0, lt=0.1)
    """Fused saliency below this is background."""
    error_scale: PositiveFloat
    """Turns a peak's spread into the standard deviation of the tip's position."""
    error_power: float = Field(default=0.0, ge=0, le=4)
    """A low peak is placed less surely: the variance is divided by its height to this power."""
