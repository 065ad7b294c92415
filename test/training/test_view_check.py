import cv2
import numpy as np
import pytest
import yaml

from support import media
from support.commands import refusal, works
from support.recipes import training
from surg_assist.runtime.bundle import load_bundle, shipped
from surg_assist.scene.classifier import SceneClassifier
from surg_assist_training.cookbook import read_recipe
from surg_assist_training.scene import cards


def test_the_shipped_bundle_came_from_its_recipe():
    recipe, _ = read_recipe(media.ROOT / "training/recipes/view_check.yaml")
    assert type(recipe).model_validate(load_bundle(shipped("view_check")).manifest.recipe) == recipe


@pytest.fixture
def words(toy_data, tmp_path):
    """Test charts stand in for the photographs."""
    rng = np.random.default_rng(0)
    for name in ("train/photographs", "train/people", "train/screens", "validation"):
        (tmp_path / name).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / name / "0.png"), cards.card(rng))
    changes = {
        "network": {"width": 64, "height": 48},
        "boxes": [{"table": "m2cai16/boxes.csv", "validation_videos": [74], "test_videos": [67]}],
        "stills": [],
        "familiar_validation": [],
        "everyday": str(tmp_path),
        "pictures": 40,
        "schedule": {"steps": 60, "batch_size": 32},
    }
    words = training("view_check", toy_data, tmp_path, **changes)
    recipe = yaml.safe_load(words[1].read_text()) | {"other_validation": {"mitracks": 3}}
    words[1].write_text(yaml.safe_dump(recipe))
    return words


def test_it_learns_to_rank_surgery_above_noise(words, tmp_path):
    works(*words, "--init", shipped("view_check"))
    classify = SceneClassifier(str(tmp_path / "bundle"))
    snow = classify(cards.noise(np.random.default_rng(5)))
    assert classify(media.rendering(0).image).surgical > snow.surgical + 2
    before = load_bundle(shipped("view_check")).weights("view_check")
    after = load_bundle(tmp_path / "bundle").weights("view_check")
    assert not np.array_equal(before["kind.layers.1.weight"], after["kind.layers.1.weight"])
    assert all(np.array_equal(before[name], after[name]) for name in before if "trunk" in name)


def test_a_folder_without_pictures_is_named(words, tmp_path):
    (tmp_path / "train/people/0.png").unlink()
    assert "train/people holds no pictures" in refusal(*words)
