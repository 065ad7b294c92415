"""DINOv2-small (Oquab et al., 2023) as an ONNX graph, made from its published weights.

It is written with the `onnx` helpers, so that preparing the trunk needs no PyTorch.
"""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from surg_assist.common import Array, Floats
from surg_assist.runtime.trunk_tuning import CHOOSER_WIDTH, WHOLE_LAYERS, Tuning

PATCH = 14
WIDTH = 384
HEADS = 6
EPSILON = 1e-6
INPUT_SIZE = (392, 224)
GRID = (INPUT_SIZE[0] // PATCH, INPUT_SIZE[1] // PATCH)
"""Columns and rows of patches."""
TAPS = (3, 6, 9)
"""The layers whose outputs, each normalised, are the features."""
CHANNELS = WIDTH * len(TAPS)
PATCHES = GRID[0] * GRID[1]
_PUBLISHED_GRID = 37
_WEIGHT_LEVELS = 64
"""Quantised weights take 7 bits, which a processor without VNNI can't saturate on."""

Weights = Mapping[str, Array]


def position_codes(published: Weights) -> Floats:
    """The class token's code and then each patch's, resampled to `GRID`: tokens x `WIDTH`."""
    codes = published["embeddings.position_embeddings"][0]
    square = codes[1:].reshape(_PUBLISHED_GRID, _PUBLISHED_GRID, WIDTH).transpose(2, 0, 1)
    planes = [cv2.resize(plane, GRID, interpolation=cv2.INTER_CUBIC) for plane in square]
    return np.vstack([codes[:1], np.reshape(planes, (WIDTH, -1)).T])


def layer_weights(published: Weights, layer: int, tuning: Tuning | None = None) -> dict[str, Array]:
    """One layer's tensors, with query, key and value joined and the layer scales folded in."""

    def tensor(name: str) -> Array:
        return published[f"encoder.layer.{layer}.{name}"]

    parts = [f"attention.attention.{part}" for part in ("query", "key", "value")]
    weights = {}
    for kind in ("weight", "bias"):
        weights[f"norm1.{kind}"] = tensor(f"norm1.{kind}")
        weights[f"norm2.{kind}"] = tensor(f"norm2.{kind}")
        weights[f"qkv.{kind}"] = np.concatenate([tensor(f"{part}.{kind}") for part in parts])
        weights[f"widen.{kind}"] = tensor(f"mlp.fc1.{kind}")
        attended = tensor(f"attention.output.dense.{kind}")
        weights[f"attended.{kind}"] = (attended.T * tensor("layer_scale1.lambda1")).T
        weights[f"narrow.{kind}"] = (tensor(f"mlp.fc2.{kind}").T * tensor("layer_scale2.lambda1")).T
    return tuning.changed(layer, weights) if tuning else weights


class _Builder:
    def __init__(self, quantised: bool) -> None:
        self._quantised = quantised
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def _name_of(self, value: str | Array) -> str:
        if isinstance(value, str):
            return value
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def node(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        name = f"{kind}_{len(self.nodes)}"
        names = [self._name_of(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def linear(self, x: str, weights: Weights, name: str) -> str:
        matrix = weights[f"{name}.weight"].T
        bias = weights[f"{name}.bias"]
        if not self._quantised:
            return self.node("Add", self.node("MatMul", x, matrix), bias)
        steps = np.maximum(np.abs(matrix).max(axis=0), np.finfo("f4").tiny) / _WEIGHT_LEVELS
        levels = np.rint(matrix / steps).astype(np.int8)
        zeros = np.zeros(len(steps), np.int8)
        inputs = (levels, steps, zeros, bias)
        return self.node("DynamicQuantizeMatMul", x, *inputs, domain="com.microsoft")

    def norm(self, x: str, scale: Array, bias: Array) -> str:
        return self.node("LayerNormalization", x, scale, bias, epsilon=EPSILON)

    def part(self, x: str, start: int, end: int, axis: int) -> str:
        return self.node("Slice", x, np.array([start]), np.array([end]), np.array([axis]))

    def layer(self, x: str, weights: Weights) -> str:
        normed = self.norm(x, weights["norm1.weight"], weights["norm1.bias"])
        joined = self.linear(normed, weights, "qkv")
        qkv = [self.part(joined, index * WIDTH, (index + 1) * WIDTH, 2) for index in range(3)]
        mixed = self.node("MultiHeadAttention", *qkv, num_heads=HEADS, domain="com.microsoft")
        x = self.node("Add", x, self.linear(mixed, weights, "attended"))
        normed = self.norm(x, weights["norm2.weight"], weights["norm2.bias"])
        wide = self.node("Gelu", self.linear(normed, weights, "widen"), domain="com.microsoft")
        return self.node("Add", x, self.linear(wide, weights, "narrow"))

    def patch_features(self, x: str) -> str:
        """Every token but the class token, normalised."""
        patches = self.part(x, 1, 1 + PATCHES, 1)
        return self.norm(patches, np.ones(WIDTH, "f4"), np.zeros(WIDTH, "f4"))

    def choose(self, x: str, tuning: Tuning) -> str:
        """The indices of the patches that go on."""
        weights = tuning.chooser
        narrow = self.node("MatMul", self.patch_features(x), weights["narrow.weight"].T)
        narrow = self.node("Relu", self.node("Add", narrow, weights["narrow.bias"]))
        planes = self.node("Transpose", narrow, perm=[0, 2, 1])
        planes = self.node("Reshape", planes, np.array([1, CHOOSER_WIDTH, *GRID[::-1]]))
        scores = self.node("Conv", planes, weights["score.weight"], pads=[1, 1, 1, 1])
        scores = self.node("Reshape", scores, np.array([PATCHES]))
        indices = f"{self.node('TopK', scores, np.array([tuning.kept]))}_indices"
        self.nodes[-1].output.append(indices)
        return indices

    def thinned(self, x: str, chosen: str) -> str:
        patches = self.node("Gather", self.part(x, 1, 1 + PATCHES, 1), chosen, axis=1)
        return self.node("Concat", self.part(x, 0, 1, 1), patches, axis=1)

    def in_their_places(self, features: str, chosen: str) -> str:
        """The features of a patch that was dropped are zeros."""
        rows = self.node("Reshape", features, np.array([-1, WIDTH]))
        places = self.node("Unsqueeze", chosen, np.array([1]))
        spread = self.node("ScatterND", np.zeros((PATCHES, WIDTH), "f4"), places, rows)
        return self.node("Unsqueeze", spread, np.array([0]))


def trunk_graph(
    published: Weights, tuning: Tuning | None = None, quantised: bool = False
) -> onnx.ModelProto:
    """From `image`, 1 x 3 x 224 x 392, to `features`, 1 x 16 x 28 x `CHANNELS`.

    Its linear layers are in float32, or if `quantised` in int8.
    """
    graph = _Builder(quantised)
    columns, rows = GRID
    codes = position_codes(published)
    kernel = published["embeddings.patch_embeddings.projection.weight"]
    bias = published["embeddings.patch_embeddings.projection.bias"]
    patches = graph.node("Conv", "image", kernel, bias, strides=[PATCH, PATCH])
    patches = graph.node("Reshape", patches, np.array([1, WIDTH, PATCHES]))
    patches = graph.node("Transpose", patches, perm=[0, 2, 1])
    x = graph.node("Concat", published["embeddings.cls_token"], patches, axis=1)
    x = graph.node("Add", x, codes)
    taps = []
    chosen = None
    for layer in range(max(TAPS)):
        if tuning and layer == WHOLE_LAYERS:
            chosen = graph.choose(x, tuning)
            x = graph.thinned(x, chosen)
        x = graph.layer(x, layer_weights(published, layer, tuning))
        if layer + 1 in TAPS:
            tap = graph.patch_features(x)
            taps.append(graph.in_their_places(tap, chosen) if chosen else tap)
    shape = [1, rows, columns, CHANNELS]
    graph.node("Reshape", graph.node("Concat", *taps, axis=2), np.array(shape))
    graph.nodes[-1].output[0] = "features"
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, *INPUT_SIZE[::-1]])
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, shape)
    return helper.make_model(
        helper.make_graph(graph.nodes, "trunk", [image], [features], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
