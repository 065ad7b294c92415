"""Which tools a frame shows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from surg_assist.anticipation.config import RECOGNISER_ARCHITECTURE, RecogniserConfig
from surg_assist.anticipation.preprocessing import recogniser_input
from surg_assist.common import Floats, Image
from surg_assist.errors import InputError
from surg_assist.runtime.backends import open_network
from surg_assist.runtime.bundle import open_bundle

if TYPE_CHECKING:
    from torch import nn


class Recogniser:
    def __init__(self, path: str, tools: Sequence[str], device: str, threads: int) -> None:
        """Calls give the probabilities of `tools`, in that order."""
        bundle = open_bundle(path, "recogniser", RECOGNISER_ARCHITECTURE)
        self._config = bundle.config(RecogniserConfig)
        if missing := [tool for tool in tools if tool not in self._config.tools]:
            raise InputError(
                f"bundle {bundle.path} doesn't recognise {', '.join(missing)}, "
                "which the anticipation model needs"
            )
        self._columns = [self._config.tools.index(tool) for tool in tools]
        self._network = open_network(bundle, "recogniser", device, threads, self._build)
        self.model = bundle.label

    def _build(self) -> "nn.Module":
        from surg_assist.anticipation.recogniser_network import RecogniserNetwork

        return RecogniserNetwork(len(self._config.tools))

    def __call__(self, image: Image) -> Floats:
        inputs = recogniser_input(image, self._config.width, self._config.height)
        return self._network(inputs[None])[0][0, self._columns]
