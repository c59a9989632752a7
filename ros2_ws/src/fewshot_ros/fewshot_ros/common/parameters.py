"""A node's parameters, declared from a settings class: described, with ranges, and validated."""

import sys
from itertools import pairwise
from typing import Any, Generic, TypeVar

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from fewshot_core.errors import InputError
from fewshot_core.settings import check_settings
from fewshot_ros.common.settings import LIVE, NodeSettings, check_spelling

S = TypeVar("S", bound=NodeSettings)


class Parameters(Generic[S]):
    """`settings` always holds the values that are in force."""

    def __init__(self, node: Node, kind: type[S]) -> None:
        self._kind = kind
        source = _source(node.get_name())
        given = node._parameter_overrides  # rclpy has no public view of the undeclared ones
        unknown = check_spelling(given, source)
        if unknown:
            names = ", ".join(unknown)
            node.get_logger().warning(f"No fewshot node has these parameters: {names}.")
        self.settings = check_settings(kind, self._values(list(given.values())), source)

        for name, field in kind.model_fields.items():
            value = getattr(self.settings, name)
            node.declare_parameter(name, value, _descriptor(name, field), ignore_override=True)
        node.add_on_set_parameters_callback(self._change)

    def _change(self, changes: list[Parameter]) -> SetParametersResult:
        values = self.settings.model_dump() | self._values(changes)
        try:
            self.settings = check_settings(self._kind, values, "the value")
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _values(self, parameters: list[Parameter]) -> dict[str, Any]:
        """Of this node's own parameters."""
        values = {}
        for parameter in parameters:
            field = self._kind.model_fields.get(parameter.name)
            if field is None:
                continue
            # ROS reads an empty list as no value at all.
            values[parameter.name] = field.default if parameter.value is None else parameter.value
        return values


def _source(node_name: str) -> str:
    """Where a wrong value is to be corrected."""
    files = [word for flag, word in pairwise(sys.argv) if flag == "--params-file"]
    if files:
        return f"the parameters of {node_name} (from {', '.join(files)})"
    return f"the parameters of {node_name}"


def _descriptor(name: str, field: FieldInfo) -> ParameterDescriptor:
    """The typing is left to the settings class, which takes 2 for 2.0 as users expect."""
    descriptor = ParameterDescriptor(
        description=field.description, read_only=name not in LIVE, dynamic_typing=True
    )
    if field.annotation not in (int, float) or not field.metadata:
        return descriptor
    low, high = field.metadata
    if field.annotation is int:
        descriptor.integer_range = [IntegerRange(from_value=low.ge, to_value=high.le)]
    else:
        limits = FloatingPointRange(from_value=float(low.ge), to_value=float(high.le))
        descriptor.floating_point_range = [limits]
    return descriptor
