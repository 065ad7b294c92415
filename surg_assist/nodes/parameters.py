"""Settings as described and bounded ROS parameters."""

from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from surg_assist.common import Validated
from surg_assist.errors import blame
from surg_assist.settings import NAMES

Settings = TypeVar("Settings", bound=Validated)
_WRITABLE = {"operation_id"}


def _descriptor(name: str, schema: dict[str, Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=schema["description"], read_only=name not in _WRITABLE
    )
    if "enum" in schema:
        descriptor.additional_constraints = "one of " + ", ".join(schema["enum"])
    elif schema["type"] == "integer":
        bounds = IntegerRange(from_value=schema["minimum"], to_value=schema["maximum"])
        descriptor.integer_range = [bounds]
    elif schema["type"] == "number":
        low, high = float(schema["minimum"]), float(schema["maximum"])
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


def declare_settings(node: Node, kind: type[Settings]) -> Settings:
    """Validate before declaring: rclpy would refuse 120 for 120.0, and with a traceback."""
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    for name in sorted(given.keys() - NAMES):
        if not name.startswith("qos_overrides.") and not node.has_parameter(name):
            node.get_logger().warning(f"ignoring the unknown parameter '{name}'")
    with blame("bad parameter"):
        settings = kind.model_validate({k: v for k, v in given.items() if k in kind.model_fields})
    for name, schema in kind.model_json_schema()["properties"].items():
        value = getattr(settings, name)
        node.declare_parameter(name, value, _descriptor(name, schema), ignore_override=True)
    return settings
