"""Open a general bundle's trunk and heads on the CPU."""

from collections.abc import Callable

import onnx

from surg_assist.common import Image
from surg_assist.runtime.backends import OnnxNetwork
from surg_assist.runtime.bundle import Bundle
from surg_assist.runtime.trunk import Trunk, published_weights, require_trunk
from surg_assist.runtime.trunk_graph import trunk_graph
from surg_assist.runtime.trunk_tuning import CHANGES, CHOOSER, Tuning
from surg_assist.tips.general.config import GeneralConfig
from surg_assist.tips.general.detection import Sight, sight_of


def tuning_of(bundle: Bundle) -> Tuning | None:
    """None for a bundle that reads the trunk as it was published."""
    shape = bundle.config(GeneralConfig).trunk
    if shape is None:
        return None
    return Tuning(shape.kept, bundle.weights(CHOOSER), bundle.weights(CHANGES))


def bundle_trunk_graph(bundle: Bundle) -> onnx.ModelProto:
    """In float32, the trunk that gives this bundle's `features`."""
    return trunk_graph(published_weights(), tuning_of(bundle))


def open_trunk(bundle: Bundle, threads: int) -> Trunk:
    """The trunk as the bundle's heads know it."""
    tuning = tuning_of(bundle)
    if tuning is None:
        return Trunk(threads)
    require_trunk()  # A missing trunk is no fault of the bundle.
    with bundle.trial():
        return Trunk(threads, tuning)


def open_look(bundle: Bundle, threads: int) -> Callable[[Image], Sight]:
    """A function from a 392x224 BGR picture to what the heads see in it."""
    trunk = open_trunk(bundle, threads)
    heads = OnnxNetwork(bundle, "image", threads)
    return lambda picture: sight_of([output[0] for output in heads(trunk(picture)[None])])
