"""Two processes train the weights that one does on both their batches.

torchrun starts this file as a script.
"""

import itertools
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from surg_assist_training.distributed import process_group, rank
from surg_assist_training.loop import Run, fit
from surg_assist_training.optimiser import Schedule

SEED = 7
SCHEDULE = Schedule(
    steps=6, batch_size=4, learning_rate=0.01, muon_rate=0.01, weight_decay=0.1, validate_every=3
)


def new_network(seed):
    torch.manual_seed(seed)
    layers = {"body": nn.Conv2d(2, 16, 3), "head": nn.Conv2d(16, 1, 1), "unused": nn.Linear(1, 1)}
    return nn.ModuleDict(layers)


def batch_loss(network, rng, weight=1.0):
    """In two chunks, the first with its own backward pass, as the paper's model is trained."""
    first, second = torch.from_numpy(rng.standard_normal((2, 4, 2, 5, 5), np.float32))

    def error(chunk):
        return weight * ((network.head(network.body(chunk).tanh()) - chunk.std()) ** 2).mean()

    error(first).backward()
    return error(second)


def train(network, loss, work):
    fit(network, loss, lambda: {"score": 1.0}, SCHEDULE, Run(work, work, "cpu"), "small", SEED)
    return network.state_dict()


def test_two_processes_match_one_that_sees_both_their_batches(tmp_path):
    from support.recipes import in_two_processes

    in_two_processes(__file__, tmp_path)
    network = new_network(0)
    steps = itertools.count(1)

    def both_batches(_):
        step = next(steps)
        generators = [np.random.default_rng([SEED, step, process]) for process in (0, 1)]
        return sum(batch_loss(network, rng, weight=0.5) for rng in generators)

    expected = train(network, both_batches, tmp_path / "alone")
    assert not torch.allclose(expected["body.weight"], new_network(0).body.weight, atol=1e-3)
    for process in (0, 1):
        found = torch.load(tmp_path / f"{process}.pt", weights_only=True)
        torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with process_group("cpu"):
        own = new_network(rank())  # The second process must take the leader's start.
        torch.save(train(own, partial(batch_loss, own), folder), folder / f"{rank()}.pt")
