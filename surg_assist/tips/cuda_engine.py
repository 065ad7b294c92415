"""The ensembles, their fusion and the search for summits, on the GPU.

There are two graphs, because the flow is measured on the CPU while the first runs: the image
ensemble, and then all the rest.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from surg_assist.common import Array, Floats
from surg_assist.runtime.bundle import Bundle
from surg_assist.runtime.cuda import Captured, SideBySide, as_half, halved
from surg_assist.runtime.torch_backend import load_weights
from surg_assist.settings import Fusion
from surg_assist.tips.config import INPUTS, Role, TipConfig
from surg_assist.tips.engine import build
from surg_assist.tips.fusion import Maps, fuse, networks_of
from surg_assist.tips.networks import saliencies
from surg_assist.tips.peaks import MOST_SUMMITS


class _ParallelEnsemble:
    def __init__(self, bundle: Bundle, role: Role, device: str) -> None:
        ensemble = build(bundle.config(TipConfig), role)
        load_weights(ensemble, bundle, role)
        self._members = [halved(member, device) for member in ensemble.members]
        self._side_by_side = SideBySide(len(self._members), device)
        self._gated = ensemble.gated

    def __call__(self, *inputs: Tensor) -> Tensor:
        """Members x rows x columns, in float32."""
        outputs = self._side_by_side([partial(member, *inputs) for member in self._members])
        return saliencies(outputs, self._gated)[0]


class CudaEngine:
    def __init__(self, bundle: Bundle, fusion: Fusion, device: str) -> None:
        self._fusion = fusion
        self._ensembles = {r: _ParallelEnsemble(bundle, r, device) for r in networks_of(fusion)}
        self._first = Captured(self._from_image, device, download=False)
        self._second = Captured(self._from_flow, device)

    def _from_image(self, image: Tensor) -> list[Tensor]:
        image = as_half(image[None])
        return [image, self._ensembles["image"](image)] if "image" in self._ensembles else [image]

    def _from_flow(self, flow: Tensor, evidence: Tensor) -> list[Tensor]:
        inputs = {"image": self._first.results[0], "flow": as_half(flow[None])}
        members = {
            role: self._first.results[1]
            if role == "image"
            else ensemble(*(inputs[name] for name in INPUTS[role]))
            for role, ensemble in self._ensembles.items()
        }
        maps = torch.stack(fuse(self._fusion, members, evidence))
        highest = functional.max_pool2d(maps[:1], 3, 1, 1)
        heights, summits = (maps[:1] * (maps[:1] == highest)).flatten().topk(MOST_SUMMITS)
        return [maps, heights, summits]

    def begin(self, image: Floats) -> None:
        self._first.launch(image)

    def finish(self, flow: Floats, evidence: Floats) -> tuple[Maps, Array]:
        maps, heights, summits = self._second(flow, evidence)
        return Maps(*maps), summits[heights > 0]
