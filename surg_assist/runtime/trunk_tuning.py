"""A bundle can ask for its own trunk: one tuned to tools, which leaves the background out."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import Field

from surg_assist.common import Array, Validated

CHOOSER = "chooser"
"""The prefix, in a bundle's weights, of the small network that scores each patch."""
CHANGES = "changes"
"""Likewise of the changes to the published matrices."""
CHOOSER_WIDTH = 32
WHOLE_LAYERS = 3
TUNED_MATRICES = ("qkv", "attended", "widen", "narrow")


class TuningShape(Validated):
    """After `WHOLE_LAYERS`, only the `kept` patches that are likeliest to show a tool go on."""

    kept: int = Field(ge=1, le=448)


@dataclass(frozen=True)
class Tuning:
    """How many patches are kept, the network that chooses them, and the changes to the trunk."""

    kept: int
    chooser: Mapping[str, Array]
    changes: Mapping[str, Array]
    """`LAYER.MATRIX.up` times `LAYER.MATRIX.down` is added to that matrix (Hu et al., 2021)."""

    def changed(self, layer: int, weights: Mapping[str, Array]) -> dict[str, Array]:
        """One layer's tensors."""
        tuned = dict(weights)
        for name in TUNED_MATRICES:
            key = f"{layer}.{name}"
            if f"{key}.up" in self.changes:
                change = self.changes[f"{key}.up"] @ self.changes[f"{key}.down"]
                tuned[f"{name}.weight"] = weights[f"{name}.weight"] + change
        return tuned
