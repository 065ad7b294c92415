"""Examples from the simulator, with flow computed as it is at run time."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Image
from surg_assist.simulation.scene import Scene
from surg_assist.tips.config import IMAGE_SIZE
from surg_assist.tips.flow import MotionEstimator
from surg_assist.tips.preprocessing import rescale, shrink
from surg_assist_training.tips.examples import Example, small_mask

_SIZES = [(384, 216), (384, 216), (384, 216), (328, 248), (320, 256), (288, 288)]


def _recorded(rng: Generator, image: Image, noise: float, quality: int) -> Image:
    """With a sensor's noise and a codec's artefacts."""
    grain = rng.standard_normal(image.shape[:2], np.float32) * noise
    noisy = cv2.convertScaleAbs(image + cv2.cvtColor(grain, cv2.COLOR_GRAY2BGR))
    _, encoded = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return shrink(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR)))


def simulate(
    rng: Generator,
    patches: Sequence[Image],
    with_flow: bool,
    dry_lab: bool = False,
    microscope: bool = False,
) -> Example:
    size = _SIZES[rng.integers(len(_SIZES))]
    instruments = int(rng.choice(4, p=[0.07, 0.3, 0.53, 0.1]))
    scene = Scene(rng, size, instruments, patches, dry_lab=dry_lab, microscope=microscope)
    noise = rng.uniform(0, 3)
    quality = int(rng.integers(60, 98))
    now = scene.render(0.0)
    image = _recorded(rng, now.image, noise, quality)
    flow = None
    if with_flow:
        estimator = MotionEstimator()
        before = -rng.uniform(0.06, 0.16)
        estimator.update(_recorded(rng, scene.render(before).image, noise, quality), before)
        flow = estimator.update(image, 0.0).flow.astype(np.float16)
    return Example(image, rescale(now.tips, size, IMAGE_SIZE), mask=small_mask(now.mask), flow=flow)


def composite(rng: Generator, real: Example) -> Example:
    """A real frame with a simulated instrument added, so that the two sets can't be told apart."""
    added = Scene(rng, IMAGE_SIZE, 1, backdrop=real.image).render(0.0)
    columns, rows = np.clip(real.tips, 0, np.subtract(IMAGE_SIZE, 1)).astype(int).T
    tips = np.vstack([real.tips[added.mask[rows, columns] < 0.5], added.tips])
    cover = small_mask(added.mask)
    return replace(
        real,
        image=_recorded(rng, added.image, 1, 92),
        tips=tips,
        ends=None,
        mask=cover if real.mask is None else np.maximum(real.mask, cover),
        mask_known=cover if real.mask_known is None else np.maximum(real.mask_known, cover),
    )
