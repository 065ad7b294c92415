"""The benchmark of both pipelines in this process."""

import importlib.util
import re
from pathlib import Path
from typing import Any

from surg_assist.bench.memory import megabytes
from surg_assist.bench.plan import Plan
from surg_assist.bench.timing import time_anticipation, time_tips
from surg_assist.tips.pipeline import TipPipeline


def _hardware(device: str) -> dict[str, Any]:
    if device == "cuda":
        import torch

        peak = round(torch.cuda.max_memory_reserved() / 2**20, 1)
        return {"hardware": torch.cuda.get_device_name(), "peak_gpu_memory_mb": peak}
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"hardware": f"{names[0]}, {len(names)} cores" if names else "CPU"}


def benchmark(plan: Plan) -> dict[str, Any]:
    """Without PyTorch there is no baseline and no floor."""
    settings, pictures = plan.tip_settings, plan.pictures()
    pipeline = TipPipeline(settings)
    tips = {"model": pipeline.model, "fusion": pipeline.fusion}
    report: dict[str, Any] = {
        "device": pipeline.device,
        "threads": settings.threads,
        "size": f"{plan.width}x{plan.height}",
        "frames": plan.frames,
        "tips": tips | time_tips(pipeline, pictures, plan.frames, plan.fps),
        "anticipation": time_anticipation(plan, pictures),
        "peak_memory_mb": megabytes("VmHWM"),  # Before the baseline loads PyTorch.
        **_hardware(pipeline.device),
    }
    report["tips"] |= {"baseline_p50_ms": None, "floor_ms": None}
    if importlib.util.find_spec("torch"):
        from surg_assist.bench import baseline

        reference, count = baseline.reference_pipeline(settings), -(-plan.frames // 3)
        slow = time_tips(reference, pictures, count, plan.fps, baseline.area_resized)
        operations, rate = baseline.operations(settings), baseline.matrix_rate(pipeline.device)
        report["tips"] |= {f"baseline_{key}": slow[key] for key in ("p50_ms", "p95_ms", "p99_ms")}
        report["tips"] |= {
            "speed_up": round(slow["p50_ms"] / report["tips"]["p50_ms"], 2),
            "gflop": operations / 1e9,
            "matrix_gflops": round(rate / 1e9, 1),
            "floor_ms": round(1000 * operations / rate, 4),
        }
    return report
