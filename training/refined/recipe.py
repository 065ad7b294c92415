"""The recipe that refines a general tip bundle."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from surg_assist.common import Validated
from surg_assist.runtime.trunk_graph import TAPS
from surg_assist.runtime.trunk_tuning import TuningShape
from surg_assist.tips.general.config import PartsShape
from surg_assist_training.general.recipe import CorpusPlan
from surg_assist_training.optimiser import Schedule
from surg_assist_training.recogniser.stills import StillData

RealKind = Literal["masked", "boxed", "tipped", "carried", "bare"]
MadeKind = Literal[
    "endoscope",
    "robotic",
    "microscope",
    "eye",
    "retina",
    "dry_lab",
    "solid",
    "added",
    "moved",
    "pasted",
    "insulated",
    "grafted",
]


class Teacher(Validated):
    """A SAM 2 model on the Hugging Face hub, or in a folder."""

    name: str
    side: int = Field(ge=256, le=1024, multiple_of=128)
    """Of the square that it sees. It was trained at 1024, which takes six times as long as 384."""


class MadeUp(Validated):
    """How many pictures of a kind are made, and that kind's weight in a batch."""

    pictures: PositiveInt
    weight: PositiveFloat


class RefinedRecipe(CorpusPlan):
    """Paths are relative to `--data`. The flow and joint networks are kept from `--init`."""

    model: Literal["general_refined"]
    teacher: Teacher | None
    """With none, `--init` gives the masks."""
    jawed: list[str]
    """Those of `tools` that have two jaws."""
    named_stills: StillData | None = None
    """Names for the tips in one folder of `masks`."""
    tool_tables: str | None = None
    """A folder of tool tables, which name the tips in clips that are called `videoNN_SSSS.mp4`."""
    real: dict[RealKind, PositiveFloat] = Field(min_length=1)
    """Each kind's weight in a batch."""
    made_up: dict[MadeKind, MadeUp]
    trunk: TuningShape
    fixed_layers: int = Field(ge=0, le=max(TAPS))
    """So many of the trunk's first layers stay as they were published, which is much quicker."""
    rank: PositiveInt
    """Of the change to each of the trunk's matrices."""
    trunk_rate: PositiveFloat
    """How fast the trunk changes, beside the heads."""
    parts: PartsShape
    schedule: Schedule

    @model_validator(mode="after")
    def _names_are_tools(self) -> "RefinedRecipe":
        if unknown := set(self.jawed) - set(self.tools):
            raise ValueError(f"{', '.join(sorted(unknown))} must be among the tools")
        return self
