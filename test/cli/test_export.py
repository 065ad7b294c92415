import json

import numpy as np
import onnx
import onnxruntime

from support.commands import refusal, works
from surg_assist.runtime.backends import OnnxNetwork
from surg_assist.runtime.bundle import load_bundle, shipped

INPUTS = {
    "image": ("tips", ["image"]),
    "flow": ("tips", ["flow"]),
    "joint": ("tips", ["image", "flow"]),
    "recogniser": ("recogniser", ["image"]),
    "hazard": ("anticipation", ["presence", "elapsed", "state", "masks"]),
}


def test_every_shipped_network_runs_alone(tmp_path):
    works("surg-assist", "export", "--out", tmp_path)
    rng = np.random.default_rng(0)
    for name, (kind, names) in INPUTS.items():
        path, bundle = tmp_path / f"{name}.onnx", load_bundle(shipped(kind))
        onnx.checker.check_model(path)
        session = onnxruntime.InferenceSession(path)
        inputs = {entry.name: rng.random(entry.shape, "f4") for entry in session.get_inputs()}
        assert list(inputs) == names
        details = session.get_modelmeta().custom_metadata_map
        assert json.loads(details["config"]) == bundle.manifest.config
        served = OnnxNetwork(bundle, name, 1)(*inputs.values())
        np.testing.assert_allclose(session.run(None, inputs)[0], served[0], atol=1e-5)
    assert "--force" in refusal("surg-assist", "export", "anticipation", "--out", tmp_path)
