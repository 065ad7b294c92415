import pytest
import torch

from surg_assist_training.loop import Run, fit
from surg_assist_training.optimiser import Schedule


def test_a_stalled_score_lowers_the_rate_then_stops_at_the_best_weights(tmp_path):
    rule = {"decay": 0.1, "decay_after": 2, "stop_after": 3}
    plain = {"batch_size": 1, "weight_decay": 0, "validate_every": 1, "constant": True}
    schedule = Schedule(steps=99, learning_rate=0.01, early_stopping=rule, **plain)
    network, scores, seen = torch.nn.Linear(1, 1, bias=False), iter([1, 2, 0, 0, 0]), []
    torch.nn.init.zeros_(network.weight)

    def validate():
        seen.append(network.weight.item())
        return {"score": next(scores)}

    for _ in range(2):  # The second time it only loads the result.
        run = Run(tmp_path, tmp_path, "cpu")
        assert fit(network, lambda _: -network.weight.sum(), validate, schedule, run, "n", 0) == {
            "score": 2
        }
        assert network.weight.item() == pytest.approx(0.02)
    assert seen == pytest.approx([0.01, 0.02, 0.03, 0.04, 0.041])
