"""Settings as described and bounded ROS parameters."""

from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from surg_assist.common import Validated
from surg_assist.errors import blame
from surg_assist.settings import NAMES, PER_INSTRUMENT, TriggerRule, settings_of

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
        if not name.startswith(("qos_overrides.", PER_INSTRUMENT)) and not node.has_parameter(name):
            node.get_logger().warning(f"ignoring the unknown parameter '{name}'")
    with blame("bad parameter"):
        settings = kind.model_validate(settings_of(kind, given))
    _declare(node, settings)
    return settings


def declare_rules(node: Node, instruments: list[str], rules: list[TriggerRule]) -> None:
    """The values in force, wherever they came from."""
    for instrument, rule in zip(instruments, rules, strict=True):
        _declare(node, rule, f"{PER_INSTRUMENT}{instrument}.")


def _declare(node: Node, record: Validated, prefix: str = "") -> None:
    for name, schema in record.model_json_schema()["properties"].items():
        if schema["type"] != "object":
            value, descriptor = getattr(record, name), _descriptor(name, schema)
            node.declare_parameter(prefix + name, value, descriptor, ignore_override=True)
