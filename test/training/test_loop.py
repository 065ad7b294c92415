import math

import pytest
import torch

from surg_assist_training.loop import Run, fit
from surg_assist_training.optimiser import Schedule


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sim", [1, 2, 0, 0, 0]),
        ("mAP", [math.nan, 2, 0, math.nan, 2]),
        ("wMAE_180", [3, 2, 4, 4, 4]),
        ("calibration_error", [3, 2, 4, 4, 4]),
    ],
)
def test_a_stalled_score_lowers_the_rate_then_stops_at_the_best_weights(tmp_path, name, values):
    rule = {"decay": 0.1, "decay_after": 2, "stop_after": 3}
    plain = {"batch_size": 1, "weight_decay": 0, "validate_every": 1, "constant": True}
    schedule = Schedule(steps=99, learning_rate=0.01, early_stopping=rule, **plain)
    network = torch.nn.Linear(1, 1, bias=False)
    scores = iter(values)
    seen = []
    torch.nn.init.zeros_(network.weight)

    def validate():
        seen.append(network.weight.item())
        return {name: next(scores)}

    for _ in range(2):  # The second time it only loads the result.
        run = Run(tmp_path, tmp_path, "cpu")
        best = fit(network, lambda _: -network.weight.sum(), validate, schedule, run, "n", 0)
        assert best == {name: 2}
        assert network.weight.item() == pytest.approx(0.02)
    assert seen == pytest.approx([0.01, 0.02, 0.03, 0.04, 0.041])


def test_with_nothing_held_out_early_stopping_keeps_the_last_weights(tmp_path):
    rule = {"decay": 0.1, "decay_after": 1, "stop_after": 1}
    plain = {"batch_size": 1, "weight_decay": 0, "validate_every": 1, "constant": True}
    schedule = Schedule(steps=3, learning_rate=0.01, early_stopping=rule, **plain)
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(network.weight)
    run = Run(tmp_path, tmp_path, "cpu")
    assert fit(network, lambda _: -network.weight.sum(), dict, schedule, run, "n", 0) == {}
    assert network.weight.item() == pytest.approx(0.03)
