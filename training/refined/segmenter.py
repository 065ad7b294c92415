"""SAM 2 (Ravi et al., 2024), which outlines what a box or some points show. For training only."""

import importlib.util
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional

from surg_assist.common import Array, Floats, Image
from surg_assist.errors import InputError, blame
from surg_assist.runtime.trunk import trunk_input
from surg_assist_training.loop import Run
from surg_assist_training.refined.recipe import Teacher

_STRIDES = (4, 8, 16)
"""Of its encoder's maps."""


class Segmenter:
    """Gives three candidate masks for each prompt, with its own trust in each."""

    def __init__(self, teacher: Teacher, run: Run) -> None:
        if not importlib.util.find_spec("transformers"):
            raise InputError("the recipe's teacher needs transformers: pip install '.[teach]'")
        from transformers import Sam2Config, Sam2Model

        with blame(
            f"can't get the teacher {teacher.name}; 'teacher: null' does without", Exception
        ):
            config: Any = Sam2Config.from_pretrained(teacher.name)
            config.prompt_encoder_config.image_size = teacher.side
            config.vision_config.backbone_feature_sizes = [
                [teacher.side // stride] * 2 for stride in _STRIDES
            ]
            self._model = Sam2Model.from_pretrained(teacher.name, config=config)
        self._model.to(run.device).eval()
        self._side = teacher.side
        self._run = run

    @torch.no_grad()
    def show(self, image: Image) -> None:
        """The prompts that follow are in pixels of this picture."""
        self._shape = image.shape[:2]
        self._scale = self._side / np.array(image.shape[1::-1])
        square = cv2.resize(image, (self._side, self._side))
        pixels = trunk_input(square)  # Both standardise alike.
        with self._run.autocast():
            self._embeddings = self._model.get_image_embeddings(self._run.tensor(pixels[None]))

    @torch.no_grad()
    def _masks(self, **prompts: Array) -> tuple[Array, Floats]:
        tensors = {
            name: torch.from_numpy(one).to(self._run.device) for name, one in prompts.items()
        }
        with self._run.autocast():
            found = self._model(image_embeddings=self._embeddings, **tensors)
        logits = functional.interpolate(found.pred_masks[0].float(), self._shape, mode="bilinear")
        return (logits[0] > 0).cpu().numpy(), found.iou_scores[0, 0].float().cpu().numpy()

    def in_box(self, box: Floats) -> tuple[Array, Floats]:
        return self._masks(input_boxes=(box * np.tile(self._scale, 2)).astype("f4")[None, None])

    def at_points(self, points: Floats) -> tuple[Array, Floats]:
        return self._masks(
            input_points=(points * self._scale).astype("f4")[None, None],
            input_labels=np.ones((1, 1, len(points)), np.int64),
        )
