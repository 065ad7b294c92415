import json

import cv2
import numpy as np
import pytest

from support import media
from support.commands import refusal, report_of, works
from surg_assist.adaptation import adapt
from surg_assist.runtime.bundle import load_bundle


def write_labels(folder, tips_of, count=8):
    rows = ["source,frame,x,y"]
    for index in range(count):
        cv2.imwrite(str(folder / f"{index}.png"), media.rendering(5 * index).image)
        rows += [f"{index}.png,0,{x},{y}" for x, y in tips_of(index)]
    (folder / "tips.csv").write_text("\n".join(rows))
    return folder


def true_tips(index):
    return media.rendering(5 * index).tips


@pytest.mark.parametrize(
    ("tips_of", "count", "cause"),
    [
        (true_tips, 7, "has 7 labelled frames"),
        (lambda _: [("", "")], 8, "at least 4 frames that show a tip"),
        (lambda _: [(900, 20)], 8, "outside"),
        (lambda _: [(10 * x, 20) for x in range(9)], 8, "has 9 tips"),
    ],
)
def test_unusable_labels_give_a_message_and_no_bundle(tmp_path, tips_of, count, cause):
    labels = write_labels(tmp_path, tips_of, count)
    assert cause in refusal("surg-assist", "adapt", labels, "--out", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_compact_bundle_is_refused(tmp_path):
    words = ["adapt", write_labels(tmp_path, true_tips), "--out", tmp_path / "new"]
    assert "own_tips" in refusal("surg-assist", *words, "--tip-model", "tips")


@pytest.fixture
def briefly(trunk_folder, monkeypatch):
    monkeypatch.setattr(adapt, "_VIEWS", 1)
    monkeypatch.setattr(adapt, "_STEPS", 25)
    monkeypatch.setattr(adapt, "_FINAL_STEPS", 3)


@pytest.mark.slow
def test_labels_that_lie_anywhere_give_a_message_and_no_bundle(tmp_path, briefly):
    rng = np.random.default_rng(0)
    labels = write_labels(tmp_path, lambda _: rng.uniform(20, 200, (2, 2)))
    words = ["adapt", labels, "--out", tmp_path / "new", "--json"]
    assert "could not be learnt" in refusal("surg-assist", *words)
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_it_learns_a_labs_own_idea_of_a_tip_and_writes_a_bundle_that_serves(tmp_path, briefly):
    """This lab labels only the first tool."""
    labels = write_labels(tmp_path, lambda index: true_tips(index)[:1])
    out = tmp_path / "new"
    lines = works("surg-assist", "adapt", labels, "--out", out, "--json").stdout.splitlines()
    *steps, outcome = map(json.loads, lines)
    assert steps[-1]["done"] == steps[-1]["total"]
    assert outcome["held_out_frames"] == 2
    assert outcome["f1_before"] < 0.8 and outcome["f1_after"] == 1
    assert all(str(out) in command for command in outcome["commands"])
    assert load_bundle(out).manifest.data["adapted_from"].startswith("general@")
    scores = report_of("evaluate", "tips", labels, "--tip-model", out, "--fusion", "auto")
    assert scores["overall"]["f1"] > 0.9
    assert "add --force" in refusal("surg-assist", "adapt", labels, "--out", out)
