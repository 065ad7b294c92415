import json

from support import media
from support.commands import refusal, succeeds


def test_tips_are_scored_against_their_labels(clip, tmp_path):
    labels = [f"{clip},{i},{x},{y}" for i in (10, 20) for x, y in media.rendering(i).tips]
    (tmp_path / "tips.csv").write_text("\n".join(["source,frame,x,y", *labels, f"{clip},20,1,1"]))
    overall = json.loads(succeeds("surg-assist", "evaluate", "tips", tmp_path, "--json").stdout)[
        "overall"
    ]
    assert (overall["frames"], overall["labelled"], overall["matched"]) == (2, 5, 4)
    assert "0.800" in succeeds("surg-assist", "evaluate", "tips", tmp_path).stdout


def test_anticipation_is_scored_on_the_chosen_split(tmp_path):
    (tmp_path / "video02-tool.txt").write_text(media.operation())
    assert "test operations" in refusal("surg-assist", "evaluate", "anticipation", tmp_path)
    words = "surg-assist", "evaluate", "anticipation", tmp_path, "--split", "all"
    scores = json.loads(succeeds(*words, "--json").stdout)["time_balanced"]
    assert scores["bipolar"]["wMAE"] is None
    assert 0 < scores["scissors"]["wMAE"] < 1
    assert f"{scores['scissors']['wMAE']:.3f}" in succeeds(*words).stdout
