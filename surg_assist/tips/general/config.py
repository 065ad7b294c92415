"""What a general tip bundle stores beside its weights, and the sizes that it works at."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from surg_assist.common import Validated
from surg_assist.runtime.trunk_graph import GRID
from surg_assist.settings import Fusion
from surg_assist.tips import config as compact

ARCHITECTURE = "trunk_heads"
MEMORY = "memory"
"""Its weights hold `memory.moment`, the second moment of the features that it was trained on."""

CELLS_PER_PATCH = 4
MAP_SIZE = (CELLS_PER_PATCH * GRID[0], CELLS_PER_PATCH * GRID[1])
DIRECTIONS = 8
"""Tips are also mapped by the direction of their shafts, so that two that meet stay two."""

PREPROCESSING = {
    "features": "the lit part of the picture, stretched to 392x224 RGB and standardised as for "
    "ImageNet; layers 3, 6 and 9 of facebook/dinov2-small, each normalised, channels last",
    "flow": compact.PREPROCESSING["flow"],
    "image": "for the joint network: the heads' mean saliency and their mask, at 64x36",
}


class HeadShape(Validated):
    """The image ensemble: its members share the trunk and one linear projection of its features."""

    members: PositiveInt
    projection: PositiveInt
    width: PositiveInt
    blocks: PositiveInt


class GeneralConfig(Validated):
    """The `config` of a general tip bundle's manifest."""

    image: HeadShape
    flow: compact.EnsembleShape
    tools: list[str]
    """The classes that it names. The networks have one more, for any other tool."""
    fusion: Fusion
    thresholds: dict[Fusion, Annotated[float, Field(gt=0, lt=1)]] = Field(min_length=5)
    floor: float = Field(ge=0, lt=0.1)
    error_scale: PositiveFloat
    error_power: float = Field(ge=0, le=4)
