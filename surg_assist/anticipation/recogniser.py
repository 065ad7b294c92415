"""Which tools a frame shows."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from surg_assist.anticipation.config import (
    RECOGNISER_ARCHITECTURE,
    RECOGNISER_PREPROCESSING,
    RecogniserConfig,
)
from surg_assist.anticipation.preprocessing import recogniser_input
from surg_assist.common import Floats, Image
from surg_assist.errors import InputError
from surg_assist.frames.frame import resize
from surg_assist.runtime import trunk
from surg_assist.runtime.backends import open_network
from surg_assist.runtime.bundle import Bundle, find_bundle, load_bundle, open_bundle, shipped
from surg_assist.runtime.slowing import slowed
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.scene.border import lit_window
from surg_assist.tips import selection
from surg_assist.tips.general import config as general
from surg_assist.tips.general.looking import open_look
from surg_assist.tips.general.presence import presence_in

if TYPE_CHECKING:
    from torch import nn

_Reader = tuple[list[str], Callable[[Image], Floats]]
"""The tools that a bundle knows, and a function from a picture to the chance of each."""


def recogniser_bundle(path: str) -> Bundle:
    """A recogniser, or a general tip bundle.

    Empty is the shipped tip model, so that tips and tools agree, or `recogniser` without the trunk.
    """
    if not path and not trunk.trunk_problem():
        path = str(shipped(selection.DEFAULT))
    if path:
        bundle = load_bundle(find_bundle(path))
        if bundle.manifest.architecture == general.ARCHITECTURE:
            return bundle
    return open_bundle(path, "recogniser", RECOGNISER_ARCHITECTURE)


def _resnet_reader(bundle: Bundle, device: str, threads: int) -> _Reader:
    bundle.require_preprocessing(RECOGNISER_PREPROCESSING)
    config = bundle.config(RecogniserConfig)

    def build() -> "nn.Module":
        from surg_assist.anticipation.recogniser_network import RecogniserNetwork

        return RecogniserNetwork(len(config.tools))

    network = open_network(bundle, "recogniser", device, threads, build, half=True)

    def read(image: Image) -> Floats:
        presence: Floats = network(recogniser_input(image, config.width, config.height)[None])[0][0]
        return presence

    return config.tools, read


def _trunk_reader(bundle: Bundle, device: str, threads: int) -> _Reader:
    """A tool is present where the tip model finds a tip and gives it that name."""
    bundle.require_preprocessing(general.PREPROCESSING)
    config = bundle.config(general.GeneralConfig)
    if problem := trunk.trunk_problem():
        raise InputError(f"recogniser_model {bundle.path}: {problem}; {trunk.REMEDY}")
    if device == "cpu":
        look = slowed(open_look(bundle, threads))
    else:
        from surg_assist.tips.general.cuda_looking import open_cuda_look

        look = open_cuda_look(bundle, device)

    def read(image: Image) -> Floats:
        sight = look(resize(lit_window(image).of(image), *INPUT_SIZE))
        return presence_in(sight, config.thresholds["img"])

    return config.recognised, read


class Recogniser:
    """Gives the probability that a picture shows each tool."""

    def __init__(self, path: str, tools: Sequence[str] | None, device: str, threads: int) -> None:
        """Calls give the probabilities of `tools`, in that order, or of all that it knows."""
        bundle = recogniser_bundle(path)
        reader = _trunk_reader if bundle.manifest.kind == "tips" else _resnet_reader
        known, self._read = reader(bundle, device, threads)
        self.tools = list(tools or known)
        if missing := [tool for tool in self.tools if tool not in known]:
            raise InputError(
                f"bundle {bundle.path} doesn't recognise {', '.join(missing)}, "
                "which the anticipation model needs"
            )
        self._columns = [known.index(tool) for tool in self.tools]
        self.model = bundle.label
        with bundle.trial():
            self(np.zeros((64, 64, 3), np.uint8))

    def __call__(self, image: Image) -> Floats:
        return self._read(image)[self._columns]
