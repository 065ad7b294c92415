"""A stand-in for CUDA that computes on the CPU, and can be made to fail at any step.

Its graphs behave as real ones do: a replay runs no Python of ours, reads and writes the tensors
that the capture saw, and the capture refuses whatever would wait for the device. It knows nothing
of races between streams, or of a real GPU's kernels.
"""

import contextlib
from types import SimpleNamespace

import cv2
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from surg_assist.runtime import cuda, devices

aten = torch.ops.aten
WAITS = {"item", "tolist", "numpy", "cpu", "nonzero", "tensor", "new_tensor", "__bool__"}
PRODUCTS = {"conv2d", "linear", "scaled_dot_product_attention"}
REFUSAL = "CUDA error: operation not permitted when stream is capturing"


class Graph(TorchDispatchMode):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function in (aten._local_scalar_dense.default, aten.nonzero.default):
            raise RuntimeError(REFUSAL)
        result = function(*args, **(kwargs or {}))
        self.calls.append((function, args, kwargs or {}, result))
        return result

    def replay(self):
        self.gpu.step("replay")
        for function, args, kwargs, recorded in self.calls:
            result = function(*args, **kwargs)
            for old, new in zip(tree_leaves(recorded), tree_leaves(result), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)
                    self.gpu.spoil(function, old)


class Stream:
    def __init__(self, gpu):
        self.gpu = gpu

    def wait_stream(self, other):
        pass

    def synchronize(self):
        self.gpu.step("synchronize")


class PretendGpu(TorchFunctionMode):
    """Set `failures[step]` to an exception, or `spoil` to a function that alters a result."""

    def __init__(self):
        super().__init__()
        self.failures = {}
        self.spoil = lambda function, result: None
        self.capturing = False
        self.kernel_choices = []

    def step(self, name):
        if name in self.failures:
            raise self.failures[name]

    def on_cpu(self, value):
        if isinstance(value, str | torch.device) and str(value) == "cuda":
            self.step("allocate")
            return "cpu"
        return value

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = getattr(function, "__name__", "")
        if kwargs.pop("pin_memory", False):
            self.step("pin")
        if name == "conv2d":
            self.step("kernel")
        if self.capturing and name in WAITS:
            raise RuntimeError(REFUSAL)
        args = [self.on_cpu(value) for value in args]
        kwargs = {key: self.on_cpu(value) for key, value in kwargs.items()}
        if name in PRODUCTS and args[0].dtype == torch.float16:
            # A GPU sums fp16 products in float32. So done, they are also far quicker on a CPU.
            widened = [one.float() if isinstance(one, torch.Tensor) else one for one in args]
            return function(*widened, **kwargs).half()
        return function(*args, **kwargs)

    @contextlib.contextmanager
    def capture(self, graph, capture_error_mode):
        cudnn = torch.backends.cudnn
        self.kernel_choices.append((cudnn.benchmark, cudnn.deterministic))
        self.capturing = True
        try:
            self.step("capture")
            with graph:
                yield
        except RuntimeError:  # As torch.cuda.graph does, on ending the capture.
            raise RuntimeError("CUDA error: failed due to a previous error during capture")  # noqa: B904
        finally:
            self.capturing = False


@contextlib.contextmanager
def pretend_gpu(monkeypatch):
    gpu = PretendGpu()
    stand_ins = SimpleNamespace(
        init=lambda: gpu.step("init"),
        synchronize=lambda: gpu.step("synchronize"),
        Stream=lambda: Stream(gpu),
        current_stream=lambda: Stream(gpu),
        stream=contextlib.nullcontext,
        CUDAGraph=lambda: Graph(gpu),
        graph=gpu.capture,
    )
    for name, stand_in in vars(stand_ins).items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(torch.version, "cuda", "12.6")
    monkeypatch.setattr(devices, "has_driver", lambda: True)
    monkeypatch.setattr(cuda, "_WARM_UP_RUNS", 1)
    threads = cv2.getNumThreads()
    with gpu:
        yield gpu
    cv2.setNumThreads(threads)
