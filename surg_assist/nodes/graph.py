"""Trouble that shows in the ROS graph around a node's outputs."""

from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy


def names_of(endpoints: list[Any]) -> str:
    return ", ".join(sorted(f"{e.node_namespace.rstrip('/')}/{e.node_name}" for e in endpoints))


def output_warnings(node: Node, publisher: Any) -> Iterator[str]:
    topic = publisher.topic_name
    if len(publishers := node.get_publishers_info_by_topic(topic)) > 1:
        yield (
            f"{topic} has a second publisher ({names_of(publishers)}), whose messages a planner "
            "would act on too; play a bag with --topics, so that it leaves old results out"
        )
    offered = publisher.qos_profile
    for one in node.get_subscriptions_info_by_topic(topic):
        wanted = one.qos_profile
        remedy = ""
        if wanted.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            remedy = "volatile, since old results are never kept"
        elif offered.reliability != wanted.reliability == ReliabilityPolicy.RELIABLE:
            remedy = "best effort, or drop this node's qos_overrides"
        if remedy:
            yield f"QoS mismatch: {names_of([one])} hears nothing on {topic}; subscribe as {remedy}"
