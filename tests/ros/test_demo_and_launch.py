import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from fewshot_core.io.bag_writer import new_bag
from fewshot_core.io.fields import cloud_fields, radar_fields, with_fields

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
import numpy as np
from fewshot_ros.common.settings import SETTINGS
from fewshot_ros.harness.sensors import SceneHarness
from rcl_interfaces.srv import GetParameters

ROOT = Path(__file__).parents[2]


def test_the_demo(fewshot, tmp_path):
    printed = fewshot("out", module="fewshot_ros.demo")
    assert re.findall(r"/gesture: (\w+)", printed) == ["sweep", "hail", "beckon"]
    assert [int(iou) > 60 for iou in re.findall(r"IoU (\d+)%", printed)] == [True] * 3
    assert "simulated" in printed
    assert (tmp_path / "out/segmentation.png").exists()


@pytest.fixture
def started():
    processes = []

    def start(*command):
        processes.append(
            subprocess.Popen(
                [sys.executable, "-u", *map(str, command)],
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        )
        return processes[-1]

    yield start
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
            process.communicate(timeout=30)


@pytest.fixture
def ros2(harness, started):
    """`ros2 launch`, in the harness's namespace."""
    pytest.importorskip("ros2launch")
    command = [
        "-c",
        "import sys, ros2cli.cli; sys.exit(ros2cli.cli.main())",
        "launch",
        "fewshot_ros",
    ]
    return lambda file, *arguments: started(
        *command, f"{file}.launch.py", f"namespace:={harness.namespace}", *arguments
    )


@pytest.mark.parametrize(
    ("file", "nodes"),
    [("radar", ["radar", "gestures"]), ("scenes", ["segmentation"]), ("fewshot", list(SETTINGS))],
)
def test_launch_files_start_their_nodes(board, diagnosis, ros2, file, nodes):
    ros2(
        file,
        "points:=/lidar",
        f"command_port:={board.command_port}",
        f"data_port:={board.data_port}",
    )
    for node in nodes:
        diagnosis(
            node,
            {
                "radar": "SDK 03.05",
                "gestures": "Watching",
                "segmentation": "Nothing publishes /lidar",
            }[node],
        )


def test_a_launch_argument_beats_the_parameter_file_which_beats_the_defaults(harness, ros2):
    own = {
        "profile": str(ROOT / "calibration/iwr1843-gestures.cfg"),
        "command_port": "from file",
        "frame_id": "chest",
    }
    (harness.folder / "own.yaml").write_text(
        yaml.safe_dump({"/**/radar": {"ros__parameters": own}})
    )
    ros2("radar", f"params_file:={harness.folder}/own.yaml", "command_port:=123", "backend:=cpu")

    def values(node, *names):
        return [
            value.string_value
            for value in harness.call(GetParameters, f"{node}/get_parameters", names=names).values
        ]

    assert values("radar", *own) == [own["profile"], "123", "chest"]
    assert values("gestures", "backend") == ["cpu"]


@pytest.mark.parametrize(
    ("sensor", "topic"),
    [
        ("realsense", "/camera/camera/color/camera_info"),
        ("zed", "/zed/zed_node/point_cloud/cloud_registered"),
        ("ouster", "/ouster/points"),
        ("velodyne", "/velodyne_points"),
    ],
)
def test_a_preset_listens_where_the_sensors_driver_publishes(harness, ros2, sensor, topic):
    (harness.folder / "own.yaml").write_text("/**: {ros__parameters: {filter: ['12', chair]}}")
    ros2(
        "scenes", f"sensor:={sensor}", "read_only:=true", f"params_file:={harness.folder}/own.yaml"
    )
    harness.wait(
        topic,
        lambda: any(
            one.node_namespace == harness.namespace
            for one in harness.node.get_subscriptions_info_by_topic(topic)
        ),
    )
    read_only, wanted = harness.call(
        GetParameters, "segmentation/get_parameters", names=["read_only", "filter"]
    ).values
    assert (read_only.bool_value, wanted.string_array_value) == (True, ["12", "chair"])


def test_a_bag_replaces_the_sensors(harness, tmp_path):
    pytest.importorskip("launch_ros")
    from fewshot_ros import launching
    from launch import LaunchContext
    from launch.utilities import perform_substitutions

    with new_bag(tmp_path / "walk") as bag:
        bag.add_cloud("/lidar", 1.0, "lidar", cloud_fields(np.ones((3, 3), np.float32)))
        bag.add_cloud("/ti", 1.0, "radar", radar_fields(np.ones((3, 4)), np.ones(3)))
    context = LaunchContext()
    context.launch_configurations["bag"] = str(tmp_path / "walk")
    *nodes, player = [action.visit(context) for action in launching.describe(*SETTINGS).entities][
        -1
    ]
    for node in nodes:
        node._perform_substitutions(context)
    assert [node.expanded_remapping_rules for node in nodes] == [
        [("radar/points", "/ti")],
        [("points", "/lidar")],
    ]
    assert [perform_substitutions(context, word) for word in player.cmd][3:] == [
        str(tmp_path / "walk"),
        "--clock",
        "--loop",
    ]


def test_a_launch_names_a_misspelt_key_and_its_file(harness, ros2):
    (harness.folder / "own.yaml").write_text("/**/gestures: {ros__parameters: {treshold: 0.5}}")
    assert (
        "own.yaml. treshold"
        in ros2("radar", f"params_file:={harness.folder}/own.yaml").communicate()[0]
    )


def test_the_example_subscriber(harness, started):
    pytest.importorskip("sensor_msgs_py")
    from fewshot_msgs.msg import Gesture
    from fewshot_ros.common.messages import cloud_message

    scenes = SceneHarness(harness, mount=ROOT / "calibration/level-mount.yaml")
    x, y = np.random.default_rng(0).random((2, 5000), np.float32)
    floor = with_fields(x=x, y=y, z=0 * x, label=np.ones(5000, np.uint8))
    assert scenes.teach("floor", cloud=cloud_message(scenes.header("room"), floor)).success
    listener = started(
        ROOT / "examples/listener.py", "--ros-args", "-r", f"__ns:={harness.namespace}"
    )
    gestures = harness.publisher(Gesture, "gesture")
    harness.pause(2)
    gestures.publish(Gesture(name="wave", confidence=0.9))
    assert listener.stdout.readline() == "wave (90%)\n"
    marked = scenes.show_cloud(floor)["label"].sum()
    assert listener.stdout.readline() == f"{{'floor': {marked}}}\n"
