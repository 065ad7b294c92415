"""The shipped models keep their scores on real test data."""

import json
from itertools import islice

import numpy as np
import pytest

from support.commands import succeeds
from surg_assist.adaptation import adapt
from surg_assist.adaptation.samples import read_frames
from surg_assist.anticipation.pipeline import AnticipationPipeline
from surg_assist.anticipation.recogniser import Recogniser
from surg_assist.evaluation.splits import TEST, operation_number
from surg_assist.frames.sources import open_source
from surg_assist.runtime.bundle import load_bundle, shipped
from surg_assist.settings import AnticipationSettings, TipSettings
from surg_assist.tips.pipeline import TipPipeline


def evaluate(*words):
    return json.loads(succeeds("surg-assist", "evaluate", *words, "--json").stdout)


def test_general_tips_on_endovis(data, trunk_folder):
    overall = evaluate("tips", data / "endovis15", "--fusion", "auto")["overall"]
    assert (overall["frames"], overall["labelled"]) == (308, 388)
    assert overall["f1"] >= 0.97
    assert overall["median_error_percent"] <= 1.5
    assert overall["id_swaps"] == 0 and overall["id_switches"] <= 2
    assert 0.85 <= overall["path_ratio"] <= 1.15 and overall["prediction_ratio"] <= 0.95


def test_compact_tips_on_endovis(data):
    options = "--tip-model", "tips", "--fusion", "auto"
    overall = evaluate("tips", data / "endovis15", *options)["overall"]
    assert overall["f1"] >= 0.9 and overall["sim"] >= 0.65
    assert overall["median_error_percent"] <= 1.5


@pytest.mark.parametrize(
    ("name", "least"), [("endoscapes", 0.94), ("colorectal", 0.88), ("cataract1k", 0.65)]
)
def test_general_tips_in_vivo(data, trunk_folder, name, least):
    overall = evaluate("tips", data / name / "test", "--fusion", "auto")["overall"]
    assert overall["f1"] >= least


def phantom_labels(data, folder, stills):
    """A folder of labels for a slice of `mitracks`' stills, in order of name."""
    header, *rows = (data / "mitracks/tips.csv").read_text().splitlines()
    chosen = sorted({row.split(",")[0] for row in rows})[stills]
    folder.mkdir()
    (folder / "images").symlink_to((data / "mitracks/images").resolve())
    kept = [row for row in rows if row.split(",")[0] in chosen]
    (folder / "tips.csv").write_text("\n".join([header, *kept]))
    return folder


@pytest.mark.slow
def test_the_phantom_before_and_after_adapting(data, trunk_folder, tmp_path, monkeypatch):
    """On a quarter of the second half, and with a shorter training than a user's."""
    for name, value in {"_VIEWS": 40, "_STEPS": 70, "_FINAL_STEPS": 30}.items():
        monkeypatch.setattr(adapt, name, value)
    first = phantom_labels(data, tmp_path / "first", slice(0, 140, 7))
    second = phantom_labels(data, tmp_path / "second", slice(146, None, 4))
    adapt.adapt(load_bundle(shipped("general")), read_frames(first), tmp_path / "new", lambda *_: 0)
    before, after = (
        evaluate("tips", second, "--fusion", "auto", "--tip-model", model)["overall"]["f1"]
        for model in ("general", tmp_path / "new")
    )
    assert before >= 0.87
    assert after >= 0.93


def test_general_as_a_recogniser_sees_the_hook_alone(data, trunk_folder):
    frame = next(iter(open_source(data / "cholec80/clips/video25_0292.mp4")))
    recogniser = Recogniser("general", None, "cpu", 1)
    presence = dict(zip(recogniser.tools, recogniser(frame.image), strict=True))
    assert {tool for tool, chance in presence.items() if chance > 0.5} == {"hook"}


def test_anticipation_from_tool_labels(data):
    report = evaluate("anticipation", data / "cholec80")
    assert (report["operations"], report["seconds"], report["horizon"]) == (20, 45_088, 180)
    ours, mean, oracle = (
        [table[name]["mean"]["wMAE"] for table in report["horizons"].values()]
        for name in ("time_balanced", "MeanHist", "OracleHist")
    )
    assert np.less_equal(ours, [0.38, 0.57, 0.97, 1.42]).all()
    assert mean == pytest.approx([0.56, 0.85, 1.41, 1.97], abs=0.05)  # The paper's Table 1.
    assert oracle == pytest.approx([0.49, 0.71, 1.11, 1.48], abs=0.05)
    assert report["calibration"]["60"]["all"]["calibration_error"] <= 0.02
    triggers = report["triggers"]["instruments"]
    assert triggers["all"]["uses"] == 214
    assert triggers["all"]["announced"] >= 0.5
    assert triggers["all"]["ready"] >= 0.7 and triggers["scissors"]["ready"] >= 0.75
    assert triggers["all"]["cancels_per_hour"] <= 7 and triggers["all"]["waiting"] <= 0.145
    assert report["workflow"]["phase"]["accuracy"] >= 0.92
    held = report["workflow"]["next_instrument"]["all"]
    assert held["held"] >= 0.58 and held["changes_per_hour"] <= 15


def test_cataract_anticipation_is_far_below_the_baseline(data):
    report = evaluate("anticipation", data / "cataracts", "--anticipation-model", "cataract")
    for horizon in ("120", "180"):
        table = report["horizons"][horizon]
        assert table["time_balanced"]["mean"]["wMAE"] < 0.6 * table["MeanHist"]["mean"]["wMAE"]


def test_tools_in_vivo(data):
    tools = evaluate("tools", data / "m2cai16")["mean"]
    assert (tools["frames"], tools["average_precision"] > 0.87) == (324, True)


def test_tips_in_boxes(data, trunk_folder):
    tips = evaluate("boxes", data / "m2cai16")["overall"]
    assert min(tips["boxes_with_tip"], tips["tips_in_box"]) > 0.82
    assert tips["tips_with_class"] > 0.87
    assert tips["crops_with_tip"] < 0.05


def test_robotic_tools_have_no_name(data, trunk_folder):
    pipeline = TipPipeline(TipSettings(device="cpu", threads=1))
    frames = islice(open_source(data / "endovis15/sequence1.mp4"), 50)
    assert {one.tool for frame in frames for one in pipeline.process(frame).instruments} == {""}


def test_the_bipolar_is_named_and_present_at_once(data, trunk_folder):
    frame = next(iter(open_source(data / "cholec80/clips/video43_0265.mp4")))
    (tip,) = TipPipeline(TipSettings(device="cpu", threads=1)).process(frame).instruments
    seen = AnticipationPipeline(AnticipationSettings(device="cpu")).process(frame)
    presence = zip(seen.tool_names, seen.tool_presence, strict=True)
    assert [tool for tool, chance in presence if chance > 0.5] == [tip.tool] == ["bipolar"]


def test_the_hook_is_recognised_in_a_test_operation(data):
    pipeline = AnticipationPipeline(AnticipationSettings())
    results = map(pipeline.process, open_source(data / "cholec80/clips/video26_0181.mp4"))
    presence = np.mean([result.tool_presence for result in results if result], axis=0)
    seen = {tool for tool, share in zip(pipeline.tools, presence, strict=True) if share > 0.5}
    assert "hook" in seen
    assert seen <= {"grasper", "hook"}


@pytest.mark.parametrize("kind", ["general", "tips", "recogniser"])
def test_no_test_operation_was_trained_on(kind):
    used = load_bundle(shipped(kind)).manifest.data
    clips = [operation_number(shipped(kind) / name) for name in used.get("clips", [])]
    assert not {*used["boxed_videos"], *clips} & {*TEST, 73}
