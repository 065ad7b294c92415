"""What a general tip bundle stores beside its weights, and the sizes that it works at."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from surg_assist.common import Validated
from surg_assist.runtime.trunk_graph import GRID
from surg_assist.runtime.trunk_tuning import TuningShape
from surg_assist.settings import Fusion
from surg_assist.tips import config as compact

ARCHITECTURE = "trunk_heads"
MEMORY = "memory"
"""Its weights hold `memory.moment`, the second moment of the features that it was trained on."""

CELLS_PER_PATCH = 4
MAP_SIZE = (CELLS_PER_PATCH * GRID[0], CELLS_PER_PATCH * GRID[1])
DIRECTIONS = 8
"""Tips are also mapped by the direction of their shafts, so that two that meet stay two."""
JAW_CHANNELS = 5
"""Of the parts' map, at a tip: the logit of its having jaws, then x and y from it to one jaw's end,
and to the hinge. The logits of the things with no tip follow."""
JAW_UNIT = 8.0
"""Of those offsets, in cells."""

PREPROCESSING = {
    "features": "the lit part of the picture, stretched to 392x224 RGB and standardised as for "
    "ImageNet; layers 3, 6 and 9 of facebook/dinov2-small, each normalised, channels last",
    "thinned_features": "as features, but only the patches that this bundle's chooser scores "
    "highest go on after layer 3, and the others have zeros for layers 6 and 9",
    "flow": compact.PREPROCESSING["flow"],
    "image": "for the joint network: the heads' mean saliency and their mask, at 64x36",
}


class PartsShape(Validated):
    """One more head on the projection, for jaws and for things that have no tip."""

    width: PositiveInt
    blocks: PositiveInt
    tipless: list[str]
    """Such as a specimen bag. Only the recogniser reports them."""


class HeadShape(Validated):
    """The image ensemble: its members share the trunk and one linear projection of its features."""

    members: PositiveInt
    projection: PositiveInt
    width: PositiveInt
    blocks: PositiveInt
    parts: PartsShape | None = None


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
    trunk: TuningShape | None = None
    """None is the trunk as it was published."""
    own_names: bool = False
    """Whether `adapt` taught it `tools`, which then come from `NamingHeads`."""

    @property
    def recognised(self) -> list[str]:
        """What it reports as a recogniser."""
        return self.tools + (self.image.parts.tipless if self.image.parts else [])
