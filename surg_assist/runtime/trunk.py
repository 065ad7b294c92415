"""The pretrained trunk in the user's cache, and running it on the CPU. Nothing here downloads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from safetensors.numpy import load_file

from surg_assist.common import Array, Floats, Image
from surg_assist.errors import InputError, blame
from surg_assist.runtime.bundle import checksum
from surg_assist.runtime.trunk_graph import trunk_graph
from surg_assist.runtime.trunk_tuning import Tuning
from surg_assist.stored import Stored

NAME = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
"""Of the published `WEIGHTS`."""
WEIGHTS = "model.safetensors"
GRAPH = "int8.onnx"
RECORD = "prepared.json"
REMEDY = "run surg-assist fetch"

_MEAN = np.array([[0.485], [0.456], [0.406]], np.float32)
_DEVIATION = np.array([[0.229], [0.224], [0.225]], np.float32)
_STANDARDISED = (np.arange(256, dtype=np.float32) / 255 - _MEAN) / _DEVIATION
_QUANTISED = ContextVar("quantised", default=True)


class Prepared(Stored):
    """Written last by `surg-assist fetch`, so that an interrupted one leaves no usable trunk."""

    format_version: int = 1
    graph_checksum: str


def trunk_folder() -> Path:
    """Under `SURG_ASSIST_CACHE`, or else in the user's cache."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    cache = Path(os.environ.get("SURG_ASSIST_CACHE") or user_cache / "surg_assist")
    return cache.expanduser() / "dinov2-small"


def trunk_problem() -> str:
    """Why the trunk can't be used, or nothing if it can."""
    folder = trunk_folder()
    if not (folder / RECORD).is_file():
        return f"the pretrained trunk is not in {folder}"
    try:
        with blame(folder, ValueError):
            prepared = Prepared.parse((folder / RECORD).read_bytes(), RECORD)
            found = (checksum(folder / WEIGHTS), checksum(folder / GRAPH))
        whole = found == (SHA256, prepared.graph_checksum)
    except InputError:
        whole = False
    return "" if whole else f"the pretrained trunk in {folder} is damaged"


def require_trunk() -> None:
    if problem := trunk_problem():
        raise InputError(f"{problem}; {REMEDY}")


def published_weights() -> dict[str, Array]:
    require_trunk()
    return load_file(trunk_folder() / WEIGHTS)


def trunk_input(picture: Image) -> Floats:
    """3 x 224 x 392 RGB, standardised as for ImageNet, from BGR of that size."""
    planes = cv2.split(picture)[::-1]
    tables = zip(planes, _STANDARDISED, strict=True)
    return np.stack([cv2.LUT(plane, table) for plane, table in tables])


@contextmanager
def in_float32() -> Iterator[None]:
    """Each `Trunk` that is opened within is exact, and slower."""
    token = _QUANTISED.set(False)
    try:
        yield
    finally:
        _QUANTISED.reset(token)


class Trunk:
    """The first nine layers of DINOv2-small in int8, on ONNX Runtime."""

    def __init__(self, threads: int, tuning: Tuning | None = None) -> None:
        """A bundle's `tuning` is applied here, so the cache is the same for every bundle."""
        graph: Path | bytes = trunk_folder() / GRAPH
        quantised = _QUANTISED.get()
        if tuning or not quantised:
            graph = trunk_graph(
                published_weights(), tuning, quantised=quantised
            ).SerializeToString()
        else:
            require_trunk()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, picture: Image) -> Floats:
        """16 x 28 x 1152 features of a 392x224 BGR picture."""
        features: Floats = self._session.run(None, {"image": trunk_input(picture)[None]})[0][0]
        return features
