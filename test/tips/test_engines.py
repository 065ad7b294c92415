"""Each fast path gives the tips of float32 PyTorch."""

import numpy as np
import pytest
import torch

from support import media
from surg_assist.bench.baseline import reference_pipeline
from surg_assist.settings import TipSettings
from surg_assist.tips.cuda_engine import CudaEngine
from surg_assist.tips.pipeline import TipPipeline, open_tips

HALF_A_PIXEL = 0.5 * media.SIZE[0] / 256
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def compare(fast, fusion, frames):
    reference, found = reference_pipeline(TipSettings(device="cpu", fusion=fusion)), 0
    for frame in map(media.frame, frames):
        ours, theirs = (
            np.reshape(sorted((tip.x, tip.y) for tip in pipeline.process(frame).tips), (-1, 2))
            for pipeline in (fast, reference)
        )
        np.testing.assert_allclose(ours, theirs, atol=HALF_A_PIXEL)
        np.testing.assert_allclose(fast.maps.uncertainty, reference.maps.uncertainty, atol=0.01)
        found += len(ours)
    assert found


@pytest.mark.parametrize("fusion", ["m-fus", "l-fus"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])
def test_serving(device, fusion):
    compare(TipPipeline(TipSettings(device=device, fusion=fusion)), fusion, range(0, 30, 3))


@pytest.mark.parametrize("fusion", ["m-fus", "l-fus", "of"])
def test_the_cuda_engines_fp16_logic_on_the_cpu(fusion):
    settings = TipSettings(device="cpu", fusion=fusion)
    compare(TipPipeline(settings, CudaEngine(*open_tips(settings), "cpu")), fusion, [0, 3])


@pytest.mark.parametrize("fusion", ["m-fus", "img"])
def test_overlapping_the_ensembles_changes_no_result(fusion):
    one, two = (TipPipeline(TipSettings(device="cpu", fusion=fusion, threads=n)) for n in (1, 2))
    for frame in map(media.frame, range(0, 12, 3)):
        assert one.process(frame) == two.process(frame)
