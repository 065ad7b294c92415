"""Train, calibrate and describe a tip bundle."""

import torch

from surg_assist.tips.config import ARCHITECTURE, FLOW_SIZE, IMAGE_SIZE, PREPROCESSING, TipConfig
from surg_assist_training.loop import Run
from surg_assist_training.packing import Graph, Trained
from surg_assist_training.tips.calibration import calibrate
from surg_assist_training.tips.recipe import TipRecipe
from surg_assist_training.tips.trainer import Trainer


def train(recipe: TipRecipe, run: Run) -> Trained:
    trainer = Trainer(recipe, run)
    sets = trainer.sets
    validation = {
        "labelled": sets.labelled_validation,
        "boxes": sets.boxed_validation,
        "simulated": sets.simulated_validation,
    }
    images, flows = trainer.ensemble("image"), trainer.ensemble("flow")
    calibration = calibrate(images, flows, validation, run)
    config = TipConfig(
        image=recipe.image.network,
        flow=recipe.flow.network,
        fusion=calibration.fusion,
        thresholds=calibration.thresholds,
        error_scale=calibration.error_scale,
    )
    return Trained(
        "tips",
        ARCHITECTURE,
        config,
        PREPROCESSING,
        {
            "image": Graph(images, {"image": torch.zeros(1, 3, *IMAGE_SIZE[::-1])}, ["saliency"]),
            "flow": Graph(flows, {"flow": torch.zeros(1, 2, *FLOW_SIZE[::-1])}, ["saliency"]),
        },
        data={
            "boxed_frames": len(sets.train_boxes),
            "boxed_videos": sorted({image.video for image in sets.train_boxes}),
            "clips": [clip.name for clip in sets.clips],
        },
        validation={
            "frames": {name: len(examples) for name, examples in validation.items()},
            "f1": calibration.f1,
        },
    )
