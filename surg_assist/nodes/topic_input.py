"""A subscription that follows its publishers' reliability, and says why it hears nothing."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import HistoryPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from surg_assist.nodes.graph import names_of


class TopicInput:
    """A node's input, of which only the newest message is kept.

    No fixed QoS works: best effort loses nearly all of a reliable camera's large frames, and a
    reliable subscription hears nothing from a best-effort camera.
    """

    queued = False
    """Whether every message is kept until the node has taken it."""
    noun = "messages"

    def __init__(
        self, node: Node, message_type: type, topic: str, callback: Callable[[Any], None]
    ) -> None:
        self._node = node
        self._type = message_type
        self._type_name = f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"
        self._callback = callback
        self._subscription: Any = None
        self._reliability = ReliabilityPolicy.UNKNOWN
        self._depth = 1
        self.topic = topic
        self.has_publisher = False
        """Whether a publisher of the right type was there at the last `match`."""
        self.message_info: Mapping[str, Any] = {}
        """What DDS says of the latest message."""

    def _receive(self, message: Any, info: Mapping[str, Any]) -> None:
        self.message_info = info
        self._callback(message)

    def _receive_without_info(self, message: Any) -> None:
        self._receive(message, {})

    def _publishers(self) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(self.topic))

    def release(self) -> None:
        """Stop listening, until the next `match`."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = None
        self._reliability = ReliabilityPolicy.UNKNOWN

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        self.release()
        self._reliability = reliability
        history = HistoryPolicy.KEEP_ALL if self.queued else HistoryPolicy.KEEP_LAST
        qos = QoSProfile(history=history, depth=self._depth, reliability=reliability)
        # Humble's rclpy has no CallbackType, and calls back with the message alone.
        gives_info = hasattr(Subscription, "CallbackType")
        callback = self._receive if gives_info else self._receive_without_info
        self._subscription = self._node.create_subscription(self._type, self.topic, callback, qos)
        self._node.get_logger().info(f"reading {self.topic} ({reliability.name.lower()})")

    def match(self) -> None:
        """Subscribe, or subscribe again, if the publishers call for it."""
        offered = {
            publisher.qos_profile.reliability
            for publisher in self._publishers()
            if publisher.topic_type == self._type_name
        }
        self.has_publisher = bool(offered)
        # A queue is ready before its publisher comes, so as not to miss the first messages.
        if not offered and not (self.queued and self._subscription is None):
            return
        reliable = offered <= {ReliabilityPolicy.RELIABLE}
        wanted = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        if wanted != self._reliability:
            self._subscribe(wanted)

    def why_silent(self) -> str:
        publishers = self._publishers()
        if not publishers:
            return f"nothing publishes on {self.topic}"
        names = ", ".join(sorted(f"{one.node_name} ({one.topic_type})" for one in publishers))
        if all(one.topic_type != self._type_name for one in publishers):
            return f"{self.topic} needs {self._type.__name__} messages, but has {names}"
        return f"no {self.noun} on {self.topic} from {names}"

    def facts(self) -> dict[str, str]:
        """For /diagnostics."""
        return {
            "topic": self.topic,
            "publishers": names_of(self._publishers()),
            "reliability": self._reliability.name.lower(),
        }

    def warning(self) -> str:
        publishers = self._publishers()
        if len(publishers) > 1:
            return f"{self.topic} has several publishers ({names_of(publishers)}); stop all but one"
        return ""


class QueuedInput(TopicInput):
    """An input of small messages, each of which counts: none is dropped."""

    queued = True
