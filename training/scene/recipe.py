"""What a view check's recipe holds."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from surg_assist.common import Validated
from surg_assist.scene.classifier import ViewCheckConfig
from surg_assist_training.boxes import BoxData
from surg_assist_training.optimiser import Schedule


class ViewCheckRecipe(Validated):
    """Folders are searched with their subfolders, and paths start from `--data`."""

    model: Literal["view_check"]
    seed: NonNegativeInt
    network: ViewCheckConfig
    pretrained: str
    """A ResNet-18: a Hugging Face model, or a `.safetensors` file. It stays frozen."""
    boxes: list[BoxData] = Field(min_length=1)
    """The recogniser's own frames. They, `clips` and `stills` define what is familiar to it."""
    clips: str | None = None
    stills: list[str] = Field(default=[])
    familiar_validation: list[str] = Field(default=[])
    other_surgery: list[str] = Field(default=[])
    """Folders of scenes that must be `OK`, though they are not the recogniser's kind."""
    other_validation: dict[str, PositiveInt]
    """Such folders for validation, each with how many of its first pictures are used."""
    everyday: str
    """Holds `train` and `validation`, each with `photographs`, `people` and `screens`."""
    pictures: PositiveInt
    """How many training pictures are made."""
    schedule: Schedule
