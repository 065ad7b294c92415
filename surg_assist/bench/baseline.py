"""What the fast path is measured against: plain PyTorch, and the arithmetic alone."""

import time
from dataclasses import replace

import cv2
import torch
from torch.utils.flop_counter import FlopCounterMode

from surg_assist.frames.frame import Frame
from surg_assist.runtime.backends import resolve_device
from surg_assist.runtime.torch_backend import TorchNetwork
from surg_assist.settings import TipSettings
from surg_assist.tips.config import FLOW_SIZE, IMAGE_SIZE, INPUTS, TipConfig
from surg_assist.tips.engine import HostEngine, build
from surg_assist.tips.fusion import networks_of
from surg_assist.tips.pipeline import TipPipeline, open_tips


def reference_pipeline(settings: TipSettings) -> TipPipeline:
    """The same weights in float32, one member after another."""
    torch.set_num_threads(settings.threads)
    (bundle, fusion), device = open_tips(settings), resolve_device(settings.device)
    config = bundle.config(TipConfig)
    networks = {r: TorchNetwork(build(config, r), bundle, r, device) for r in networks_of(fusion)}
    return TipPipeline(settings, HostEngine(networks, fusion))


def area_resized(frame: Frame) -> Frame:
    return replace(frame, image=cv2.resize(frame.image, IMAGE_SIZE, interpolation=cv2.INTER_AREA))


@torch.no_grad()
def operations(settings: TipSettings) -> int:
    """Of the networks for one frame; a multiplication and an addition count as two."""
    bundle, fusion = open_tips(settings)
    shapes = {"image": (1, 3, *IMAGE_SIZE[::-1]), "flow": (1, 2, *FLOW_SIZE[::-1])}
    with FlopCounterMode(display=False) as counter:
        for role in networks_of(fusion):
            network = build(bundle.config(TipConfig), role).eval()
            network(*(torch.zeros(shapes[name]) for name in INPUTS[role]))
    return int(counter.get_total_flops())


def matrix_rate(device: str) -> float:
    """The best operations a second on square matrices: fp16 on a GPU, and else float32."""
    side, dtype = (8192, torch.float16) if device == "cuda" else (768, torch.float32)
    matrix, times = torch.randn(side, side, device=device, dtype=dtype), []
    for _ in range(20):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()  # Reading a value waits for the device.
        times.append(time.perf_counter() - started)
    return 2 * side**3 / min(times)
