from pathlib import Path

import cv2
import pytest

from support import media
from surg_assist.errors import InputError
from surg_assist_training.cookbook import read_recipe
from surg_assist_training.tips.holding_out import split_labels

OWN_TIPS, _ = read_recipe(Path("own_tips"))


def write_labels(folder, count):
    folder.mkdir(exist_ok=True)
    for index in range(count):
        cv2.imwrite(str(folder / f"{index}.png"), media.rendering(0).image)
    rows = [f"{index}.png,0,{10 + index},20" for index in range(count)]
    (folder / "tips.csv").write_text("\n".join(["source,frame,x,y", *rows]))


def names(labels):
    return sorted(source.stem for source in labels)


@pytest.mark.parametrize("folder", [".", "train"])
def test_frames_are_held_out_where_there_is_no_validation_folder(tmp_path, folder):
    write_labels(tmp_path / folder, 10)
    (training,), validation = split_labels(OWN_TIPS, tmp_path)
    assert names(validation["held_out"]) == ["2", "7"]
    assert names(training) == [*"01345689"]


def test_a_validation_folder_is_used_as_it_is(tmp_path):
    write_labels(tmp_path / "train", 6)
    write_labels(tmp_path / "validation", 2)
    (training,), validation = split_labels(OWN_TIPS, tmp_path)
    assert (len(training), len(validation["validation/tips.csv"])) == (6, 2)


def test_too_few_frames_to_hold_one_out_are_refused(tmp_path):
    write_labels(tmp_path, 3)
    with pytest.raises(InputError, match="has 3 labelled frames"):
        split_labels(OWN_TIPS, tmp_path)
