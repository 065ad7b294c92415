"""Which tools a frame shows."""

from collections.abc import Sequence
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
from surg_assist.runtime.backends import open_network
from surg_assist.runtime.bundle import open_bundle

if TYPE_CHECKING:
    from torch import nn


class Recogniser:
    """Gives the probability that a picture shows each tool."""

    def __init__(self, path: str, tools: Sequence[str] | None, device: str, threads: int) -> None:
        """Calls give the probabilities of `tools`, in that order, or of all that it knows."""
        bundle = open_bundle(path, "recogniser", RECOGNISER_ARCHITECTURE)
        bundle.require_preprocessing(RECOGNISER_PREPROCESSING)
        self._config = bundle.config(RecogniserConfig)
        self.tools = list(tools or self._config.tools)
        if missing := [tool for tool in self.tools if tool not in self._config.tools]:
            raise InputError(
                f"bundle {bundle.path} doesn't recognise {', '.join(missing)}, "
                "which the anticipation model needs"
            )
        self._columns = [self._config.tools.index(tool) for tool in self.tools]
        self._network = open_network(bundle, "recogniser", device, threads, self._build, half=True)
        self.model = bundle.label
        with bundle.trial():
            self(np.zeros((64, 64, 3), np.uint8))

    def _build(self) -> "nn.Module":
        from surg_assist.anticipation.recogniser_network import RecogniserNetwork

        return RecogniserNetwork(len(self._config.tools))

    def __call__(self, image: Image) -> Floats:
        inputs = recogniser_input(image, self._config.width, self._config.height)
        return self._network(inputs[None])[0][0, self._columns]
