"""Refine a general tip bundle, calibrate it again, and describe it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from surg_assist.errors import InputError
from surg_assist.evaluation.tools import tool_indices, tool_report
from surg_assist.frames.frame import resize
from surg_assist.frames.stills.source import read_image
from surg_assist.runtime.bundle import Bundle, open_bundle
from surg_assist.runtime.torch_backend import load_weights
from surg_assist.runtime.trunk import Trunk
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.runtime.trunk_tuning import CHANGES, CHOOSER, Tuning
from surg_assist.scene.border import lit_window
from surg_assist.tips.config import Role
from surg_assist.tips.general.config import ARCHITECTURE, MEMORY, GeneralConfig
from surg_assist.tips.general.detection import sight_of
from surg_assist.tips.general.networks import Heads, LearntFusion
from surg_assist.tips.general.presence import presence_in
from surg_assist.tips.networks import build_ensemble
from surg_assist_training.general.calibration import calibrate
from surg_assist_training.general.corpus import Corpus
from surg_assist_training.general.describing import data_of, graphs_of, preprocessing_of
from surg_assist_training.general.views import served_view
from surg_assist_training.loop import Run
from surg_assist_training.packing import Trained
from surg_assist_training.refined.carrying import carry_through_clips
from surg_assist_training.refined.doubting import add_doubt
from surg_assist_training.refined.learning import learn
from surg_assist_training.refined.lessons import Curriculum, studio_of
from surg_assist_training.refined.real import read_specimens, teach
from surg_assist_training.refined.recipe import RefinedRecipe
from surg_assist_training.refined.stock import make_up
from surg_assist_training.refined.student import Student
from surg_assist_training.refined.teaching import Annotator


def _first_bundle(recipe: RefinedRecipe, run: Run) -> Bundle:
    if run.init is None:
        raise InputError("this recipe refines a general bundle: give one with --init")
    bundle = open_bundle(str(run.init), "tips", ARCHITECTURE)
    config = bundle.config(GeneralConfig)
    if config.own_names:
        raise InputError(f"--init {run.init} has its own names already")
    if config.tools != recipe.tools:
        raise InputError(f"--init {run.init} names other tools than the recipe")
    return bundle


def _curriculum(recipe: RefinedRecipe, run: Run, corpus: Corpus, first: Bundle) -> Curriculum:
    annotator = Annotator(first, recipe.teacher, run)
    real = {
        kind: teach(recipe, specimens, annotator, run.work / "notes" / kind)
        for kind, specimens in read_specimens(recipe, corpus, run.data).items()
    }
    studio = studio_of(recipe, [one for kind in real.values() for one in kind], corpus.patches)
    if "carried" in recipe.real:
        real["carried"] = carry_through_clips(corpus, real["tipped"])
    made_up = {str(kind): make_up(recipe, studio, kind) for kind in recipe.made_up}
    return Curriculum(recipe, real, corpus.patches, made_up)


def _motion_networks(first: Bundle) -> dict[Role, nn.Module]:
    shape = first.config(GeneralConfig).flow
    networks: dict[Role, nn.Module] = {
        "flow": build_ensemble("flow", shape, shape),
        "joint": LearntFusion(shape.member),
    }
    for role, network in networks.items():
        load_weights(network, first, role)
    return networks


@torch.no_grad()
def _as_recogniser(
    corpus: Corpus, trunk: Trunk, heads: Heads, config: GeneralConfig
) -> dict[str, Any]:
    """Its precision and its error rates on the validation boxes."""
    tools = config.recognised
    presence = np.zeros((len(corpus.validation_boxes), len(tools)))
    scores = []
    for row, boxed in zip(presence, corpus.validation_boxes, strict=True):
        row[tool_indices(boxed, tools)] = 1
        image = read_image(boxed.path)
        features = trunk(resize(lit_window(image).of(image), *INPUT_SIZE))
        sight = sight_of([output[0].numpy() for output in heads(torch.from_numpy(features[None]))])
        scores.append(presence_in(sight, config.thresholds["img"]))
    return tool_report(tools, presence, np.array(scores))


def _tensors_of(tuning: Tuning) -> dict[str, Tensor]:
    return {
        f"{prefix}.{name}": torch.from_numpy(one)
        for prefix, tensors in ((CHOOSER, tuning.chooser), (CHANGES, tuning.changes))
        for name, one in tensors.items()
    }


def train(recipe: RefinedRecipe, run: Run) -> Trained:
    first = _first_bundle(recipe, run)
    corpus = Corpus(recipe, run)
    student = Student(recipe, first, run.device)
    shown = corpus.validation_pictures
    views = {name: [served_view(picture) for picture in shown[name]] for name in shown}
    learn(recipe, run, student, lambda: _curriculum(recipe, run, corpus, first), views)
    tuning = student.tuning()
    trunk = Trunk(torch.get_num_threads(), tuning)
    validation = corpus.views_with_flow(trunk)
    heads = student.heads.cpu()
    motion = _motion_networks(first)
    known = first.config(GeneralConfig)
    doubt = add_doubt(heads, validation["boxes"], known.thresholds["img"])
    calibration = calibrate(heads, motion, validation, "cpu")
    config = known.model_copy(
        update={
            "image": known.image.model_copy(update={"parts": recipe.parts}),
            "trunk": recipe.trunk,
            "fusion": calibration.fusion,
            "thresholds": calibration.thresholds,
            "error_scale": calibration.error_scale,
        }
    )
    return Trained(
        kind="tips",
        architecture=ARCHITECTURE,
        config=config,
        preprocessing=preprocessing_of(thinned=True),
        graphs=graphs_of(heads, motion["flow"], motion["joint"]),
        data=data_of(corpus) | {"teacher": recipe.teacher and recipe.teacher.name},
        validation={
            "frames": {name: len(views) for name, views in validation.items()},
            "f1": calibration.f1,
            "tips_with_class": calibration.tips_with_class,
            "doubt": round(doubt, 2),
            **_as_recogniser(corpus, trunk, heads, config),
        },
        extras={f"{MEMORY}.moment": student.moment, **_tensors_of(tuning)},
    )
