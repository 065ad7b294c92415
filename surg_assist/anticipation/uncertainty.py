"""Monte Carlo dropout, and equations 2 to 5 of Rivoir et al. Samples lie along the first axis."""

import numpy as np
from numpy.random import Generator

from surg_assist.anticipation.config import HazardShape
from surg_assist.common import Floats


def dropout_masks(rng: Generator, shape: HazardShape, samples: int) -> Floats:
    """Layers x samples x hidden units, scaled so that their expectation is one."""
    kept = rng.random((shape.layers, samples, shape.hidden), np.float32) >= shape.dropout
    return (kept / (1 - shape.dropout)).astype(np.float32)


def time_moments(means: Floats, variances: Floats) -> tuple[Floats, Floats, Floats]:
    """The expectation (equation 2), and the epistemic and aleatoric variance (equation 4)."""
    return means.mean(axis=0), means.var(axis=0), variances.mean(axis=0)


def class_moments(probabilities: Floats) -> tuple[Floats, Floats, Floats]:
    """The posterior (equation 3), and the epistemic and aleatoric variance (equation 5).

    Classes lie along the last axis, and the variances are averaged over them, as in the paper.
    """
    epistemic = probabilities.var(axis=0).mean(axis=-1)
    aleatoric = (probabilities * (1 - probabilities)).mean(axis=0).mean(axis=-1)
    return probabilities.mean(axis=0), epistemic, aleatoric


def class_columns(probabilities: Floats) -> dict[str, Floats]:
    """`class_moments` as fields of `Anticipation`."""
    classes, epistemic, aleatoric = class_moments(probabilities)
    return {
        "p_present": classes[..., 0],
        "p_anticipating": classes[..., 1],
        "p_background": classes[..., 2],
        "class_epistemic_variance": epistemic,
        "class_aleatoric_variance": aleatoric,
    }
