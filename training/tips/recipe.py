"""The recipe of a tip bundle."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from surg_assist.common import Validated
from surg_assist.evaluation.tip_labels import TipLabels, read_tips
from surg_assist.tips.config import EnsembleShape
from surg_assist_training.boxes import BoxData
from surg_assist_training.optimiser import Schedule
from surg_assist_training.tips.loss import Loss

_SHIPPED = "shipped:"


class Labels(Validated):
    """One file of tip labels."""

    file: str
    """A `tips.csv` or COCO keypoints. `shipped:NAME` is one that lies with the shipped recipes."""
    folder: str | None = None
    """Of its videos and images, if they are not beside it."""

    def path(self, data: Path) -> Path:
        root = Path(__file__).parents[1] / "recipes" if self.file.startswith(_SHIPPED) else data
        return root / self.file.removeprefix(_SHIPPED)

    def read(self, data: Path) -> TipLabels:
        return read_tips(self.path(data), None if self.folder is None else data / self.folder)


class Simulation(Validated):
    """How many examples of each made-up kind there are."""

    examples: PositiveInt
    with_flow: PositiveInt
    """How many of them also get flow, which doubles their cost."""
    dry_lab: NonNegativeInt
    """Further examples, with a phantom in place of tissue."""
    composites: NonNegativeInt
    """Real frames with a simulated instrument added."""
    grafts: NonNegativeInt = 0
    """Real frames with an instrument from another added."""
    validation: PositiveInt


class NetworkRecipe(Validated):
    """How one network trains, and on what share of real frames."""

    real_share: float = Field(ge=0, le=1)
    schedule: Schedule


class EnsembleRecipe(NetworkRecipe):
    """The same, for each member of an ensemble."""

    network: EnsembleShape


class TeacherRecipe(NetworkRecipe):
    """The same, for the large network that labels real frames."""

    recogniser: str = ""
    """The bundle whose trunk it starts from, if not the shipped one."""


class TipRecipe(Validated):
    """A compact tip bundle. Paths are relative to `--data`."""

    model: Literal["tips"]
    seed: NonNegativeInt
    loss: Loss = "cross-entropy"
    tips: list[str | Labels] = Field(default=[])
    validation_tips: str | list[str | Labels]
    hold_out_every: int | None = Field(default=None, ge=2)
    """Where `validation_tips` are missing, hold out one labelled frame in this many.

    The data may then also be a folder of `surg-assist label`, whose `tips.csv` stands for `tips`.
    """
    boxes: BoxData | None = None
    tipless_tools: list[str] = Field(default=[])
    clips: str | None = None
    """A folder of videos to self-train on. Those with validation labels are left out."""
    clip_stride: PositiveInt = 3
    simulation: Simulation
    scout: Schedule | None = None
    """Run twice: with the boxes' insides ignored, then with a tip guessed in each.

    Without it, the scout is the image ensemble of `--init`.
    """
    teacher: TeacherRecipe | None = None
    image: EnsembleRecipe
    flow: EnsembleRecipe
    joint: NetworkRecipe | None = None
    """The two-stream network of `l-fus`."""

    @model_validator(mode="after")
    def _complete(self) -> "TipRecipe":
        if self.teacher and not self.boxes:
            raise ValueError("a teacher needs boxes to learn from")
        if self.loss == "mse" and (self.image.network.gated or self.flow.network.gated):
            raise ValueError("gated needs the masks that only the cross-entropy loss teaches")
        if not self.validation_tips:
            raise ValueError("validation_tips must name a file")
        return self


def label_files(entries: str | list[str | Labels]) -> list[Labels]:
    listed = [entries] if isinstance(entries, str) else entries
    return [Labels(file=entry) if isinstance(entry, str) else entry for entry in listed]
