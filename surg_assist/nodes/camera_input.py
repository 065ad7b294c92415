"""The camera's topics, and how many of its frames are lost."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from surg_assist.nodes.frame_loss import TRANSPORT_REMEDY, FrameLoss
from surg_assist.nodes.topic_input import TopicInput


def image_topic(node: Node, compressed: bool) -> str:
    """Remapping `image` doesn't move `image/compressed`, so that is added afterwards."""
    image: str = node.resolve_topic_name("image")
    return f"{image}/compressed" if compressed else image


def info_topic(node: Node) -> str:
    """`camera_info` where it has been remapped, and otherwise the one beside the images."""
    resolved = node.resolve_topic_name("camera_info")
    if resolved != node.resolve_topic_name("camera_info", only_expand=True):
        return "camera_info"
    folder = node.resolve_topic_name("image").rpartition("/")[0]
    return f"{folder}/camera_info"


class CameraInput(TopicInput):
    """The newest of a camera's frames, raw or compressed."""

    noun = "frames"

    def __init__(self, node: Node, compressed: bool, callback: Callable[[Any], None]) -> None:
        message_type = CompressedImage if compressed else Image
        super().__init__(node, message_type, image_topic(node, compressed), callback)
        self.info_topic = info_topic(node)
        self._loss = FrameLoss()

    def _receive(self, message: Any, info: Mapping[str, Any]) -> None:
        started = time.monotonic()
        super()._receive(message, info)
        self._loss.note(info.get("publication_sequence_number"), started)

    def why_silent(self) -> str:
        cause = super().why_silent()
        if self.has_publisher and self._reliability == ReliabilityPolicy.BEST_EFFORT:
            return f"{cause}; large best-effort frames get lost, so {TRANSPORT_REMEDY}"
        return cause

    def facts(self) -> dict[str, str]:
        return super().facts() | {"frames_lost": f"{self._loss.share:.0%}"}

    def warning(self) -> str:
        return super().warning() or self._loss.warning(self.topic)
