"""A node's parameters, declared from a settings class so that each has its description and is validated."""

from collections.abc import Callable
from typing import TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from fewshot_core.errors import InputError
from fewshot_core.settings import Settings, check_settings

S = TypeVar("S", bound=Settings)
LIVE = ("threshold",)  # the others are read once, at start


def declare_settings(node: Node, kind: type[S], on_change: Callable[[S], None] | None = None) -> S:
    for name, field in kind.model_fields.items():
        limits = " ".join(map(repr, field.metadata))
        # Typed by the settings class, which takes 2 for 2.0 as users expect.
        descriptor = ParameterDescriptor(
            description=field.description or "",
            additional_constraints=limits,
            read_only=name not in LIVE,
            dynamic_typing=True,
        )
        node.declare_parameter(name, field.default, descriptor)

    def read(changes: list[Parameter]) -> S:
        parameters = [*node.get_parameters(list(kind.model_fields)), *changes]
        values = {one.name: one.value for one in parameters if one.name in kind.model_fields and one.value is not None}
        return check_settings(kind, values, f"the parameters of {node.get_name()}")

    def apply(changes: list[Parameter]) -> SetParametersResult:
        try:
            settings = read(changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if on_change:
            on_change(settings)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(apply)
    return read([])
