"""Which labelled frames train, and which validate."""

from collections import defaultdict
from pathlib import Path

from surg_assist.errors import InputError
from surg_assist.evaluation.tip_labels import TipLabels
from surg_assist_training.tips.recipe import Labels, TipRecipe, label_files

Split = tuple[list[TipLabels], dict[str, TipLabels]]
"""The training labels, and each validation set by its name."""


def _held_from(files: list[Labels], data: Path, every: int) -> Split:
    frames = [
        (source, index, tips)
        for file in files
        for source, labels in file.read(data).items()
        for index, tips in labels.items()
    ]
    if len(frames) < every:
        raise InputError(f"{data} has {len(frames)} labelled frames, and {every} are the least")
    training: TipLabels = defaultdict(dict)
    held_out: TipLabels = defaultdict(dict)
    for number, (source, index, tips) in enumerate(frames):
        part = held_out if number % every == every // 2 else training
        part[source][index] = tips
    return [dict(training)], {"held_out": dict(held_out)}


def split_labels(recipe: TipRecipe, data: Path) -> Split:
    files = label_files(recipe.tips)
    validation_files = label_files(recipe.validation_tips)
    if recipe.hold_out_every and not any(file.path(data).exists() for file in validation_files):
        is_label_folder = not any(file.path(data).exists() for file in files)
        if is_label_folder and (data / "tips.csv").exists():
            files = [Labels(file="tips.csv")]
        return _held_from(files, data, recipe.hold_out_every)
    training = [file.read(data) for file in files]
    validation = {file.file: file.read(data) for file in validation_files}
    held_out = {source.resolve() for labels in validation.values() for source in labels}
    for source in (source for labels in training for source in labels):
        if source.resolve() in held_out:
            raise InputError(f"{source} is in both tips and validation_tips")
    return training, validation
