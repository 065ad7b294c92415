"""Each fast path of the compact model gives the tips of float32 PyTorch."""

from dataclasses import replace

import numpy as np
import pytest

from support import media
from surg_assist.bench.baseline import reference_pipeline
from surg_assist.settings import TipSettings
from surg_assist.tips.cuda_engine import CudaEngine
from surg_assist.tips.pipeline import TipPipeline, open_tips
from surg_assist.tips.preprocessing import image_input, shrink

HALF_A_PIXEL = 0.5


def compact(fusion, threads=1):
    return TipSettings(tip_model="tips", device="cpu", fusion=fusion, threads=threads)


def positions(result):
    return np.reshape(sorted((tip.x, tip.y) for tip in result.tips), (-1, 2))


def compare(fast, fusion, indices):
    """At the networks' own size, since resizing has its own test."""
    reference = reference_pipeline(compact(fusion))
    found = 0
    for frame in map(media.frame, indices):
        small = replace(frame, image=shrink(frame.image))
        ours = positions(fast.process(small))
        np.testing.assert_allclose(ours, positions(reference.process(small)), atol=HALF_A_PIXEL)
        np.testing.assert_allclose(fast.maps.uncertainty, reference.maps.uncertainty, atol=0.01)
        found += len(ours)
    assert found


@pytest.mark.parametrize("fusion", ["m-fus", "l-fus"])
def test_serving(fusion):
    compare(TipPipeline(compact(fusion)), fusion, range(0, 30, 3))


@pytest.mark.parametrize("fusion", ["l-fus", "of"])
def test_the_cuda_engines_fp16_logic_on_the_cpu(fusion):
    engine = CudaEngine(*open_tips(compact(fusion)), "cpu")
    compare(TipPipeline(compact(fusion), engine), fusion, [0, 3])


def test_the_cuda_engine_also_takes_an_input_that_is_ready():
    engine = CudaEngine(*open_tips(compact("l-fus")), "cpu")
    small = shrink(media.rendering(0).image)
    stillness = (np.zeros((2, 72, 128), np.float32), np.zeros((36, 64), np.float32))
    engine.see(small, 0.0)
    expected, _ = engine.finish(*stillness)
    engine.see(255 - small, 0.0)
    engine.begin(image_input(small))
    found, _ = engine.finish(*stillness)
    np.testing.assert_allclose(found.saliency, expected.saliency, atol=0.005)


@pytest.mark.parametrize("fusion", ["m-fus", "img"])
def test_overlapping_the_ensembles_changes_no_result(fusion):
    one = TipPipeline(compact(fusion, threads=1))
    two = TipPipeline(compact(fusion, threads=2))
    for frame in map(media.frame, range(0, 12, 3)):
        assert one.process(frame) == two.process(frame)
