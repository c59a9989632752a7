"""Turns a plan into launch actions."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from fewshot_ros.launching.arguments import arguments_of
from fewshot_ros.launching.planner import PlannedNode, Request, ask_for_plan


def describe(*nodes: str) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(argument.name, default_value="", description=argument.description)
        for argument in arguments_of(*nodes)
    ]
    start = OpaqueFunction(function=_start, args=nodes)
    # Outside a group, our empty defaults would replace those of launch files included after ours.
    return LaunchDescription([GroupAction([*declarations, start])])


def _start(context: LaunchContext, *nodes: str) -> list[Action]:
    configurations = context.launch_configurations
    names = [argument.name for argument in arguments_of(*nodes)]
    request = Request(
        nodes=list(nodes),
        arguments={name: configurations[name] for name in names if configurations[name]},
        outer_namespace=configurations.get("ros_namespace") or "/",
    )
    plan = ask_for_plan(request)
    players = [ExecuteProcess(cmd=command, output="screen") for command in plan["commands"]]
    return [*map(_node, plan["nodes"]), *players]


def _node(planned: PlannedNode) -> Node:
    parameters = {name: _typed(value) for name, value in planned["parameters"].items()}
    return Node(
        package=planned["package"],
        executable=planned["executable"],
        namespace=planned["namespace"],
        parameters=[parameters] if parameters else None,
        remappings=list(planned["remappings"].items()),
        arguments=planned["arguments"],
        output="screen",
    )


def _typed(value: object) -> object:
    """Text stays text, even if it looks like a number."""
    if isinstance(value, str):
        return ParameterValue(value, value_type=str)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ParameterValue(value, value_type=list[str])
    return value
