"""From a few labelled frames to a new bundle."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from safetensors.numpy import load_file, save_file

from surg_assist.adaptation.learner import Learner
from surg_assist.adaptation.samples import LabelledFrame, Sample, plain_sample, varied_sample
from surg_assist.common import Array, Floats
from surg_assist.errors import InputError, blame
from surg_assist.evaluation.tips.scores import MATCH_RADIUS, match
from surg_assist.runtime.bundle import MANIFEST, WEIGHTS, Bundle, Manifest, checksum
from surg_assist.runtime.trunk import Trunk
from surg_assist.tips.general.config import GeneralConfig
from surg_assist.tips.general.detection import find_tools

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, how much of it is done, and how much there is."""

_HOLD_EVERY = 4
_VIEWS = 240
_STEPS = 200
_FINAL_STEPS = 100
_FACTORS = (1.0, 0.9, 1.1, 0.8, 1.2)
"""Of the old threshold, the nearest first. A few frames can't justify a larger change."""
_LEAST_F1 = 0.4
_MOST_TOOLS = 4


@dataclass(frozen=True)
class Outcome:
    """The scores on the frames that were held out, before the last steps learnt from them too."""

    held_out_frames: int
    f1_before: float
    f1_after: float
    threshold: float


def _f1(learner: Learner, held: Sequence[tuple[Sample, Floats]], threshold: float) -> float:
    matched = total = 0
    for sample, cell in held:
        sight = learner.sight(sample)
        tools = find_tools(sight.members.mean(axis=2), sight, threshold, _MOST_TOOLS)
        found = np.reshape([tool.peak.position for tool in tools], (-1, 2))
        matched += len(match(found * cell, sample.tips * cell, MATCH_RADIUS)[0])
        total += len(found) + len(sample.tips)
    return 2 * matched / max(total, 1)


def _samples(
    rng: Generator, frames: Sequence[LabelledFrame], progress: Progress
) -> list[list[Sample]]:
    """For each frame, its plain view and then its variations."""
    trunk = Trunk(len(os.sched_getaffinity(0)))
    variations = max(_VIEWS // len(frames) - 1, 0)
    samples = []
    for frame in frames:
        varied = [varied_sample(rng, trunk, frame) for _ in range(variations)]
        samples.append([plain_sample(trunk, frame), *varied])
        progress("reading the frames", len(samples), len(frames))
    return samples


def _held_out(frames: Sequence[LabelledFrame]) -> list[int]:
    """Every fourth frame of those with tips, and of those without."""
    order = sorted(range(len(frames)), key=lambda index: not len(frames[index].tips))
    return order[_HOLD_EVERY // 2 :: _HOLD_EVERY]


def _write(bundle: Bundle, changed: dict[str, Array], manifest: Manifest, out: Path) -> None:
    """Made beside `out`, and moved there with the manifest last."""
    with blame(f"can't write {out}"):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out) as scratch:
            folder = Path(scratch)
            graphs = [f"{network}.onnx" for network in manifest.networks]
            for name in graphs:
                shutil.copyfile(bundle.path / name, folder / name)
            save_file(load_file(bundle.path / WEIGHTS) | changed, folder / WEIGHTS)
            checksums = {name: checksum(folder / name) for name in [*graphs, WEIGHTS]}
            text = manifest.model_copy(update={"checksums": checksums}).model_dump_json(indent=1)
            (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")
            for name in [*checksums, MANIFEST]:
                (folder / name).replace(out / name)


def _adapted_manifest(bundle: Bundle, frames: int, factor: float, outcome: Outcome) -> Manifest:
    config = bundle.config(GeneralConfig)
    thresholds = {
        name: min(round(factor * old, 4), 0.95) for name, old in config.thresholds.items()
    }
    return bundle.manifest.model_copy(
        update={
            "config": bundle.manifest.config | {"thresholds": thresholds},
            "data": bundle.manifest.data | {"adapted_from": bundle.label, "adapted_frames": frames},
            "validation": {"adaptation": vars(outcome)},
        }
    )


def adapt(
    bundle: Bundle, frames: Sequence[LabelledFrame], out: Path, progress: Progress
) -> Outcome:
    """Write the adapted bundle, unless the labels can't be learnt."""
    rng = np.random.default_rng(0)
    learner = Learner(bundle)
    samples = _samples(rng, frames, progress)
    held_rows = _held_out(frames)
    held = [(samples[row][0], frames[row].cell) for row in held_rows]
    config = bundle.config(GeneralConfig)
    threshold = config.thresholds["img"]
    before = _f1(learner, held, threshold)

    def learn(rows: Sequence[int], steps: int, rate: float, stage: str) -> None:
        views = [sample for row in rows for sample in samples[row]]
        for step in range(steps):
            learner.step(rng, views, rate * min((step + 1) / 10, 1 - step / steps))
            progress(stage, step + 1, steps)

    learn([row for row in range(len(frames)) if row not in held_rows], _STEPS, 1.0, "training")
    scores = {factor: _f1(learner, held, factor * threshold) for factor in _FACTORS}
    factor = max(scores, key=scores.__getitem__)
    if scores[factor] < _LEAST_F1:
        raise InputError(
            f"these labels could not be learnt: F1 is {scores[factor]:.2f} on the {len(held)} "
            "frames held out. Check that each lies on a tool's tip and that every tip has one, "
            "or label more frames"
        )
    learn(range(len(frames)), _FINAL_STEPS, 0.5, "training on every frame")
    outcome = Outcome(
        held_out_frames=len(held),
        f1_before=round(before, 4),
        f1_after=round(scores[factor], 4),
        threshold=round(factor * config.thresholds[config.fusion], 4),
    )
    _write(bundle, learner.weights(), _adapted_manifest(bundle, len(frames), factor, outcome), out)
    return outcome
