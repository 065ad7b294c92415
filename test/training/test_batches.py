import cv2
import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from surg_assist_training.tips.examples import Example, small_mask
from surg_assist_training.tips.views import draw_view


@given(st.integers(0, 10_000), st.sampled_from(["image", "flow"]))
def test_the_target_moves_with_the_input(seed, modality):
    image = cv2.circle(np.zeros((144, 256, 3), np.uint8), (150, 62), 5, (255, 255, 255), -1)
    flow = np.zeros((72, 128, 2), np.float32)
    flow[29:34, 73:78] = 3
    example = Example(image, np.array([[150, 62.0]]), flow=flow)
    view = draw_view(np.random.default_rng(seed), example, modality)
    assume(view.target[5:-5, 5:-5].max() > 0.9)  # A close-up may cut the mark.
    mark = np.abs(view.inputs[0] - view.inputs[0][:, :1, :1]).sum(axis=0)
    mark *= mark > mark.max() / 2  # Haze under uneven light is no part of it.
    mark = cv2.resize(mark, (64, 36), interpolation=cv2.INTER_AREA)
    centres = [
        np.tensordot(np.indices(one.shape), one, 2) / one.sum() for one in (mark, view.target)
    ]
    np.testing.assert_allclose(*centres, atol=0.4)


def test_a_box_without_a_placed_tip_is_not_called_empty():
    box = np.array([[100, 50, 160, 90.0]])
    example = Example(np.zeros((144, 256, 3), np.uint8), np.empty((0, 2)), box)
    view = draw_view(np.random.default_rng(0), example, "image")
    (prior,) = view.priors
    assert not view.known[np.isfinite(prior)].any()
    assert view.known.mean() > 0.7


@given(st.integers(0, 10_000))
def test_a_mask_and_its_doubtful_part_move_with_the_input(seed):
    tool, doubtful = np.zeros((2, 144, 256), np.uint8)
    tool[40:70], doubtful[90:120] = 1, 1
    image = 255 * np.dstack([tool, 0 * tool, doubtful])
    example = Example(
        image, np.empty((0, 2)), mask=small_mask(tool), mask_known=small_mask(1 - doubtful)
    )
    view = draw_view(np.random.default_rng(seed), example, "image")
    blue, _, red = (cv2.resize(plane, (64, 36)) for plane in view.inputs[0])
    assert (blue > red)[view.regions[0] > 0.95].all()
    assert (red > blue)[view.regions_known[0] < 0.05].all()
    assert not view.regions_known[1].any()
