"""Train, calibrate and describe a tip bundle."""

import torch

from surg_assist.tips.config import (
    ARCHITECTURE,
    FLOW_SIZE,
    IMAGE_SIZE,
    INPUTS,
    PREPROCESSING,
    Role,
    TipConfig,
)
from surg_assist.tips.networks import Ensemble
from surg_assist_training.loop import Run
from surg_assist_training.packing import Graph, Trained
from surg_assist_training.tips.calibration import ERROR_POWER, FLOOR, calibrate
from surg_assist_training.tips.recipe import TipRecipe
from surg_assist_training.tips.trainer import Trainer


def train(recipe: TipRecipe, run: Run) -> Trained:
    trainer = Trainer(recipe, run)
    sets = trainer.sets
    networks: dict[Role, Ensemble] = {"image": trainer.ensemble("image")}
    networks["flow"] = trainer.ensemble("flow")
    if recipe.joint:
        networks["joint"] = trainer.joint(recipe.joint, networks["image"], networks["flow"])
    calibration = calibrate(networks, sets.validation, sets.validation_bare, run)
    blank = {
        "image": torch.zeros(1, 3, *IMAGE_SIZE[::-1]),
        "flow": torch.zeros(1, 2, *FLOW_SIZE[::-1]),
    }
    config = TipConfig(
        image=recipe.image.network,
        flow=recipe.flow.network,
        fusion=calibration.fusion,
        thresholds=calibration.thresholds,
        floor=FLOOR,
        error_scale=calibration.error_scale,
        error_power=ERROR_POWER,
    )
    return Trained(
        "tips",
        ARCHITECTURE,
        config,
        PREPROCESSING,
        {
            role: Graph(network, {name: blank[name] for name in INPUTS[role]}, ["saliency"])
            for role, network in networks.items()
        },
        data={
            "boxed_frames": len(sets.train_boxes),
            "boxed_videos": sorted({image.video for image in sets.train_boxes}),
            "labelled_frames": len(sets.labelled),
            "clips": [clip.name for clip in sets.clips],
        },
        validation={
            "frames": {name: len(examples) for name, examples in sets.validation.items()},
            "f1": calibration.f1,
            "bare_tissue_with_tip": calibration.bare_with_tip,
        },
    )
