import numpy as np
import onnxruntime
import pytest
import torch

from support import media
from surg_assist.frames.frame import resize
from surg_assist.runtime import trunk
from surg_assist.runtime.torch_trunk import TorchTrunk
from surg_assist.runtime.trunk_graph import INPUT_SIZE, trunk_graph


@pytest.mark.slow
def test_pytorch_computes_the_features_of_the_float32_graph(trunk_folder):
    published = trunk.published_weights()
    image = trunk.trunk_input(resize(media.rendering(0).image, *INPUT_SIZE))[None]
    session = onnxruntime.InferenceSession(trunk_graph(published).SerializeToString())
    (expected,) = session.run(None, {"image": image})
    with torch.no_grad():
        found = TorchTrunk(published)(torch.tensor(image))
    assert expected.std() > 0.9
    np.testing.assert_allclose(found, expected, atol=2e-3)
