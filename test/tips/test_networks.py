import torch

from surg_assist.tips.networks import saliencies


def test_the_gate_keeps_a_tip_beside_an_instrument_and_lowers_one_in_bare_tissue():
    logits, regions = torch.zeros(1, 1, 36, 64), torch.full((1, 2, 18, 32), -20.0)
    regions[:, 1] = 20  # The working end is no part of the gate.
    seeing = regions.clone()
    seeing[:, 0, :, :8] = 20
    members = [(logits, seeing), *[(logits, regions)] * 3]
    assert (saliencies(members, gated=False) == 0.5).all()
    row = saliencies(members, gated=True)[0, :, 18]
    torch.testing.assert_close(row[:, 15], torch.full((4,), 0.5 * 0.25**0.5))
    assert row[:, 18:].max() < 0.001
