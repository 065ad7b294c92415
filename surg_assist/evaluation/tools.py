"""Score the recogniser on frames whose tools are labelled."""

from typing import Any

import numpy as np
from tqdm import tqdm

from surg_assist.anticipation.recogniser import Recogniser
from surg_assist.errors import InputError
from surg_assist.evaluation.labels import BoxedImage
from surg_assist.evaluation.tool_scores import precision_per_tool
from surg_assist.frames.stills import read_image
from surg_assist.frames.tables import name_key


def tool_indices(image: BoxedImage, tools: list[str]) -> list[int]:
    """Where each box's tool stands in `tools`."""
    keys = [name_key(tool) for tool in tools]
    if unknown := [tool for tool in image.tools if name_key(tool) not in keys]:
        raise InputError(f"{image.path}: tool '{unknown[0]}' is not one of {', '.join(tools)}")
    return [keys.index(name_key(tool)) for tool in image.tools]


def evaluate_tools(images: list[BoxedImage], recogniser: Recogniser) -> dict[str, Any]:
    tools = recogniser.tools
    presence = np.zeros((len(images), len(tools)))
    for row, image in zip(presence, images, strict=True):
        row[tool_indices(image, tools)] = 1
    scores = np.array([recogniser(read_image(image.path)) for image in tqdm(images, unit="frame")])
    precisions = precision_per_tool(tools, presence, scores)
    return {
        "model": recogniser.model,
        "tools": {
            tool: {"frames": int(count), "average_precision": precisions.get(tool)}
            for tool, count in zip(tools, presence.sum(axis=0), strict=True)
        },
        "mean": {
            "frames": len(images),
            "average_precision": np.mean([*precisions.values()]).item(),
        },
    }
