"""Resizing and normalising in PyTorch, against OpenCV."""

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from surg_assist.frames import frame
from surg_assist.runtime.cuda_pictures import Uploader, download, resize
from surg_assist.tips import cuda_engine, preprocessing
from surg_assist.tips.peaks import summits_of

DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
pytestmark = pytest.mark.parametrize("device", DEVICES)


def noise(width, height):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@settings(max_examples=12)
@given(width=st.integers(64, 1400), height=st.integers(64, 900))
@example(width=256, height=144)
@example(width=1920, height=1080)
@example(width=3840, height=2160)
@example(width=2049, height=1081)
def test_resizing_is_opencvs_to_a_grey_level(device, width, height):
    picture = noise(width, height)
    planes = Uploader(device)(picture)
    for size in ((256, 144), (392, 224)):
        errors = download(resize(planes, *size)).astype(int) - frame.resize(picture, *size)
        assert np.abs(errors).max() <= 1
        assert abs(errors.mean()) < 0.2


def test_cropped_read_only_pictures_of_changing_size_arrive_whole(device):
    picture = noise(300, 200)
    picture.flags.writeable = False
    upload = Uploader(device)
    for part in (picture[10:90, 20:120], picture, picture[::2, :, ::-1]):
        np.testing.assert_array_equal(download(upload(part)), part)


def test_normalising_is_the_cpus(device):
    small = noise(256, 144) // np.array([1, 2, 5], np.uint8)
    found = cuda_engine.image_input(Uploader(device)(small)).cpu()
    np.testing.assert_allclose(found, preprocessing.image_input(small), atol=1e-5)


def test_summits_come_in_the_cpus_order_even_when_they_tie(device):
    saliency = np.random.default_rng(0).integers(1, 200, (36, 64)).astype(np.float32)
    _, summits = cuda_engine.highest_summits(torch.tensor(saliency, device=device))
    assert summits.tolist() == summits_of(saliency).tolist()
