"""The recipe that refines a general bundle, scaled down, and the labels that it makes."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support import media
from support.commands import refusal, works
from support.recipes import BRIEF, training
from surg_assist.anticipation.recogniser import Recogniser
from surg_assist.errors import InputError
from surg_assist.evaluation.recogniser_errors import read_rates
from surg_assist.frames.frame import resize
from surg_assist.runtime.bundle import load_bundle, shipped
from surg_assist.runtime.torch_trunk import TorchTrunk
from surg_assist.runtime.trunk import published_weights, trunk_input
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.runtime.trunk_tuning import CHANGES
from surg_assist.settings import TipSettings
from surg_assist.tips.general.config import JAW_UNIT
from surg_assist.tips.pipeline import TipPipeline
from surg_assist_training.cookbook import read_recipe
from surg_assist_training.general.pictures import LabelledPicture
from surg_assist_training.general.views import served_view
from surg_assist_training.refined.altering import grafted, insulated
from surg_assist_training.refined.carrying import carried
from surg_assist_training.refined.doubting import bearable_doubt
from surg_assist_training.refined.outlines import far_end, is_clean, is_closed, open_jaws
from surg_assist_training.refined.part_targets import PartTargets
from surg_assist_training.refined.recipe import MadeKind
from surg_assist_training.refined.student import Student


@settings(max_examples=15)
@given(st.floats(0, 2 * np.pi), st.floats(0.25, 0.6))
def test_open_jaws_are_read_from_an_outline_and_closed_ones_are_not(heading, opening):
    def at(angle, length):
        return np.array([100, 100]) + length * np.array([np.cos(angle), np.sin(angle)])

    def outline(*ends):
        mask = np.zeros((200, 200), np.uint8)
        for end in (at(heading, -20), *ends):
            cv2.line(mask, (100, 100), end.round().astype(int).tolist(), 1, 7)
        return mask > 0

    shaft = at(heading, -1) - 100
    ends = np.array([at(heading - opening, 60), at(heading + opening, 60)])
    found = open_jaws(outline(*ends), shaft)
    assert np.linalg.norm(found[:2, None] - ends, axis=2).min(axis=0).max() < 6
    assert np.hypot(*(found[2] - 100)) < 25
    closed = outline(at(heading, 60))
    assert open_jaws(closed, shaft) is None
    assert np.hypot(*(far_end(closed, shaft) - at(heading, 63))) < 3


def test_jaws_are_called_closed_only_where_the_outline_narrows_and_fills_its_box():
    def outline(*corners):
        return cv2.fillPoly(np.zeros((100, 100), np.uint8), [np.array(corners)], 1) > 0

    shaft = np.array([-1.0, 0])
    box = np.array([10.0, 40, 90, 60])
    wedge = outline((10, 40), (90, 50), (10, 60))
    assert is_closed(wedge, shaft, box)
    assert not is_closed(wedge, shaft, box + np.array([0, 0, 0, 30]))  # Room for another jaw.
    assert not is_closed(outline((10, 45), (90, 40), (90, 60), (10, 55)), shaft, box)


def lone_tool(shift=0):
    """A speckled rod that ends at (200 + shift, 110), on other speckles."""
    rng = np.random.default_rng(0)
    tissue, steel = cv2.resize(rng.integers(0, 70, (2 * 28, 49, 1), np.uint8), (392, 448)).reshape(
        2, 224, 392, 1
    )
    mask = np.zeros((224, 392), np.uint8)
    mask[100:121, : 201 + shift] = 255
    image = np.where(
        mask[..., None],
        np.roll(steel, shift, 1) * 2 + np.full(3, 90),
        np.add(tissue, (20, 30, 150)),
    )
    tips = np.array([[200.0 + shift, 110]])
    return LabelledPicture(image.astype("u1"), tips, np.array([[-1.0, 0]]), np.array([0]), mask)


def test_an_outline_that_takes_in_tissue_is_not_clean():
    tool = lone_tool()
    assert is_clean(tool.mask > 0, tool.image)
    assert not is_clean(cv2.dilate(tool.mask, np.ones((15, 15))) > 0, tool.image)


def test_labels_are_carried_with_their_tool_and_end_when_it_is_gone():
    moved = [lone_tool(shift) for shift in range(2, 18, 2)]
    frames = [one.image for one in moved]
    found = list(carried(lone_tool(), frames))
    for picture, truth in zip(found, moved[3::4], strict=True):
        assert np.array_equal(picture.image, truth.image)
        assert picture.tips == pytest.approx(truth.tips, abs=2)
        assert np.mean(picture.mask != truth.mask) < 0.01
        assert picture.classes == [0]
    frames[5] = lone_tool(-150).image
    assert len(list(carried(lone_tool(), frames))) == 1


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_an_altered_tool_has_its_new_name_and_its_tip_on_its_mask(seed):
    rng = np.random.default_rng(seed)
    tool = lone_tool()
    blue = insulated(rng, tool, 1)
    assert blue.classes == [1]
    assert (blue.image[110, :200, 0] > blue.image[110, :200, 2] + 15.0).any()
    assert np.array_equal(blue.image[:95], tool.image[:95])
    wristed = grafted(rng, tool, tool, 6)
    assert wristed.classes == [6]
    assert cv2.getRectSubPix(wristed.mask, (3, 3), wristed.tips[0].tolist()).any()


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_doubt_costs_two_known_tools_in_a_hundred_their_names(seed):
    logits = np.random.default_rng(seed).normal((3, 3, -5), 1, (100, 3))
    logits[:, -1] += bearable_doubt(list(torch.from_numpy(logits).softmax(1).numpy()))
    assert np.sum(logits.argmax(axis=1) == 2) == 2
    assert bearable_doubt([np.array([0.1, 0.9])]) == bearable_doubt([]) == 0


def test_the_order_of_a_tools_jaws_does_not_matter_to_the_loss():
    jaws = np.array([[(210.0, 91), (210, 119), (175, 105)]])
    image = np.full((224, 392, 3), 99, np.uint8)
    picture = LabelledPicture(image, np.array([[210.0, 105]]), jaws=jaws, jawed=np.ones(1))
    right = torch.tensor([20, 0, -4 / JAW_UNIT, -10 / JAW_UNIT, 0]).view(1, 5, 1, 1)
    for order in ([0, 1, 2], [1, 0, 2]):
        labels = served_view(replace(picture, jaws=jaws[:, order])).labels
        targets = PartTargets({name: one[None] for name, one in labels.items()}, 0)
        assert targets.loss(right.expand(1, 5, 32, 56)) < 1e-3
        assert targets.loss(-right.expand(1, 5, 32, 56)) > 0.5


def brief_recipe(data):
    return training(
        "general_refined",
        data,
        data / "run",
        masks=["masked"],
        named_stills=None,
        tool_tables=None,
        tips=[{"file": "tips.csv"}],
        boxes={"tables": ["boxes.csv"]},
        validation={"tips": [{"file": "held/tips.csv"}], "simulated": 1},
        teacher=None,
        made_up={kind: {"pictures": 1} for kind in get_args(MadeKind)},
        trunk={"kept": 64},
        rank=2,
        schedule=BRIEF,
    )


@pytest.mark.slow
def test_the_recipe_makes_a_bundle_that_finds_tips_and_recognises(trunk_folder, general_data):
    assert "give one with --init" in refusal(*brief_recipe(general_data))
    works(*brief_recipe(general_data), "--init", media.ROOT / "test/tips/released/general")
    bundle = str(general_data / "run/bundle")
    assert (
        TipPipeline(TipSettings(device="cpu", tip_model=bundle)).process(media.frame(0)).status.ok
    )
    assert Recogniser(bundle, None, "cpu", 1).tools[-1] == "specimen_bag"
    assert read_rates(bundle, ["hook"]).shape == (2, 1)
    changes = load_bundle(Path(bundle)).weights(CHANGES)
    assert {name.partition(".")[0] for name in changes} == set("345678")
    assert all(one.any() for one in changes.values())


@pytest.mark.slow
def test_what_the_student_learns_is_what_the_served_trunk_computes(trunk_folder):
    recipe, _ = read_recipe(Path("general_refined"))
    student = Student(recipe, load_bundle(media.ROOT / "test/tips/released/general"), "cpu")
    picture = resize(media.rendering(0).image, *INPUT_SIZE)
    with torch.no_grad():
        before = student.features(torch.from_numpy(picture[None]))
        for change in student.changes:
            change.up.normal_(0, 0.5)
        after = student.features(torch.from_numpy(picture[None]))
        served = TorchTrunk(published_weights(), student.tuning())
        found = served(torch.from_numpy(trunk_input(picture)[None]))
    assert (after - before).abs().mean() > 0.02
    assert (after - found).abs().mean() < 0.1 * (after - before).abs().mean()


@pytest.mark.slow
def test_a_second_round_starts_from_the_first_ones_trunk(trunk_folder):
    recipe, _ = read_recipe(Path("general_refined"))
    first = load_bundle(shipped("general"))
    changes = Student(recipe, first, "cpu").tuning().changes
    for name, stored in first.weights(CHANGES).items():
        assert np.allclose(changes[name], stored, rtol=2e-3, atol=1e-6)
    with pytest.raises(InputError, match="another rank"):
        Student(recipe.model_copy(update={"rank": 4}), first, "cpu")
