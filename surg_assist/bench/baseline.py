"""What the fast path is measured against: plain PyTorch, and the arithmetic alone."""

import time
from dataclasses import replace
from functools import partial

import cv2
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from surg_assist.common import Floats, Image
from surg_assist.frames.frame import Frame
from surg_assist.runtime import trunk
from surg_assist.runtime.backends import resolve_device
from surg_assist.runtime.torch_backend import TorchNetwork
from surg_assist.runtime.torch_trunk import TorchTrunk
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.settings import TipSettings
from surg_assist.tips import engine as compact
from surg_assist.tips.config import FLOW_SIZE, IMAGE_SIZE, INPUTS, MAP_SIZE, Role
from surg_assist.tips.fusion import networks_of
from surg_assist.tips.general import engine as general
from surg_assist.tips.general.config import GeneralConfig
from surg_assist.tips.general.cuda_engine import build as build_general
from surg_assist.tips.general.keyframes import Keyframes
from surg_assist.tips.pipeline import TipPipeline
from surg_assist.tips.selection import Selection, select


def _build(selection: Selection, role: Role) -> nn.Module:
    if isinstance(selection.config, GeneralConfig):
        return build_general(selection.config, role).eval()
    return compact.build(selection.config, role).eval()


def _general_engine(selection: Selection, device: str) -> general.HostEngine:
    module = TorchTrunk(trunk.published_weights()).to(device)

    @torch.inference_mode()
    def features_of(picture: Image) -> Floats:
        image = torch.tensor(trunk.trunk_input(picture)[None], device=device)
        features: Floats = module(image)[0].cpu().numpy()
        return features

    roles: set[Role] = {"image", *networks_of(selection.fusion)}
    networks = {r: TorchNetwork(_build(selection, r), selection.bundle, r, device) for r in roles}
    every_frame = Keyframes(partial(general.look, features_of, networks["image"]), interval=0)
    return general.HostEngine(every_frame, networks, selection.fusion)


def reference_pipeline(settings: TipSettings) -> TipPipeline:
    """The same weights in float32, one member after another, and all of them on every frame."""
    torch.set_num_threads(settings.threads)
    selection = select(settings)
    device = resolve_device(settings.device)
    if isinstance(selection.config, GeneralConfig):
        return TipPipeline(settings, _general_engine(selection, device))
    roles = networks_of(selection.fusion)
    networks = {r: TorchNetwork(_build(selection, r), selection.bundle, r, device) for r in roles}
    return TipPipeline(settings, compact.HostEngine(networks, selection.fusion))


def area_resized(frame: Frame, size: tuple[int, int] = IMAGE_SIZE) -> Frame:
    return replace(frame, image=cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA))


def _zeros(channels: int, size: tuple[int, int]) -> torch.Tensor:
    width, height = size
    return torch.zeros(1, channels, height, width)


@torch.no_grad()
def _count(module: nn.Module, *inputs: torch.Tensor) -> int:
    # The counter doesn't know the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        module(*inputs)
    return int(counter.get_total_flops())


def operations(settings: TipSettings, trunk_share: float = 1.0) -> int:
    """Of the networks for one frame; a multiplication and an addition count as two.

    A general bundle's trunk and heads run on the share `trunk_share` of the frames.
    """
    selection = select(settings)
    roles = networks_of(selection.fusion)
    inputs = {"image": _zeros(3, IMAGE_SIZE), "flow": _zeros(2, FLOW_SIZE)}
    total = 0
    if isinstance(selection.config, GeneralConfig):
        looking = nn.Sequential(TorchTrunk(trunk.published_weights()), _build(selection, "image"))
        total = round(trunk_share * _count(looking, _zeros(3, INPUT_SIZE)))
        roles = [role for role in roles if role != "image"]
        inputs["image"] = _zeros(2, MAP_SIZE)
    for role in roles:
        total += _count(_build(selection, role), *(inputs[name] for name in INPUTS[role]))
    return total


def matrix_rate(device: str) -> float:
    """The best operations a second on square matrices: fp16 on a GPU, and else float32."""
    side = 8192 if device == "cuda" else 768
    dtype = torch.float16 if device == "cuda" else torch.float32
    matrix = torch.randn(side, side, device=device, dtype=dtype)
    times = []
    for _ in range(20):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()  # Reading a value waits for the device.
        times.append(time.perf_counter() - started)
    return 2 * side**3 / min(times)
