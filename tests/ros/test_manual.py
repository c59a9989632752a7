"""The manual against the running nodes."""

import contextlib
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.radar import CALIBRATION, made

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
from rcl_interfaces.srv import ListParameters

ROOT = Path(__file__).parents[2]
ROOM, LIDAR = furnished_room(1), Mount(axes="body", height=0.9, pitch=3)
PRESETS = yaml.safe_load((ROOT / "launch/sensors.yaml").read_text())
TOPICS = {
    "points": "points",
    "depth": "depth/image",
    "camera_info": "depth/camera_info",
    "color": "color/image",
    "color_info": "color/camera_info",
}
OF_ROS_ITSELF = (
    r"/(rosout|parameter_events|\w+/(transition_event|\w+_parameter\w*|\w+_state|get_\w+))$"
)
at_the_root = pytest.mark.parametrize("harness", [["/"]], indirect=True, ids=[""])


def section(page, title):
    return (ROOT / "docs" / page).read_text().partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def rows(title, node):
    """Of a table whose first column says which nodes a row is for; an empty cell repeats the one above."""
    nodes = ""
    for cells in re.findall(r"(?m)^\|(.*)\|$", section("reference.md", title))[2:]:
        whose, *rest = (cell.strip(" `") for cell in cells.split("|"))
        nodes = whose or nodes
        if nodes in (node, "all") or (nodes == "both recognisers" and node != "radar"):
            yield [cell.replace("OUTPUT", {"gestures": "gesture"}.get(node, node)) for cell in rest]


@at_the_root
def test_the_reference_lists_exactly_what_the_nodes_have(harness, board):
    harness.start("radar", command_port=board.command_port, data_port=board.data_port)
    harness.start("gestures", fixed_frame="odom")
    harness.start("segmentation")
    shipped, graph = yaml.safe_load((ROOT / "launch/parameters.yaml").read_text()), harness.node
    for node, settings in SETTINGS.items():
        harness.wait(node, lambda node=node: node in graph.get_node_names())
        declared = set(harness.call(ListParameters, f"{node}/list_parameters").result.names)
        defaults = {name: yaml.safe_load(default) for name, default, _ in rows("Parameters", node)}
        assert defaults == settings().model_dump()
        assert declared - {"use_sim_time", "start_type_description_service"} == defaults.keys()
        assert settings(**shipped[f"/**/{node}"]["ros__parameters"]) == settings()

        stated = {
            (way, "/" + name.lstrip("/"), kind) for way, name, kind, _ in rows("Topics", node)
        }
        stated |= {("service", f"/{name}", kind) for name, kind, _ in rows("Services", node)}
        stated -= (
            {("in", "/tf", "TFMessage")} if node == "segmentation" else set()
        )  # it has no fixed_frame here

        def offered(node=node):
            ways = {
                "in": graph.get_subscriber_names_and_types_by_node,
                "out": graph.get_publisher_names_and_types_by_node,
                "service": graph.get_service_names_and_types_by_node,
            }
            found = {
                (
                    way,
                    name.removesuffix("/_action/send_goal"),
                    kinds[0].split("/")[-1].removesuffix("_SendGoal"),
                )
                for way, ask in ways.items()
                for name, kinds in ask(node, "/")
            }
            return {
                one
                for one in found
                if "/_action/" not in one[1] and not re.match(OF_ROS_ITSELF, one[1])
            }

        with contextlib.suppress(FewshotError):
            harness.wait("discovery", lambda stated=stated: offered() == stated, patience=15)
        assert offered() == stated
    assert all(
        f"`{name}`" in section("reference.md", "Parameters").partition("|")[0] for name in LIVE
    )


class Reader:
    """Follows a walk-through. It runs the `fewshot` commands, and stands in for `ros2`, the sensor and the person."""

    def __init__(self, harness, board, live, folder):
        self.harness, self.board, self.live, self.folder, self.said = (
            harness,
            board,
            live,
            folder,
            [],
        )
        self.points = cloud_fields(
            transform(np.linalg.inv(LIDAR.to_level()), ROOM.cloud()[::2, :, :3].reshape(-1, 3))
        )

    def follow(self, title):
        for block in re.findall(r"(?s)```bash\n(.*?)```", section("walkthroughs.md", title)):
            for program, *words in filter(
                None, (shlex.split(line, comments=True) for line in block.splitlines())
            ):
                if program == "fewshot":
                    self.said.append(self.fewshot(*words))
                elif words[:2] != ["launch", "realsense2_camera"]:
                    getattr(self, words[0])(*words[1:])
        return self.said

    def fewshot(self, *words):
        if words[:2] == ("scenes", "teach"):
            thing = "table" if "--not-this" in words else words[2]
            self.scenes.click(ROOM.cloud()[middle_of(ROOM.things == thing)][:3], "fewshot_floor")

        def perform(_, said):
            self.harness.wait("the prompt", lambda: "Stand" in said())
            self.board.play(made("hail", 5))

        return self.live(*words, meanwhile=perform if words[:2] == ("gestures", "teach") else None)

    def launch(self, package, file, *arguments):
        given = dict(argument.split(":=") for argument in arguments)
        for node in list(self.harness.processes):
            assert self.harness.stop(node) == 0
            self.harness.node.destroy_timer(self.sensor)
        if file == "radar.launch.py":
            assert (CALIBRATION / f"{given['board']}-gestures.cfg").exists()
            RadarHarness(self.harness, self.board, library="")
            return
        topics, mount = (
            PRESETS[given["sensor"]],
            self.folder / given["mount"] if "mount" in given else "",
        )
        remaps = {TOPICS[argument]: topic for argument, topic in topics.items()}
        self.scenes = SceneHarness(self.harness, remaps=remaps, library="", mount=mount)
        publishers = {
            key: self.harness.publisher(type(message), topics[key])
            for key, message in self.messages().items()
            if key in topics
        }
        self.sensor = self.harness.node.create_timer(
            0.7,
            lambda: [
                publishers[key].publish(message)
                for key, message in self.messages().items()
                if key in topics
            ],
        )
        self.harness.wait("a view", lambda: self.scenes.results)

    def messages(self):
        header = self.scenes.header("sensor")
        info = camera_message(header, CAMERA, ROOM.depth.shape)
        colour = image_message(header, (255 * ROOM.colours).astype("u1"), "rgb8")
        depth = image_message(header, ROOM.depth.astype("f4"), "32FC1")
        return {
            "points": cloud_message(header, self.points),
            "camera_info": info,
            "color_info": info,
            "color": colour,
            "depth": depth,
        }

    def topic(self, verb, topic, once):
        heard = self.harness.collect(
            {"/gesture": Gesture, "/segmentation/objects": Objects}[topic], topic
        )
        self.board.play(made("hail", 3, seed=5))
        self.said.append(
            self.harness.wait(
                topic,
                lambda: [
                    one for message in heard for one in getattr(message, "objects", [message])
                ],
            )[0].name
        )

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
    assert (
        "Learned an example" in taught,
        "are not 'chair'" in corrected,
        "example 2" in undone,
    ) == (True,) * 3
    assert (found, listed) == ("chair", "1\tchair\t1 examples\n")


@at_the_root
def test_the_lidar_walkthrough(reader, tmp_path):
    *_, labelled = reader.follow("A LiDAR")
    assert read_mount(tmp_path / "lidar.yaml").height == pytest.approx(LIDAR.height, abs=0.02)
    assert json.loads(labelled.splitlines()[-1])["points"] == pytest.approx(
        (ROOM.things == "floor").sum(), rel=0.15
    )
    assert [
        (tmp_path / name).stat().st_size > 99
        for name in ("labelled.mcap", "objects.csv", "hall.gif")
    ] == [True] * 3


@at_the_root
def test_the_radar_walkthrough(reader):
    checked, taught, heard, _, exported = reader.follow("A radar")
    assert ("FAILED" in checked, "Saw 1 of 5" in taught, heard) == (False, True, "wave")
    assert "5 examples of hello" in exported
