import numpy as np

from surg_assist.tips.config import IMAGE_SIZE, MAP_SIZE
from surg_assist.tips.preprocessing import rescale
from surg_assist_training.tips.examples import Example
from surg_assist_training.tips.self_training import Guess, place_tips, sure_tips
from surg_assist_training.tips.views import gaussians

BLANK, NO_TIPS = np.zeros((144, 256, 3), np.uint8), np.empty((0, 2))


def guess(*peaks, mask=None):
    """Each peak is x, y and a height."""
    maps = [h * gaussians(rescale(np.array([[x, y]]), IMAGE_SIZE, MAP_SIZE)) for x, y, h in peaks]
    return Guess(np.max(maps, axis=0), np.zeros((36, 64), np.float32) if mask is None else mask)


def centres(boxes):
    return boxes.reshape(-1, 2, 2).mean(axis=1)


def test_a_box_gets_one_tip_and_a_tool_without_a_box_is_not_called_tissue():
    box = np.array([[150, 40, 220, 90.0]])
    seen = guess((170, 70, 0.4), (133, 70, 0.8), (40, 100, 0.6), (90, 20, 0.2))
    placed = place_tips(Example(BLANK, NO_TIPS, box, ends=box), seen)
    np.testing.assert_allclose(placed.tips, [[170, 70]], atol=5)  # The prior moves it a cell.
    np.testing.assert_allclose(centres(placed.ignored), [[40, 100]], atol=1)


def test_a_faint_shaft_behind_a_box_is_left_unknown():
    box, mask = np.array([[150, 50, 190, 90.0]]), np.full((36, 64), 0.1, np.float32)
    mask[16:19, 40:46] = 0.9
    placed = place_tips(Example(BLANK, NO_TIPS, box, ends=box), guess((158, 70, 0.9), mask=mask))
    tool, shaft, tissue = (17, 42), (17, 58), (17, 10)
    assert [placed.mask_known[cell] for cell in (tool, shaft, tissue)] == [255, 0, 255]
    assert [placed.mask[cell] for cell in (tool, tissue)] == [255, 0]


def test_a_nearby_keyframe_overrules_a_guess():
    example, seen = Example(BLANK, NO_TIPS), guess((60, 40, 0.8), (130, 110, 0.7), (200, 30, 0.2))
    alone = sure_tips(example, seen, None)
    np.testing.assert_allclose(alone.tips, [[60, 40], [130, 110]], atol=1)
    np.testing.assert_allclose(centres(alone.ignored), [[200, 30]], atol=1)
    checked = sure_tips(example, seen, np.array([[70, 45.0], [220, 120]]))
    np.testing.assert_allclose(checked.tips, [[60, 40]], atol=1)
    np.testing.assert_allclose(centres(checked.ignored), [[220, 120]])
