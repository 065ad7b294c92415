"""Whatever goes wrong with CUDA at start-up, `auto` serves from the CPU and names the cause."""

import ctypes
import gc
import importlib.util
import weakref

import numpy as np
import pytest
import torch

from support import media
from support.pretend_gpu import pretend_gpu
from surg_assist.anticipation.pipeline import AnticipationPipeline, PresencePipeline
from surg_assist.errors import InputError
from surg_assist.frames.frame import resize
from surg_assist.runtime import devices
from surg_assist.runtime.cuda import Captured
from surg_assist.runtime.devices import DeviceLost
from surg_assist.runtime.fixed_picture import fixed_picture
from surg_assist.runtime.torch_trunk import TorchTrunk
from surg_assist.runtime.trunk import Trunk, published_weights, trunk_input
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.settings import AnticipationSettings, TipSettings
from surg_assist.tips.pipeline import TipPipeline

SIGMOID = torch.ops.aten.sigmoid.default
ADVICE = "\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1"
FAILURES = {
    "init": "The NVIDIA driver on your system is too old (found version 11040).",
    "allocate": "CUDA out of memory. Tried to allocate 2.00 MiB.",
    "pin": "CUDA error: out of memory",
    "kernel": "CUDA error: no kernel image is available for execution on the device",
    "capture": "CUDA error: operation not permitted when stream is capturing",
    "replay": "CUDA error: unspecified launch failure",
    "synchronize": "CUDA error: an illegal memory access was encountered",
}


@pytest.fixture
def gpu(monkeypatch):
    with pretend_gpu(monkeypatch) as gpu:
        yield gpu


def tips(device):
    """With the fusion that needs only one small network."""
    return TipPipeline(TipSettings(device=device, tip_model="tips", fusion="l-fus", threads=1))


def anticipation(device):
    return AnticipationPipeline(AnticipationSettings(device=device))


def presence(device):
    return PresencePipeline(AnticipationSettings(device=device))


def assert_falls_back(open_pipeline, cause):
    pipeline = open_pipeline("auto")
    (warning,) = pipeline.warnings()
    assert pipeline.device == "cpu"
    assert warning.startswith("the GPU is not used")
    assert cause in warning
    assert "bundle" not in warning
    assert "debugging" not in warning
    return pipeline


@pytest.fixture(scope="module")
def tips_on_cpu():
    return tips("cpu").process(media.frame(0))


@pytest.mark.parametrize("step", FAILURES)
def test_a_failed_step_leaves_the_tips_to_the_cpu(gpu, step, tips_on_cpu):
    gpu.failures[step] = RuntimeError(FAILURES[step] + ADVICE)
    assert assert_falls_back(tips, FAILURES[step]).process(media.frame(0)) == tips_on_cpu


def test_a_failed_step_leaves_anticipation_to_the_cpu_with_no_history(gpu):
    gpu.failures["kernel"] = RuntimeError(FAILURES["kernel"] + ADVICE)
    pipeline = assert_falls_back(anticipation, FAILURES["kernel"])
    assert pipeline.process(media.frame(0)) == anticipation("cpu").process(media.frame(0))


@pytest.mark.parametrize("step", ["init", "replay"])
def test_under_cuda_a_failed_step_is_one_line(gpu, step):
    gpu.failures[step] = RuntimeError(FAILURES[step] + ADVICE)
    with pytest.raises(InputError, match=r"^device: cuda needs a GPU .*; use cpu or auto$") as info:
        presence("cuda")
    assert FAILURES[step] in str(info.value)


@pytest.mark.parametrize(("value", "cause"), [(0, "differs from the CPU's"), (np.nan, "finite")])
def test_wrong_arithmetic_leaves_the_tips_to_the_cpu(gpu, value, cause):
    gpu.spoil = lambda function, result: function is SIGMOID and result.fill_(value)
    assert_falls_back(tips, cause)


def test_cuda_is_compared_with_float32_and_the_cpu_falls_back_to_int8(gpu, trunk_folder):
    picture = resize(fixed_picture(), *INPUT_SIZE)
    quantised = Trunk(1)(picture)
    with torch.no_grad():
        exact = TorchTrunk(published_weights())(torch.from_numpy(trunk_input(picture)[None]))[0]

    def opened(on_cuda):
        return devices.open_on_device(
            "auto", lambda device: on_cuda if device == "cuda" else Trunk(1)(picture), lambda x: [x]
        )

    assert opened(exact.numpy()).device == "cuda"
    refused = opened(quantised)
    assert refused.device == "cpu"
    assert np.array_equal(refused.model, quantised)


def test_a_build_without_cuda_is_named(gpu, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    assert_falls_back(presence, f"PyTorch {torch.__version__} is a build without CUDA")


def test_a_missing_pytorch_is_named(gpu, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert_falls_back(presence, "PyTorch is not installed")


def test_a_machine_without_a_gpu_gets_no_warning(monkeypatch):
    monkeypatch.setattr(devices, "has_driver", lambda: False)
    assert presence("auto").warnings() == []
    with pytest.raises(InputError, match="no NVIDIA driver"):
        presence("cuda")


def test_choosing_the_cpu_leaves_the_gpu_alone(gpu):
    gpu.failures["init"] = RuntimeError(FAILURES["init"])
    assert presence("cpu").warnings() == []


def test_a_bad_setting_is_not_blamed_on_the_gpu(gpu):
    with pytest.raises(InputError, match=r"^horizon"):
        PresencePipeline(AnticipationSettings(device="cuda", horizon=3600))


def test_the_fixed_picture_holds_a_tip():
    on_cpu = TipPipeline(TipSettings(device="cpu", tip_model="tips", view_check=False))
    (tip,) = on_cpu.process(media.Frame(fixed_picture(), 1)).tips
    assert (tip.x, tip.y) == pytest.approx((339, 159), abs=10)


def test_a_sound_gpu_serves_anticipation_until_it_fails(gpu):
    pipeline = anticipation("auto")
    on_cpu = anticipation("cpu")
    assert (pipeline.device, pipeline.warnings()) == ("cuda", [])
    assert set(gpu.kernel_choices) == {(False, True)}, "cuDNN must not choose kernels by timing"
    for frame in (media.frame(0), media.frame(25)):
        found = pipeline.process(frame).instruments
        expected = on_cpu.process(frame).instruments
        for ours, theirs in zip(found, expected, strict=True):
            assert ours.p_within == pytest.approx(theirs.p_within, abs=0.005)
    gpu.failures["synchronize"] = RuntimeError(FAILURES["synchronize"] + ADVICE)
    with pytest.raises(DeviceLost, match=r"^CUDA failed while serving: .* was encountered$"):
        pipeline.process(media.frame(50))


@pytest.mark.parametrize("step", ["allocate", "replay", "synchronize"])
def test_a_failure_while_serving_tips_is_not_answered(gpu, step):
    pipeline = tips("cuda")
    gpu.failures[step] = RuntimeError(FAILURES[step])
    with pytest.raises(DeviceLost, match="CUDA failed while serving"):
        pipeline.process(media.frame(0))


def test_the_pretend_graph_replays_without_python_and_refuses_to_wait(gpu):
    factors = [2.0]
    scale = Captured(lambda values: [values * factors[0]], "cuda")
    assert scale(np.ones(1))[0] == 2
    factors[0] = 100.0
    assert scale(np.full(1, 3.0))[0] == 6
    with pytest.raises(DeviceLost, match="during capture"):
        Captured(lambda values: [values * values.item()], "cuda")(np.ones(1))


def test_garbage_is_collected_before_a_capture_and_not_during_it(gpu):
    class Cycle:
        pass

    old = Cycle()
    old.itself = old
    is_alive = weakref.ref(old)
    del old
    states = []

    def function(values):
        states.append((is_alive(), gc.isenabled()))
        return [values + 1]

    Captured(function, "cuda")(np.ones(1))
    assert set(states) == {(None, False)} and gc.isenabled()


def test_the_driver_is_looked_for_by_loading_it(monkeypatch):
    loaded = []
    monkeypatch.setattr(ctypes, "CDLL", loaded.append)
    assert devices.has_driver() and loaded == ["libcuda.so.1"]
