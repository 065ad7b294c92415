import json

import pytest

from support import media
from support.commands import refusal, report_of, works


@pytest.fixture
def labels(clip, tmp_path):
    tips = [f"{clip},{i},{x},{y}" for i in (5, 8, 12) for x, y in media.rendering(i).tips]
    (tmp_path / "tips.csv").write_text("\n".join(["source,frame,x,y", *tips, f"{clip},12,1,1"]))
    return tmp_path


def test_every_method_is_scored_and_compared(labels):
    printed = works("surg-assist", "evaluate", "tips", labels, "--out", labels).stdout
    report = json.loads((labels / "scores.json").read_text())
    overall = report["overall"]
    assert (overall["frames"], overall["labelled"], overall["matched"]) == (3, 7, 6)
    assert f"{overall['sim']:.3f}" in printed
    assert set(report["methods"]) == {"img", "of", "p-fus", "l-fus", "u-fus", "m-fus"}
    assert len(report["t_tests"]) == 15
    assert sum(report["methods"]["u-fus"]["trusted_in_map"].values()) == pytest.approx(1)
    alone = report_of("evaluate", "tips", labels, "--fusion", "u-fus")
    assert alone["overall"] == report["methods"]["u-fus"]["overall"]
    assert (labels / "report.html").read_text().count("data:image/png") == 3
    assert "switches" in printed and "swaps" in printed
    assert "--force" in refusal("surg-assist", "evaluate", "tips", labels, "--out", labels)


def test_held_and_dropped_frames_keep_the_default_and_erase_u_fus(labels):
    held = report_of("evaluate", "tips", labels, "--hold", 0.6, "--every", 20)["methods"]
    assert (held["m-fus"]["overall"]["frames"], held["m-fus"]["overall"]["matched"]) == (3, 6)
    assert held["u-fus"]["overall"]["matched"] < 6


def test_anticipation_is_scored_on_the_chosen_split(tmp_path):
    (tmp_path / "video02-tool.txt").write_text(media.operation())
    assert "no test operations" in refusal("surg-assist", "evaluate", "anticipation", tmp_path)
    for number in (7, 8):
        (tmp_path / f"video0{number}-tool.txt").write_text(media.operation(10 * number))
    printed = works("surg-assist", "evaluate", "anticipation", tmp_path, "--out", tmp_path).stdout
    report = json.loads((tmp_path / "scores.json").read_text())
    scissors = report["time_balanced"]["scissors"]
    assert report["time_balanced"]["bipolar"]["wMAE"] is None
    assert 0 < scissors["wMAE_low"] <= scissors["wMAE"] <= scissors["wMAE_high"] < 1
    assert f"{scissors['wMAE']:.3f}" in printed
    assert list(report["horizons"]) == ["120", "180", "300", "420"]
    assert report["OracleHist"]["scissors"]["wMAE"] < report["MeanHist"]["scissors"]["wMAE"]
    assert report["triggers"]["instruments"]["scissors"]["uses"] == 2
    assert "Trigger curve" in (tmp_path / "report.html").read_text()


def test_labels_score_as_the_results_that_the_pipeline_publishes(tmp_path):
    table = tmp_path / "one-tool.txt"
    table.write_text(media.operation())
    works("surg-assist", "run", table, "--out", tmp_path)
    direct = report_of("evaluate", "anticipation", table)
    recorded = report_of("evaluate", "anticipation", table, "--results", tmp_path / "results")
    for name in ("time_balanced", "time_to_use"):
        assert recorded[name]["mean"] == pytest.approx(direct[name]["mean"], abs=1e-5)
    assert recorded["triggers"]["instruments"] == direct["triggers"]["instruments"]
    late = report_of("evaluate", "anticipation", table, "--start", 400, "--errors", "shipped")
    assert (late["seconds"], late["input"]) == (
        300,
        "tool labels with a recogniser's errors, from second 400",
    )


def test_whole_videos_are_scored_from_their_pixels(clip, tmp_path):
    (tmp_path / "videos").mkdir()
    (tmp_path / "tool_annotations").mkdir()
    table = tmp_path / "tool_annotations/video07-tool.txt"
    table.write_text(media.tool_table(3, Grasper=range(3), Scissors=[2]))
    words = "evaluate", "anticipation", tmp_path, "--videos"
    assert "no video such as video07.mp4" in refusal("surg-assist", *words)
    (tmp_path / "videos/video07.mp4").symlink_to(clip)
    report = report_of(*words)
    assert (report["input"], report["seconds"]) == ("video", 3)
    assert report["time_to_use"]["scissors"]["inMAE"] > 1
    assert report_of("evaluate", "tools", tmp_path)["tools"]["scissors"]["frames"] == 1
