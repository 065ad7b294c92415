from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

from support import media
from surg_assist.results.types import State
from surg_assist.settings import TipSettings
from surg_assist.tips.pipeline import TipPipeline


@pytest.fixture
def pipeline():
    return TipPipeline(TipSettings(device="cpu", tip_model="tips"))


def points(result):
    return [(tip.x, tip.y) for tip in result.tips]


def test_simulated_tips_are_found_and_keep_their_ids(pipeline):
    results = [pipeline.process(media.frame(index)) for index in range(50)]
    misses = np.array([media.misses(points(result), i) for i, result in enumerate(results)])
    assert (misses < media.MATCH).mean() > 0.9
    lives = Counter(tip.id for result in results for tip in result.tips)
    assert [frames > 40 for _, frames in lives.most_common(2)] == [True, True]


def test_resting_instruments_are_found(pipeline):
    for index in range(10):
        result = pipeline.process(media.frame(0, index / 25))
        assert (media.misses(points(result), 0) < media.MATCH).all()


@pytest.mark.parametrize("size", [(1920, 1080), (720, 576), (300, 500)])
def test_coordinates_are_the_sources_whatever_its_shape(pipeline, size):
    first = pipeline.process(media.frame(0))
    stretched = replace(media.frame(1), image=cv2.resize(media.frame(0).image, size))
    second = pipeline.process(stretched)
    assert (second.image_width, second.image_height) == size
    back = (np.array(points(second)) + 0.5) * np.divide(media.SIZE, size) - 0.5
    np.testing.assert_allclose(sorted(back.tolist()), sorted(points(first)), atol=3)
    assert min(tip.id for tip in second.tips) > max(tip.id for tip in first.tips)


def test_stamps_and_dark_frames(pipeline):
    assert pipeline.process(media.frame(0, 10)).status.ok
    assert pipeline.process(media.frame(1, 10)) is None
    dark = pipeline.process(replace(media.frame(1, 11), image=np.zeros((99, 99, 3), np.uint8)))
    assert (dark.status.state, dark.tips, pipeline.epoch) == (State.NO_VIEW, [], 0)
    assert pipeline.process(media.frame(1, 5)) is None  # It may be a lone outlier.
    assert pipeline.epoch == 0
    assert pipeline.process(media.frame(2, 5.04)).tips
    assert pipeline.epoch == 1
