"""Train, calibrate and describe a general tip bundle."""

import torch

from surg_assist.errors import InputError
from surg_assist.runtime import trunk
from surg_assist.runtime.trunk_graph import CHANNELS, GRID
from surg_assist.tips import config as compact
from surg_assist.tips.general.config import ARCHITECTURE, MEMORY, PREPROCESSING, GeneralConfig
from surg_assist.tips.general.networks import HEAD_OUTPUTS
from surg_assist_training.general.calibration import ERROR_POWER, FLOOR, calibrate
from surg_assist_training.general.heads import HeadTrainer
from surg_assist_training.general.motion import train_flow, train_joint
from surg_assist_training.general.recipe import GeneralRecipe
from surg_assist_training.general.scoring import sights
from surg_assist_training.general.sets import Sets
from surg_assist_training.loop import Run
from surg_assist_training.packing import Graph, Trained


def train(recipe: GeneralRecipe, run: Run) -> Trained:
    if run.init:
        raise InputError("a general recipe takes no --init; to fine-tune, use surg-assist adapt")
    sets = Sets(recipe, run, torch.get_num_threads())
    trainer = HeadTrainer(recipe, run, sets)
    heads = trainer.ensemble()
    flows = train_flow(recipe, run, sets)
    moving = sets.moving()
    joint = train_joint(recipe, run, flows, moving, list(sights(heads, moving, run.device)))
    validation = sets.validation_with_flow()
    calibration = calibrate(heads, {"flow": flows, "joint": joint}, validation, run.device)
    config = GeneralConfig(
        image=recipe.heads,
        flow=recipe.flow.network,
        tools=recipe.tools,
        fusion=calibration.fusion,
        thresholds=calibration.thresholds,
        floor=FLOOR,
        error_scale=calibration.error_scale,
        error_power=ERROR_POWER,
    )
    features = torch.zeros(1, *GRID[::-1], CHANNELS)
    flow = torch.zeros(1, 2, *compact.FLOW_SIZE[::-1])
    seen = torch.zeros(1, 2, *compact.MAP_SIZE[::-1])
    return Trained(
        kind="tips",
        architecture=ARCHITECTURE,
        config=config,
        preprocessing=PREPROCESSING,
        graphs={
            "image": Graph(heads, {"features": features}, list(HEAD_OUTPUTS)),
            "flow": Graph(flows, {"flow": flow}, ["saliency"]),
            "joint": Graph(joint, {"image": seen, "flow": flow}, ["saliency"]),
        },
        data={
            "trunk": {"name": trunk.NAME, "sha256": trunk.SHA256},
            "masked_frames": len(sets.masked),
            "boxed_frames": len(sets.boxed),
            "boxed_videos": sorted({image.video for image in sets.boxed}),
            "clips": sorted({source.name for labels in sets.labels for source in labels}),
        },
        validation={
            "frames": {name: len(views) for name, views in validation.items()},
            "f1": calibration.f1,
            "tips_with_class": calibration.tips_with_class,
        },
        extras={f"{MEMORY}.moment": trainer.feature_moment()},
    )
