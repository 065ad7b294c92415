import numpy as np
import pytest

from surg_assist.errors import InputError
from surg_assist.evaluation.labelled_frames import labelled_frames
from surg_assist.evaluation.labels import read_phases
from surg_assist.evaluation.splits import TEST, VALIDATION, tool_tables
from surg_assist.evaluation.tip_labels import read_tips


@pytest.fixture
def tips(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.mp4").touch()

    def read(rows):
        (tmp_path / "tips.csv").write_text(f"Source,Frame,X,Y\n{rows}")
        return read_tips(tmp_path / "tips.csv")

    return read


def test_tips_are_grouped_by_frame(tips):
    (frames,) = tips("in/a.mp4,9,1,2\nin\\a.mp4,0,3,4.5\n./in/a.mp4,9,5,6\n").values()
    assert {frame: points.tolist() for frame, points in frames.items()} == {
        0: [[3, 4.5]],
        9: [[1, 2], [5, 6]],
    }


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("b.mp4,0,1,2", "line 2: source 'b.mp4'"),
        ("in/a.mp4,0.5,1,2", "whole number"),
        ("in/a.mp4,0,,2", "x must be a number"),
        ("in/a.mp4,0,1,2\nin/a.mp4,0,1,2", "line 3: this tip is listed twice"),
    ],
)
def test_bad_tips(tips, rows, cause):
    with pytest.raises(InputError, match=cause):
        tips(rows)


def test_a_label_past_the_end_of_its_video(clip):
    with pytest.raises(InputError, match="ends before its labelled frame 60"):
        list(labelled_frames(clip, {60: np.zeros((1, 2))}))


@pytest.mark.parametrize("step", [1, 25])
def test_phases_at_either_rate(tmp_path, step):
    rows = [f"{frame}\t{'Early' if frame < 50 else 'LateOn'}" for frame in range(0, 76, step)]
    (tmp_path / "phase.txt").write_text("\n".join(["Frame\tPhase", *rows]))
    assert read_phases(tmp_path / "phase.txt", np.arange(4.0)) == ["early"] * 2 + ["late_on"] * 2


def test_the_splits_share_no_operation(tmp_path):
    for number in range(1, 81):
        (tmp_path / f"video{number:02}-tool.txt").touch()
    sizes = [len(tool_tables(tmp_path, split)) for split in ("train", "validation", "test", "all")]
    assert sizes == [50, 10, 20, 80]
    assert not TEST & VALIDATION
