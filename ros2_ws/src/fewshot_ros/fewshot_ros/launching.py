"""What the launch files share. A launch argument overrides params_file, which overrides the defaults."""

from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

import yaml
from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

SHARE = Path(get_package_share_directory("fewshot_ros"))
BOARDS = sorted(path.name.removesuffix("-gestures.cfg") for path in SHARE.glob("calibration/*-gestures.cfg"))
SHARED = {
    "library": "File of the taught examples.",
    "backend": "auto, tensorrt, cuda or cpu.",
    "fixed_frame": "A TF frame with z up from the floor.",
}
PARAMETERS = {
    "radar": {
        "profile": "A chirp profile, in place of the board's shipped one.",
        "command_port": "Serial port for commands; found on USB if left out.",
        "data_port": "Serial port for frames; found on USB if left out.",
    },
    "gestures": SHARED | {"radar_mount": "The radar's mount file."},
    "segmentation": SHARED | {"mount": "The camera's or LiDAR's mount file."},
}
TOPICS = {"points": "points", "depth": "depth/image", "camera_info": "depth/camera_info", "color": "color/image"}


def describe(*nodes: str) -> LaunchDescription:
    optional = {name: text for node in nodes for name, text in PARAMETERS[node].items()}
    optional |= {
        "namespace": "For a second sensor.",
        "params_file": "A copy of parameters.yaml with your changes.",
        "rviz_frame": "The frame in which rviz2 draws. Without TF, it must be the sensor's own.",
    }
    arguments = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in optional.items()]
    arguments += [
        DeclareLaunchArgument(name, default_value="false", choices=["true", "false"])
        for name in ("rviz", "use_sim_time")
    ]
    if "radar" in nodes:
        arguments.append(DeclareLaunchArgument("board", default_value="iwr6843isk", choices=BOARDS))
    if "segmentation" in nodes:
        arguments += [
            DeclareLaunchArgument(name, default_value=topic, description=f"Topic for {topic}.")
            for name, topic in TOPICS.items()
        ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start, args=nodes)])


def _start(context: LaunchContext, *nodes: str) -> list[Node]:
    given = context.launch_configurations
    return [*(_node(node, given) for node in nodes), *([_rviz(given, nodes)] if given["rviz"] == "true" else [])]


def _node(name: str, given: dict[str, str]) -> Node:
    return Node(
        package="fewshot_ros",
        executable=name,
        name=name,
        namespace=given["namespace"],
        parameters=[_parameters(name, given)],
        remappings=[(topic, given[key]) for key, topic in TOPICS.items()] if name == "segmentation" else [],
        output="screen",
    )


def _parameters(name: str, given: dict[str, str]) -> dict[str, object]:
    """Merged here, because ROS lets a file's section for one node beat a later, general one."""
    values: dict[str, object] = {"use_sim_time": given["use_sim_time"] == "true"}
    if name == "radar":
        values["profile"] = str(SHARE / f"calibration/{given['board']}-gestures.cfg")
    file = Path(given["params_file"] or SHARE / "launch/parameters.yaml").expanduser()
    full_name = PurePosixPath("/", given["namespace"], name).as_posix()
    for pattern, section in (yaml.safe_load(file.read_bytes()) or {}).items():
        if pattern == name or fnmatchcase(full_name, "/" + pattern.lstrip("/").replace("**/", "*")):
            values |= section["ros__parameters"] or {}
    values |= {key.removeprefix("radar_"): given[key] for key in PARAMETERS[name] if given[key]}
    return {key: _as_given(value) for key, value in values.items() if value not in (None, [])}


def _as_given(value: object) -> object:
    """Text stays text, even if it looks like a number."""
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def _rviz(given: dict[str, str], nodes: tuple[str, ...]) -> Node:
    frame = given["rviz_frame"] or given["fixed_frame"] or ("camera_link" if "segmentation" in nodes else "radar")
    arguments = ["-d", str(SHARE / "launch/fewshot.rviz"), "-f", frame]
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=given["namespace"],
        arguments=arguments,
        parameters=[{"use_sim_time": given["use_sim_time"] == "true"}],
    )
