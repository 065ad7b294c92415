"""The network that is trained: low-rank changes to the trunk, its chooser, and the heads."""

from collections.abc import Mapping

import torch
from numpy.random import Generator
from torch import Tensor, nn

from surg_assist.common import Array
from surg_assist.errors import InputError
from surg_assist.runtime.bundle import Bundle
from surg_assist.runtime.torch_trunk import Chooser, TorchTrunk
from surg_assist.runtime.trunk import published_weights
from surg_assist.runtime.trunk_graph import CHANNELS, PATCHES
from surg_assist.runtime.trunk_tuning import CHANGES, CHOOSER, TUNED_MATRICES, Tuning
from surg_assist.tips.general.config import GeneralConfig
from surg_assist.tips.general.cuda_engine import Standardiser
from surg_assist.tips.general.networks import Heads
from surg_assist_training.general.heads import without_channels
from surg_assist_training.refined.lessons import Lesson
from surg_assist_training.refined.recipe import RefinedRecipe

_MEMBERS_A_STEP = 3
_KEPT_FACTORS = (0.75, 0.9, 1, 1, 1.25)
"""Training varies how many patches are kept, so that the heads don't lean on which ones are."""
_MOMENT_RATE = 0.02
_MOMENT_STRIDE = 11


class _Change(nn.Module):
    """To one matrix. Each row changes in proportion to its own size."""

    scales: Tensor

    def __init__(self, linear: nn.Linear, rank: int, rate: float) -> None:
        super().__init__()
        outputs, inputs = linear.weight.shape
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.register_buffer("scales", rate * linear.weight.norm(dim=1, keepdim=True))
        linear.register_forward_hook(self._added)

    def factors(self) -> tuple[Tensor, Tensor]:
        return self.scales * self.up, self.down

    @torch.no_grad()
    def resume(self, up: Array, down: Array) -> None:
        """From the `factors` of an earlier round."""
        self.up.copy_(torch.from_numpy(up) / self.scales.cpu())
        self.down.copy_(torch.from_numpy(down))

    def _added(self, linear: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        up, down = self.factors()
        return output + inputs[0] @ down.T @ up.T


def _take_up(module: nn.Module, weights: Mapping[str, Array]) -> None:
    """Those that the bundle has."""
    tensors = {name: torch.from_numpy(one) for name, one in weights.items()}
    module.load_state_dict(tensors, strict=False)


def _as_stored(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    return {name: one.detach().half().float().cpu().numpy() for name, one in tensors.items()}


class Student(nn.Module):
    """It starts from a bundle. Its `state_dict` leaves out the published trunk."""

    moment: Tensor

    def __init__(self, recipe: RefinedRecipe, first: Bundle, device: str) -> None:
        super().__init__()
        torch.manual_seed(recipe.seed)
        self._kept = recipe.trunk.kept
        trunk = TorchTrunk(published_weights()).requires_grad_(False).to(device)
        self._frozen = (trunk,)  # In a tuple, it is no submodule.
        self._changes = {
            f"{index}.{name}": _Change(getattr(layer, name), recipe.rank, recipe.trunk_rate)
            for index, layer in enumerate(trunk.layers)
            if index >= recipe.fixed_layers
            for name in TUNED_MATRICES
        }
        self.changes = nn.ModuleList(self._changes.values())
        self.chooser = trunk.chooser = Chooser()
        self.chooser.register_forward_hook(self._note_scores)
        shape = first.config(GeneralConfig).image.model_copy(update={"parts": recipe.parts})
        self.heads = Heads(shape, len(recipe.tools) + 1)
        _take_up(self.heads, first.weights("image"))
        _take_up(self.chooser, first.weights(CHOOSER))
        self._resume_changes(first)
        self.register_buffer("moment", torch.zeros(CHANNELS, CHANNELS))
        self._standardise = Standardiser(device)
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _resume_changes(self, first: Bundle) -> None:
        earlier = first.weights(CHANGES)
        if not earlier:
            return
        wanted = {name: one.shape for name, one in self.tuning().changes.items()}
        if wanted != {name: one.shape for name, one in earlier.items()}:
            raise InputError(
                f"--init {first.path} has another rank or fixed_layers than the recipe"
            )
        for key, change in self._changes.items():
            change.resume(earlier[f"{key}.up"], earlier[f"{key}.down"])

    def _note_scores(self, chooser: nn.Module, inputs: object, scores: Tensor) -> None:
        self._scores = scores

    def features(self, images: Tensor, kept: int | None = None) -> Tensor:
        """Of batch x 224 x 392 x 3 BGR pictures. `kept` overrides the recipe's."""
        (trunk,) = self._frozen
        trunk.kept = kept or self._kept
        images = images.to(self.moment.device)
        features: Tensor = trunk(self._standardise(images.permute(0, 3, 1, 2).float()))
        return features

    @torch.no_grad()
    def _remember(self, features: Tensor) -> None:
        """The running second moment of the features, which `adapt` needs."""
        patches = features.flatten(0, 2)[::_MOMENT_STRIDE].float()
        with torch.autocast(features.device.type, enabled=False):
            self.moment.lerp_(patches.T @ patches / len(patches), _MOMENT_RATE)

    def loss(self, rng: Generator, lesson: Lesson) -> Tensor:
        """A few members learn from each batch."""
        assert self.heads.parts is not None
        lesson.to(self.moment.device)
        kept = min(round(self._kept * rng.choice(_KEPT_FACTORS)), PATCHES)
        features = self.features(lesson.images, kept)
        if kept == self._kept:
            self._remember(features)
        projected = without_channels(rng, self.heads.project(features), 1)
        chosen = rng.permutation(len(self.heads.members))[:_MEMBERS_A_STEP].tolist()
        tips = lesson.tips.loss([self.heads.members[index](projected) for index in chosen])
        parts = lesson.parts.loss(self.heads.parts(projected))
        return tips + parts + lesson.choices.loss(self._scores)

    def tuning(self) -> Tuning:
        """Rounded as a bundle stores it."""
        changes = {}
        for key, change in self._changes.items():
            changes[f"{key}.up"], changes[f"{key}.down"] = change.factors()
        return Tuning(self._kept, _as_stored(self.chooser.state_dict()), _as_stored(changes))
