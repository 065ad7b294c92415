"""The guides in docs/own_data.md, scaled down."""

import json

import cv2
from safetensors.numpy import save_file

from support import media
from support.commands import refusal, report_of, rows, works
from support.recipes import BRIEF, training
from surg_assist.runtime.bundle import load_bundle, shipped


def test_tips_are_fine_tuned_from_a_table_and_from_coco(clip, tmp_path):
    tips = [f"{clip},{i},{x},{y}" for i in (4, 9) for x, y in media.rendering(i).tips]
    (tmp_path / "tips.csv").write_text("\n".join(["source,frame,x,y", *tips]))
    cv2.imwrite(str(tmp_path / "a.png"), media.rendering(30).image)
    coco = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "keypoints": ["tip"]}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "keypoints": [x, y, 2]}
            for x, y in media.rendering(30).tips
        ],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    stage = {"schedule": BRIEF | {"steps": 1}}
    sizes = {"examples": 2, "with_flow": 2, "composites": 1, "validation": 1}
    changes = {
        "tips": ["tips.csv"],
        "image": stage,
        "flow": stage,
        "joint": None,
        "simulation": sizes,
    }
    leaky = training(
        "own_tips", tmp_path, tmp_path / "leaky", **changes, validation_tips="tips.csv"
    )
    assert "in both tips and validation_tips" in refusal(*leaky)
    words = training("own_tips", tmp_path, tmp_path, **changes, validation_tips="coco.json")
    works(*words, "--init", shipped("tips"), "--together")
    assert load_bundle(tmp_path / "bundle").manifest.data["labelled_frames"] == 2
    scoring = "evaluate", "tips", tmp_path / "coco.json", "--tip-model", tmp_path / "bundle"
    assert report_of(*scoring, "--fusion", "img")["overall"]["matched"] == 2
    assert "not trained for l-fus" in refusal("surg-assist", *scoring, "--fusion", "l-fus")


def test_another_procedure_takes_its_names_from_the_labels(tmp_path):
    for split, name in (("train", "monday"), ("train", "tuesday"), ("validation", "friday")):
        (tmp_path / split).mkdir(exist_ok=True)
        video = media.write_video(tmp_path / split / f"{name}.mp4", media.pictures(12), fps=1)
        lines = [f"{second};{int(second > 8)};{int(second < 4)}" for second in range(12)]
        table = "\r\n".join(["Second;=Stapler (large);Needle driver", *lines])
        (tmp_path / split / f"{name}-tool.csv").write_text(table, encoding="utf-8-sig")
    save_file(load_bundle(shipped("recogniser")).weights("recogniser"), tmp_path / "r.safetensors")
    changes = {"schedule": BRIEF, "tool_free": 1, "pretrained": "r.safetensors"}
    works(*training("own_recogniser", tmp_path, tmp_path / "r", **changes))
    measured = {"recogniser": str(tmp_path / "r/bundle")}
    works(
        *training(
            "own_anticipation",
            tmp_path,
            tmp_path / "a",
            schedule=BRIEF,
            copies=2,
            corruption=measured,
        )
    )
    models = (
        "--recogniser-model",
        tmp_path / "r/bundle",
        "--anticipation-model",
        tmp_path / "a/bundle",
    )
    works("surg-assist", "run", video, "--out", tmp_path / "out", "--tip-model", "tips", *models)
    names = ["stapler_large", "needle_driver"]
    assert list(rows(tmp_path / "out/tools.csv")[0])[2:] == names
    assert [row["instrument"] for row in rows(tmp_path / "out/anticipation.csv")] == names * 12
