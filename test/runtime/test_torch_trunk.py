import numpy as np
import onnxruntime
import pytest
import torch

from support import media
from surg_assist.frames.frame import resize
from surg_assist.runtime import trunk
from surg_assist.runtime.torch_trunk import Chooser, TorchTrunk
from surg_assist.runtime.trunk_graph import INPUT_SIZE, trunk_graph
from surg_assist.runtime.trunk_tuning import Tuning


def random_tuning():
    torch.manual_seed(0)
    chooser = {name: one.numpy() for name, one in Chooser().state_dict().items()}
    up, down = torch.randn(1536, 2).numpy(), torch.randn(2, 384).numpy()
    return Tuning(50, chooser, {"4.widen.up": up / 100, "4.widen.down": down})


@pytest.mark.slow
@pytest.mark.parametrize("thinned", [False, True])
def test_pytorch_computes_the_features_of_the_float32_graph(trunk_folder, thinned):
    published = trunk.published_weights()
    tuning = random_tuning() if thinned else None
    image = trunk.trunk_input(resize(media.rendering(0).image, *INPUT_SIZE))[None]
    session = onnxruntime.InferenceSession(trunk_graph(published, tuning).SerializeToString())
    (expected,) = session.run(None, {"image": image})
    with torch.no_grad():
        found = TorchTrunk(published, tuning)(torch.tensor(image))
    assert expected[..., :384].std() > 0.9
    assert expected[..., 384:].any(axis=3).sum() == (50 if thinned else 448)
    np.testing.assert_allclose(found, expected, atol=2e-3)
