"""The manual against the running nodes."""

import contextlib
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.radar import made

from fewshot_core.errors import FewshotError
from fewshot_core.geometry.mount import Mount, read_mount
from fewshot_core.geometry.poses import transform
from fewshot_core.io.bag_writer import new_bag
from fewshot_core.io.fields import cloud_fields
from fewshot_core.scenes.selection import middle_of
from fewshot_core.simulate.room import CAMERA, furnished_room

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
from fewshot_msgs.msg import Gesture, Objects
from fewshot_ros.common.messages import camera_message, cloud_message, image_message
from fewshot_ros.common.settings import LIVE, SETTINGS
from fewshot_ros.harness.sensors import RadarHarness, SceneHarness
from fewshot_ros.launching.plan import make_plan
from fewshot_ros.launching.planner import Request
from rcl_interfaces.srv import ListParameters

ROOT = Path(__file__).parents[2]
ROOM = furnished_room(1)
LIDAR = Mount(axes="body", height=0.9, pitch=3)
SENSOR_PERIOD = 0.7  # seconds
LAUNCHED = {"radar.launch.py": ["radar", "gestures"], "scenes.launch.py": ["segmentation"]}
OF_ROS_ITSELF = (
    r"/(rosout|parameter_events|\w+/(transition_event|\w+_parameter\w*|\w+_state|get_\w+))$"
)
at_the_root = pytest.mark.parametrize("harness", [["/"]], indirect=True, ids=[""])


def section(page, title):
    return (ROOT / "docs" / page).read_text().partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def rows(title, node):
    """Of a table whose first column names the nodes. An empty cell there repeats the one above."""
    output = "gesture" if node == "gestures" else node
    nodes = ""
    for cells in re.findall(r"(?m)^\|(.*)\|$", section("reference.md", title))[2:]:
        whose, *rest = (cell.strip(" `") for cell in cells.split("|"))
        nodes = whose or nodes
        if nodes in (node, "all") or (nodes == "both recognisers" and node != "radar"):
            yield [cell.replace("OUTPUT", output) for cell in rest]


def documented_interfaces(node):
    topics = {(way, "/" + name.lstrip("/"), kind) for way, name, kind, _ in rows("Topics", node)}
    services = {("service", f"/{name}", kind) for name, kind, _ in rows("Services", node)}
    if node == "segmentation":  # it has no fixed_frame here
        topics.discard(("in", "/tf", "TFMessage"))
    return topics | services


def offered_interfaces(graph, node):
    ways = {
        "in": graph.get_subscriber_names_and_types_by_node,
        "out": graph.get_publisher_names_and_types_by_node,
        "service": graph.get_service_names_and_types_by_node,
    }
    interfaces = set()
    for way, ask in ways.items():
        for full_name, kinds in ask(node, "/"):
            name = full_name.removesuffix("/_action/send_goal")
            kind = kinds[0].split("/")[-1].removesuffix("_SendGoal")
            if "/_action/" not in name and not re.match(OF_ROS_ITSELF, name):
                interfaces.add((way, name, kind))
    return interfaces


def check_parameters(harness, node):
    settings = SETTINGS[node]
    documented = {name: yaml.safe_load(default) for name, default, _ in rows("Parameters", node)}
    assert documented == settings().model_dump()

    declared = set(harness.call(ListParameters, f"{node}/list_parameters").result.names)
    assert declared - {"use_sim_time", "start_type_description_service"} == documented.keys()

    shipped = yaml.safe_load((ROOT / "launch/parameters.yaml").read_text())
    assert settings(**shipped[f"/**/{node}"]["ros__parameters"]) == settings()


def check_interfaces(harness, node):
    documented = documented_interfaces(node)
    with contextlib.suppress(FewshotError):
        harness.wait("discovery", lambda: offered_interfaces(harness.node, node) == documented, 15)
    assert offered_interfaces(harness.node, node) == documented


@at_the_root
def test_the_reference_lists_exactly_what_the_nodes_have(harness, board):
    harness.start("radar", command_port=board.command_port, data_port=board.data_port)
    harness.start("gestures", fixed_frame="odom")
    harness.start("segmentation")
    harness.wait("the nodes", lambda: set(SETTINGS) <= set(harness.node.get_node_names()))
    for node in SETTINGS:
        check_parameters(harness, node)
        check_interfaces(harness, node)

    introduction = section("reference.md", "Parameters").partition("|")[0]
    assert [name for name in LIVE if f"`{name}`" not in introduction] == []


class Reader:
    """Follows a walk-through. It runs `fewshot`, and stands in for `ros2`, sensor and person."""

    def __init__(self, harness, board, live, folder):
        self.harness = harness
        self.board = board
        self.live = live
        self.folder = folder
        self.said = []
        level_points = ROOM.cloud()[::2, :, :3].reshape(-1, 3)
        self.points = cloud_fields(transform(np.linalg.inv(LIDAR.to_level()), level_points))

    def follow(self, title):
        blocks = re.findall(r"(?s)```bash\n(.*?)```", section("walkthroughs.md", title))
        for line in "".join(blocks).splitlines():
            program, *words = shlex.split(line, comments=True)
            if program == "fewshot":
                self.said.append(self.fewshot(*words))
            elif words[:2] != ["launch", "realsense2_camera"]:
                getattr(self, words[0])(*words[1:])
        return self.said

    def fewshot(self, *words):
        if words[:2] == ("scenes", "teach"):
            thing = "table" if "--not-this" in words else words[2]
            self.scenes.click(ROOM.cloud()[middle_of(ROOM.things == thing)][:3], "fewshot_floor")
        if words[:2] == ("gestures", "teach"):
            return self.live(*words, meanwhile=self.perform)
        return self.live(*words)

    def perform(self, process, said):
        self.harness.wait("the prompt", lambda: "Stand" in said())
        self.board.play(made("hail", 5))

    def launch(self, package, file, *arguments):
        given = dict(argument.split(":=") for argument in arguments)
        plan = make_plan(Request(nodes=LAUNCHED[file], arguments=given, outer_namespace="/"))
        for node in list(self.harness.processes):
            assert self.harness.stop(node) == 0
            self.harness.node.destroy_timer(self.sensor)
        if file == "radar.launch.py":
            RadarHarness(self.harness, self.board, library="")
            return

        remaps = plan["nodes"][0]["remappings"]
        mount = self.folder / given["mount"] if "mount" in given else ""
        self.scenes = SceneHarness(self.harness, remaps=remaps, library="", mount=mount)
        self.start_sensor(remaps)
        self.harness.wait("a view", lambda: self.scenes.results)

    def start_sensor(self, remaps):
        messages = self.messages()
        publishers = {
            name: self.harness.publisher(type(messages[name]), topic)
            for name, topic in remaps.items()
        }

        def publish():
            for name, message in self.messages().items():
                if name in publishers:
                    publishers[name].publish(message)

        self.sensor = self.harness.node.create_timer(SENSOR_PERIOD, publish)

    def messages(self):
        header = self.scenes.header("sensor")
        info = camera_message(header, CAMERA, ROOM.depth.shape)
        return {
            "points": cloud_message(header, self.points),
            "depth/camera_info": info,
            "color/camera_info": info,
            "color/image": image_message(header, (255 * ROOM.colours).astype("u1"), "rgb8"),
            "depth/image": image_message(header, ROOM.depth.astype("f4"), "32FC1"),
        }

    def topic(self, verb, topic, once):
        kind = {"/gesture": Gesture, "/segmentation/objects": Objects}[topic]
        heard = self.harness.collect(kind, topic)
        self.board.play(made("hail", 3, seed=5))

        def names():
            return [one.name for message in heard for one in getattr(message, "objects", [message])]

        self.said.append(self.harness.wait(topic, names)[0])

    def bag(self, verb, flag, name, topic):
        with new_bag(self.folder / name) as bag:
            for time in (1, 2):
                bag.add_cloud(topic, time, "sensor", self.points)


@pytest.fixture
def reader(harness, board, live, tmp_path):
    return Reader(harness, board, live, tmp_path)


@at_the_root
def test_the_rgbd_walkthrough(reader):
    taught, found, corrected, undone, listed = reader.follow("An RGB-D camera")
    assert "Learned an example" in taught
    assert found == "chair"
    assert "are not 'chair'" in corrected
    assert "example 2" in undone
    assert listed == "1\tchair\t1 example\n"


@at_the_root
def test_the_lidar_walkthrough(reader, tmp_path):
    *_, labelled = reader.follow("A LiDAR")
    assert read_mount(tmp_path / "lidar.yaml").height == pytest.approx(LIDAR.height, abs=0.02)
    floor_points = json.loads(labelled.splitlines()[-1])["points"]
    assert floor_points == pytest.approx((ROOM.things == "floor").sum(), rel=0.15)
    for name in ("labelled.mcap", "hall.gif"):
        assert (tmp_path / name).stat().st_size > 99


@at_the_root
def test_the_radar_walkthrough(reader):
    checked, taught, heard, _, exported = reader.follow("A radar")
    assert "FAILED" not in checked
    assert "Saw 1 of 5" in taught
    assert heard == "wave"
    assert "5 examples of hello" in exported
