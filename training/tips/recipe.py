"""The recipe of a tip bundle."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from surg_assist.common import Validated
from surg_assist.tips.config import EnsembleShape
from surg_assist_training.boxes import BoxData
from surg_assist_training.optimiser import Schedule


class Simulation(Validated):
    examples: PositiveInt
    with_flow: PositiveInt
    """How many of them also get flow, which doubles their cost."""
    dry_lab: NonNegativeInt
    """Further examples, with a phantom in place of tissue."""
    composites: NonNegativeInt
    validation: PositiveInt


class EnsembleRecipe(Validated):
    network: EnsembleShape
    real_share: float = Field(ge=0, lt=1)
    schedule: Schedule


class TipRecipe(Validated):
    model: Literal["tips"]
    seed: NonNegativeInt
    boxes: BoxData
    tipless_tools: list[str]
    clips: str
    """A folder of unlabelled videos."""
    clip_stride: PositiveInt
    validation_tips: str
    simulation: Simulation
    scout: Schedule
    """Run twice: with the boxes' insides ignored, then with a tip guessed in each."""
    image: EnsembleRecipe
    flow: EnsembleRecipe
