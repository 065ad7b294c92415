"""A subscription to the camera that follows its publishers' reliability."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from surg_assist.nodes.frame_loss import TRANSPORT_REMEDY, FrameLoss
from surg_assist.nodes.graph import names_of


class CameraInput:
    """No fixed QoS works: best effort loses nearly all of a reliable camera's large frames, and
    a reliable subscription hears nothing from a best-effort camera.
    """

    def __init__(self, node: Node, compressed: bool, callback: Callable[[Any], None]) -> None:
        self._node, self._callback = node, callback
        # Remapping `image` moves neither of the topics that go with it.
        image = node.resolve_topic_name("image")
        self.topic: str = f"{image}/compressed" if compressed else image
        remapped = node.resolve_topic_name("camera_info") != node.resolve_topic_name(
            "camera_info", only_expand=True
        )
        self.info_topic = "camera_info" if remapped else f"{image.rpartition('/')[0]}/camera_info"
        self._type = CompressedImage if compressed else Image
        self._subscription: Any = None
        self._reliability = ReliabilityPolicy.UNKNOWN
        self._loss = FrameLoss()

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        started = time.monotonic()
        self._callback(message)
        self._loss.note(info.get("publication_sequence_number"), started)

    def _publishers(self) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(self.topic))

    def match(self) -> None:
        """Subscribe, or subscribe again, if the publishers call for it."""
        offered = {
            publisher.qos_profile.reliability
            for publisher in self._publishers()
            if publisher.topic_type == f"sensor_msgs/msg/{self._type.__name__}"
        }
        reliable = offered == {ReliabilityPolicy.RELIABLE}
        wanted = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        if offered and wanted != self._reliability:
            if self._subscription is not None:
                self._node.destroy_subscription(self._subscription)
            self._reliability = wanted
            self._subscription = self._node.create_subscription(
                self._type, self.topic, self._receive, QoSProfile(depth=1, reliability=wanted)
            )
            self._node.get_logger().info(f"reading {self.topic} ({wanted.name.lower()})")

    def why_silent(self) -> str:
        publishers = self._publishers()
        if not publishers:
            return f"nothing publishes on {self.topic}"
        names = ", ".join(sorted(f"{one.node_name} ({one.topic_type})" for one in publishers))
        if self._subscription is None:
            return f"{self.topic} needs {self._type.__name__} messages, but has {names}"
        lossy = self._reliability == ReliabilityPolicy.BEST_EFFORT
        remedy = f"; large best-effort frames get lost, so {TRANSPORT_REMEDY}" if lossy else ""
        return f"no frames on {self.topic} from {names}{remedy}"

    def facts(self) -> dict[str, str]:
        return {
            "topic": self.topic,
            "publishers": names_of(self._publishers()),
            "reliability": self._reliability.name.lower(),
            "frames_lost": f"{self._loss.share:.0%}",
        }

    def warning(self) -> str:
        if len(publishers := self._publishers()) > 1:
            return f"{self.topic} has several publishers ({names_of(publishers)}); stop all but one"
        return self._loss.warning(self.topic)
