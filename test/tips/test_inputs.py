"""The same scene gives the same tips, however a camera delivers it."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from support import encodings, media
from surg_assist.frames.decode import decode
from surg_assist.frames.frame import Frame
from surg_assist.settings import TipSettings
from surg_assist.simulation.source import demo_scene
from surg_assist.tips.pipeline import TipPipeline

PICTURE = cv2.resize(media.rendering(0).image, (768, 432))


@pytest.fixture(scope="module")
def pipeline():
    return TipPipeline(TipSettings(device="cpu"))


def tips_in(pipeline, *frames):
    pipeline.reset()
    *_, result = map(pipeline.process, frames)
    assert result.status.ok
    return np.array(sorted((tip.x, tip.y, tip.vx, tip.vy) for tip in result.tips))


@pytest.mark.parametrize(
    ("variants", "pixels"), [(encodings.exact, 0), (encodings.lossy, 4), (encodings.grey, 40)]
)
def test_encodings(pipeline, variants, pixels):
    expected = tips_in(pipeline, Frame(PICTURE, 0))
    assert len(expected) == 2
    for fields in variants(PICTURE):
        found = tips_in(pipeline, Frame(decode(SimpleNamespace(**fields)), 0))
        assert np.linalg.norm(found[:, None] - expected, axis=2).min(axis=0).max() <= pixels


@pytest.mark.parametrize("size", [(64, 64), (3840, 2160)])
def test_the_smallest_and_a_4k_picture(pipeline, size):
    picture = cv2.resize(PICTURE, size, interpolation=cv2.INTER_AREA)
    found = tips_in(pipeline, Frame(picture, 0))[:, :2] * np.divide(media.SIZE, size)
    assert media.misses(found, 0).min() < media.MATCH


def test_a_black_border_leaves_coordinates_in_source_pixels(pipeline):
    boxed = cv2.copyMakeBorder(media.rendering(0).image, 20, 20, 70, 30, cv2.BORDER_CONSTANT)
    found = tips_in(pipeline, Frame(boxed, 0))[:, :2] - (70, 20)
    assert (media.misses(found, 0) < media.MATCH / 2).all()


def test_frame_rates_and_dropped_frames_give_much_the_same_answer(pipeline):
    scene = demo_scene()

    def at(times):
        return tips_in(pipeline, *(Frame(scene.render(t).image, round(t * 1e9)) for t in times))

    expected = at(np.linspace(0, 0.6, 16))
    for times in (np.linspace(0, 0.6, 7), np.linspace(0, 0.6, 37), [0, 0.04, 0.2, 0.44, 0.48, 0.6]):
        found = at(times)
        np.testing.assert_allclose(found[:, :2], expected[:, :2], atol=2.5)
        np.testing.assert_allclose(found[:, 2:], expected[:, 2:], atol=20)
