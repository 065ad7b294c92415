"""An ensemble of hazard models, each of which also gives the phase."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.anticipation.config import WorkflowConfig
from surg_assist.anticipation.hazard_network import RARE, History, log_chances_of


class MemberLinear(nn.Module):
    """A linear layer for each member, all in one product: members x rows x features."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        # One axis only, so that a bundle keeps it in full precision.
        self.bias = nn.Parameter(torch.empty(members * outputs).uniform_(-bound, bound))
        self._bias_shape = (members, 1, outputs)

    def forward(self, features: Tensor) -> Tensor:
        return torch.bmm(features, self.weight) + self.bias.view(self._bias_shape)


class WorkflowNetwork(nn.Module):
    """The members share one `History`. Each gives its share of the samples, under its own masks."""

    centre: Tensor

    def __init__(self, config: WorkflowConfig) -> None:
        super().__init__()
        self._members = config.members
        self._samples_each = config.samples // config.members
        self._logits_each = len(config.bin_edges) + 1
        self.history = History(config)
        self.register_buffer("centre", torch.zeros(self.history.feature_count))
        widths = [self.history.feature_count] + [config.hidden] * (config.layers - 1)
        self.layers = nn.ModuleList(
            MemberLinear(config.members, width, config.hidden) for width in widths
        )
        logits = len(config.instruments) * self._logits_each
        self.head = MemberLinear(config.members, config.hidden, logits)
        nn.init.constant_(self.head.bias, RARE)
        self.phase_head = None
        if config.phases:
            self.phase_head = MemberLinear(config.members, config.hidden, len(config.phases))

    def hidden(self, features: Tensor, masks: Tensor) -> Tensor:
        """Members x rows x features, under masks of layers x members x (rows or 1) x hidden."""
        features = features - self.centre
        for index, layer in enumerate(self.layers):
            features = functional.silu(layer(features)) * masks[index]
        return features

    def hazard_logits(self, hidden: Tensor) -> Tensor:
        """Members x rows x instruments x (present, and then each bin)."""
        logits: Tensor = self.head(hidden).unflatten(2, (-1, self._logits_each))
        return logits

    def forward(
        self, presence: Tensor, elapsed: Tensor, state: Tensor, masks: Tensor
    ) -> tuple[Tensor, ...]:
        """One second, under `masks` of layers x samples x hidden.

        Returns samples x instruments x outcomes, the next state and, if there are any phases,
        samples x phases.
        """
        state = self.history(presence, elapsed, state)
        features = self.history.features(presence, state)
        hidden = self.hidden(
            features.expand(self._members, self._samples_each, -1),
            torch.unflatten(masks, 1, (self._members, self._samples_each)),
        )
        chances = log_chances_of(self.hazard_logits(hidden).flatten(0, 1)).exp()
        if self.phase_head is None:
            return chances, state
        return chances, state, self.phase_head(hidden).flatten(0, 1).softmax(dim=1)
