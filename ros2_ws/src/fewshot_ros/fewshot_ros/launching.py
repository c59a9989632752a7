"""What the launch files share. A launch argument overrides params_file, which overrides the defaults."""

from contextlib import suppress
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from fewshot_core.errors import InputError
from fewshot_core.geometry.gravity import FLOOR_FRAME
from fewshot_core.io.bags import Bag
from fewshot_core.io.sensor_topics import radar_topics, scene_topics
from fewshot_core.settings import check_settings, read_yaml
from fewshot_ros.common.frames import in_namespace
from fewshot_ros.common.settings import SETTINGS, check_spelling

SHARE = Path(get_package_share_directory("fewshot_ros"))
BOARDS = sorted(
    path.name.removesuffix("-gestures.cfg") for path in SHARE.glob("calibration/*-gestures.cfg")
)
PRESETS = read_yaml(SHARE / "launch/sensors.yaml")
SHARED = {
    name: name
    for name in ("library", "backend", "fixed_frame", "read_only", "allow_export", "autostart")
}
PARAMETERS = {  # of each node: the launch argument that sets each
    "radar": {name: name for name in ("profile", "command_port", "data_port", "autostart")}
    | {"frame_id": "radar_frame"},
    "gestures": SHARED | {"mount": "radar_mount"},
    "segmentation": SHARED | {"mount": "mount"},
}
TOPICS: dict[str, dict[str, str]] = {  # of each node: the launch argument that remaps each
    "radar": {},
    "gestures": {"radar/points": "radar_points", "odom": "odom"},
    "segmentation": {
        "points": "points",
        "depth/image": "depth",
        "depth/camera_info": "camera_info",
        "color/image": "color",
        "color/camera_info": "color_info",
    },
}
Given = dict[str, str]


def describe(*nodes: str) -> LaunchDescription:
    optional = {
        "namespace": "For a second sensor.",
        "params_file": "A copy of parameters.yaml with your changes.",
        "bag": "A ROS 2 bag to play in a loop, in place of the sensors.",
        "rviz_frame": "The frame in which rviz2 draws.",
    }
    for node in nodes:
        optional |= {
            argument: SETTINGS[node].model_fields[name].description or ""
            for name, argument in PARAMETERS[node].items()
        }
        optional |= {
            argument: f"The topic for {topic}." for topic, argument in TOPICS[node].items()
        }
    choices = {"rviz": ["false", "true"], "use_sim_time": ["false", "true"]}
    choices |= {"board": ["iwr6843isk", *BOARDS]} if "radar" in nodes else {}
    choices |= {"sensor": ["other", *PRESETS]} if "segmentation" in nodes else {}
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in optional.items()
    ]
    arguments += [
        DeclareLaunchArgument(name, default_value=some[0], choices=sorted(set(some)))
        for name, some in choices.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start, args=nodes)])


def _start(context: LaunchContext, *nodes: str) -> list[Action]:
    stated = {name: value for name, value in context.launch_configurations.items() if value}
    bag = Path(stated["bag"]).expanduser() if "bag" in stated else None
    given = (_topics_in(bag) if bag else {}) | PRESETS.get(stated.get("sensor"), {}) | stated
    given["use_sim_time"] = "true" if bag else given["use_sim_time"]
    actions = [
        _node(node, given)
        for node in nodes
        if node != "radar" or not (bag or "radar_points" in given)
    ]
    actions += [_rviz(given, nodes)] if given["rviz"] == "true" else []
    actions += (
        [ExecuteProcess(cmd=["ros2", "bag", "play", str(bag.absolute()), "--clock", "--loop"])]
        if bag
        else []
    )
    return actions


def _topics_in(path: Path) -> Given:
    if path.suffix.lower() == ".bag":
        raise InputError(
            f"ROS 2 does not play ROS 1 bags. Run 'rosbags-convert --src {path} --dst NEW' first."
        )
    bag = Bag(path)
    topics = {"radar_points": radars[0]} if (radars := radar_topics(bag)) else {}
    with suppress(InputError):  # the node then says which topic it misses
        topics |= {
            argument: topic for argument, topic in asdict(scene_topics(bag, None)).items() if topic
        }
    return topics


def _node(name: str, given: Given) -> Node:
    return Node(
        package="fewshot_ros",
        executable=name,
        name=name,
        namespace=given.get("namespace"),
        parameters=[
            {
                key: _as_given(value)
                for key, value in _parameters(name, given).items()
                if value != []
            }
        ],
        remappings=[
            (topic, given[argument])
            for topic, argument in TOPICS[name].items()
            if argument in given
        ],
        output="screen",
    )


def _parameters(name: str, given: Given) -> dict[str, object]:
    """Merged here, because ROS lets a file's section for one node beat a later, general one."""
    namespace, kind = given.get("namespace", ""), SETTINGS[name]
    values: dict[str, object] = {"use_sim_time": given["use_sim_time"] == "true"}
    if name == "radar":
        profile = SHARE / f"calibration/{given['board']}-gestures.cfg"
        values |= {"profile": str(profile), "frame_id": in_namespace(namespace, "radar")}
    file = Path(given.get("params_file") or SHARE / "launch/parameters.yaml").expanduser()
    values |= _sections_for(PurePosixPath("/", namespace, name), file)
    check_spelling(values, str(file))
    check_settings(
        kind, {key: value for key, value in values.items() if key in kind.model_fields}, str(file)
    )
    stated = {
        key: given[argument] for key, argument in PARAMETERS[name].items() if argument in given
    }
    return values | check_settings(kind, dict(stated), "the launch arguments").model_dump(
        exclude_unset=True
    )


def _sections_for(node: PurePosixPath, file: Path) -> dict[str, object]:
    values: dict[str, object] = {}
    for pattern, section in read_yaml(file).items():
        if pattern == node.name or fnmatchcase(
            str(node), "/" + str(pattern).lstrip("/").replace("**/", "*")
        ):
            own = (
                section.get("ros__parameters", "missing") or {}
                if isinstance(section, dict)
                else None
            )
            if not isinstance(own, dict):
                raise InputError(
                    f"Correct {file}. {pattern}: its parameters go under 'ros__parameters:'."
                )
            values |= {str(key): value for key, value in own.items() if value is not None}
    return values


def _as_given(value: object) -> object:
    """Text stays text, even if it looks like a number."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ParameterValue(value, value_type=list[str])
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def _rviz(given: Given, nodes: tuple[str, ...]) -> Node:
    settings = _parameters(nodes[-1], given)
    if "segmentation" in nodes or settings.get("mount"):
        own = in_namespace(given.get("namespace", ""), FLOOR_FRAME)
    else:
        own = str(_parameters("radar", given)["frame_id"])
    frame = given.get("rviz_frame") or str(settings.get("fixed_frame") or own)
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=given.get("namespace"),
        arguments=["-d", str(SHARE / "launch/fewshot.rviz"), "-f", frame],
        parameters=[{"use_sim_time": given["use_sim_time"] == "true"}],
    )
