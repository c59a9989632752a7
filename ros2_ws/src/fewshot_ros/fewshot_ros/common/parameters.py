"""A node's parameters, declared from a settings class so that each has its description and range, and is validated."""

import sys
from itertools import pairwise
from typing import Any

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


class Parameters:
    def __init__(self, node: Node, kind: type[NodeSettings]) -> None:
        files = [word for flag, word in pairwise(sys.argv) if flag == "--params-file"]
        source = f"the parameters of {node.get_name()}" + (
            f" (from {', '.join(files)})" if files else ""
        )
        given = node._parameter_overrides  # rclpy has no public view of those that are not declared
        if foreign := check_spelling(given, source):
            node.get_logger().warning(
                f"No fewshot node has these parameters: {', '.join(foreign)}."
            )
        self._kind, self.settings = (
            kind,
            check_settings(kind, self._own(list(given.values()), kind), source),
        )
        for name, field in kind.model_fields.items():
            node.declare_parameter(
                name, getattr(self.settings, name), _descriptor(name, field), ignore_override=True
            )
        node.add_on_set_parameters_callback(self._change)

    def _change(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            values = self.settings.model_dump() | self._own(changes, self._kind)
            self.settings = check_settings(self._kind, values, "the value")
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    @staticmethod
    def _own(parameters: list[Parameter], kind: type[NodeSettings]) -> dict[str, Any]:
        """A parameter without a value, as ROS reads an empty list, has its default."""
        fields = kind.model_fields
        return {
            one.name: fields[one.name].default if one.value is None else one.value
            for one in parameters
            if one.name in fields
        }


def _descriptor(name: str, field: FieldInfo) -> ParameterDescriptor:
    """The typing is left to the settings class, which takes 2 for 2.0 as users expect."""
    descriptor = ParameterDescriptor(
        description=field.description, read_only=name not in LIVE, dynamic_typing=True
    )
    if field.metadata:
        low, high = field.metadata
        if field.annotation is int:
            descriptor.integer_range = [IntegerRange(from_value=low.ge, to_value=high.le)]
        else:
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(low.ge), to_value=float(high.le))
            ]
    return descriptor
