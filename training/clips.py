"""Real clips, named `videoNN_SSSS.mp4` for the Cholec80 operation and second they start at."""

from pathlib import Path

from surg_assist.errors import InputError
from surg_assist.evaluation.splits import split_of


def training_clips(folder: Path) -> list[Path]:
    """The folder's clips, less those cut from test operations."""
    clips = [path for path in sorted(folder.glob("*.mp4")) if split_of(path) != "test"]
    if not clips:
        raise InputError(f"{folder} holds no .mp4 clip outside the test operations")
    return clips


def first_second(clip: Path) -> int:
    _, _, second = clip.stem.rpartition("_")
    if not second.isdigit():
        raise InputError(f"{clip}: a clip's name must end in its first second, as in video15_1879")
    return int(second)
