"""The nodes under full load, with the map, the page, people, teaching, forgetting and faults.

It prints a JSON report. It fails if a node dies, logs a traceback or publishes a stale result;
after five minutes or more, also if memory grows, latency is not bounded, or a node takes over two
seconds to end. All input is simulated.
"""

import json
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from diagnostic_msgs.msg import DiagnosticArray
from fewshot_msgs.action import TeachGesture
from fewshot_msgs.msg import Gesture
from fewshot_msgs.srv import FindObjects, Forget, ListClasses, Restore, TeachObject
from fewshot_ros.common.dds import PROFILE_VARIABLES
from fewshot_ros.common.messages import cloud_message, image_message, point_message, stamp
from fewshot_ros.harness.nodes import NodeHarness
from fewshot_ros.harness.sensors import PROFILE
from geometry_msgs.msg import PointStamped
from processes import megabytes, open_page
from rclpy.action import ActionClient
from sensor_msgs.msg import Image, PointCloud2
from soak_camera import NODE as CAMERA_NODE
from soak_camera import GestureCamera
from soak_sensor import FIXED_FRAME, ROOM_SEED, Sensor
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.arrays import Floats
from fewshot_core.geometry.stamps import seconds
from fewshot_core.gestures.frame_clock import MAX_RATE
from fewshot_core.io.fields import cloud_fields
from fewshot_core.library.store import Library
from fewshot_core.radar.clouds import radar_fields
from fewshot_core.scenes.selection import middle_of
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.room import CAMERA, furnished_room
from fewshot_core.simulate.show import in_frames, performance

FAULTY_NODE = [sys.executable, str(Path(__file__).with_name("faulty_node.py"))]
MIN_MINUTES_FOR_TRENDS = 5
MAX_LATENCY = 5.0  # seconds from input to result
MAX_STOP_TIME = 2.0  # seconds
MAX_MEMORY_GROWTH = 1.05  # the last quarter's, over the most after the warm-up
PERFORMANCE_PERIOD = 0.1  # seconds between the simulated person's frames
UNPLUG_CHANCE = 0.3  # in each round
WRONG_SIZES = [0, 3, 1000, 2**32 - 1]
WILD_NUMBERS = np.array([np.nan, np.inf, -np.inf, 3e38, 1e4, 0, 1, 2], np.float32)
PLACES = (0.0, 0.1, 8.0, 16.0)  # metres along the robot's way; the same room stands at each
OPTIONAL_OUTPUTS = {
    "gesture/markers": MarkerArray,
    "segmentation/markers": MarkerArray,
    "segmentation/map/markers": MarkerArray,
    "segmentation/overlay": Image,
}
SHOWN_LOG_LENGTH = 6000  # characters

Report = dict[str, Any]


class Soak:
    def __init__(self, harness: NodeHarness, board: EmulatedBoard, seed: int) -> None:
        self.counts = Counter[str]()
        self.gesture_latencies: list[float] = []
        self.megabytes: list[dict[str, int]] = []  # of each process, after each round
        self._harness = harness
        self._board = board
        self._rng = np.random.default_rng(seed)
        self._room = furnished_room(ROOM_SEED)
        self._fill_library()

        harness.start(
            "radar", command_port=board.command_port, data_port=board.data_port, profile=PROFILE
        )
        harness.start("gestures", [*FAULTY_NODE, "gestures"])
        harness.start("segmentation", [*FAULTY_NODE, "segmentation"], fixed_frame=FIXED_FRAME)
        self._radar = harness.publisher(PointCloud2, "radar/points")
        self._clicks = harness.publisher(PointStamped, "clicked_point")
        self._lessons = ActionClient(harness.node, TeachGesture, "gesture/teach")
        self.camera = GestureCamera(harness, [*FAULTY_NODE, "gestures"], self._rng)
        self.sensor = Sensor(harness)

        self.pids = {name: process.pid for name, process in harness.processes.items()}

        harness.node.create_subscription(Gesture, "gesture", self._note_gesture, 10)
        harness.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_report, 10)
        for topic, kind in OPTIONAL_OUTPUTS.items():  # so that they are worked out
            harness.node.create_subscription(kind, topic, lambda _: None, 1, raw=True)
        harness.node.create_timer(PERFORMANCE_PERIOD / 2, self._keep_performing)

    def one_round(self) -> None:
        steps: list[Callable[[], None]] = [
            self._teach_and_forget_an_object,
            self._teach_and_forget_a_gesture,
            self._lie_about_sizes,
            self._send_wild_numbers,
            self._change_the_camera,
            self._search_the_map_and_move_on,
            self._jump_back_in_time,
            self.sensor.restart_publishers,
            self._disturb_the_radar,
            self._purge,
        ]
        slowest_views = []
        for index in self._rng.permutation(len(steps)):
            views_before = len(self.sensor.latencies)
            steps[index]()
            self._await_a_view()
            slowest_views.append((max(self.sensor.latencies[views_before:]), steps[index].__name__))
        self.megabytes.append({name: megabytes(pid) for name, pid in self.pids.items()})
        latency, step = max(slowest_views)
        print(f"MB: {self.megabytes[-1]}; slowest view: {latency:.1f} s, {step}", file=sys.stderr)

    def await_an_engine_failure(self) -> None:
        self._harness.wait("a failed engine call", lambda: self.counts["engine failures reported"])
        self._await_a_view()

    def _fill_library(self) -> None:
        library = self._harness.library
        clips = [performance("hail", self._rng) for _ in range(5)]
        GestureRecognizer(library=library).teach("hail", *clips)
        segmenter = Segmenter(library=library)
        for name in ("floor", "table"):
            segmenter.teach(name, self._room.cloud(), self._room.things == name)

    def _await_a_view(self) -> None:
        """The next to come back may have been sent earlier, so it waits for two."""
        awaited = len(self.sensor.latencies) + 2
        self._harness.wait("another view", lambda: len(self.sensor.latencies) >= awaited)

    def _teach_and_forget_an_object(self) -> None:
        name = str(self._rng.choice(["sofa", "chair"]))
        self._click(CAMERA.unproject(self._room.depth)[middle_of(self._room.things == name)])
        self._await_a_view()
        self.sensor.forgotten_at.clear()
        if not self._harness.call(TeachObject, "segmentation/teach", name=name).success:
            return
        self.counts["examples taught"] += 1
        self._await_a_view()

        classes = self._harness.call(ListClasses, "segmentation/list").classes
        (label,) = (one.id for one in classes if one.name == name)
        self._edit(Forget, "segmentation/forget", name)
        self._edit(Restore, "segmentation/restore", name)
        self._edit(Forget, "segmentation/forget", name)
        self.sensor.forgotten_at[label] = time.monotonic()

    def _teach_and_forget_a_gesture(self) -> None:
        self._harness.wait("gesture/teach", self._lessons.server_is_ready)
        sent = self._lessons.send_goal_async(TeachGesture.Goal(name="new", repetitions=1))
        lesson = self._harness.result("a lesson", sent)
        if self._harness.result("a lesson's end", lesson.get_result_async()).result.success:
            self.counts["gestures taught"] += 1
            self._edit(Forget, "gesture/forget", "new")

    def _lie_about_sizes(self) -> None:
        self.sensor.publishers["points"].publish(self._with_a_wrong_size(self.sensor.cloud()))
        self._radar.publish(self._with_a_wrong_size(_radar_frame(np.ones((9, 4)), time.time())))
        huge = Image(header=self.sensor.header(), height=2**31, width=7, encoding="16UC1")
        self.sensor.publishers["depth/image"].publish(huge)
        self.camera.images.publish(huge)

    def _with_a_wrong_size(self, cloud: PointCloud2) -> PointCloud2:
        sizes = [
            (cloud, "width"),
            (cloud, "height"),
            (cloud, "point_step"),
            (cloud, "row_step"),
            (cloud.fields[1], "offset"),
            (cloud.fields[0], "count"),
        ]
        message, name = sizes[self._rng.integers(len(sizes))]
        setattr(message, name, int(self._rng.choice(WRONG_SIZES)))
        return cloud

    def _send_wild_numbers(self) -> None:
        wild = self._rng.choice(WILD_NUMBERS, (5000, 4))
        cloud = cloud_message(self.sensor.header(), cloud_fields(wild[:, :3]))
        self.sensor.publishers["points"].publish(cloud)
        self._radar.publish(_radar_frame(wild, time.time()))
        self._click(wild[0, :3], frame="")
        self.camera.images.publish(image_message(self.sensor.header(), wild[:100], "32FC1"))

    def _change_the_camera(self) -> None:
        self.sensor.scale = 2 if self.sensor.scale == 1 else 1
        self.sensor.as_images = self._rng.random() < 0.5

    def _search_the_map_and_move_on(self) -> None:
        found = self._harness.call(FindObjects, "segmentation/find", name="table")
        self.counts["objects found in the map"] += len(found.objects)
        self.sensor.move_to(float(self._rng.choice(PLACES)))

    def _jump_back_in_time(self) -> None:
        self.sensor.clock_offset -= self._rng.uniform(1, 1000)
        self._radar.publish(_radar_frame(np.ones((9, 4)), time.time() - 500))

    def _disturb_the_radar(self) -> None:
        self._board.play([self._rng.bytes(300)])
        if self._rng.random() < UNPLUG_CHANCE:
            self._board.unplug()
            self._board.plug()

    def _purge(self) -> None:
        """As the command line would, beside the nodes."""
        for kind in ("scenes", "gestures"):
            with closing(Library(kind, self._harness.library)) as library:
                library.purge()

    def _click(self, point: Floats, frame: str = "camera") -> None:
        click = PointStamped(header=Header(frame_id=frame), point=point_message(point))
        self._clicks.publish(click)

    def _edit(self, kind: type, service: str, name: str) -> None:
        if not self._harness.call(kind, service, name=name).success:
            self.counts["edits refused"] += 1

    def _keep_performing(self) -> None:
        if self._board.playing:
            return
        repeats = round(PERFORMANCE_PERIOD / self._board.period)
        frames = in_frames(performance("hail", self._rng))
        self._board.play(frame for frame in frames for _ in range(repeats))

    def _note_gesture(self, gesture: Gesture) -> None:
        self.gesture_latencies.append(time.time() - seconds(gesture.header.stamp))

    def _note_report(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name.startswith(self._harness.namespace) and "injected" in status.message:
                self.counts["engine failures reported"] += 1


def _radar_frame(points: Floats, frame_time: float) -> PointCloud2:
    return cloud_message(Header(stamp=stamp(frame_time)), radar_fields(points, points[:, 0]))


def _percentiles(latencies: list[float]) -> list[float]:
    return np.percentile(latencies or [0], [50, 99, 100]).round(2).tolist()


def _median_of_each_quarter(values: list[int]) -> list[int]:
    return [int(np.median(part)) for part in np.array_split(values, 4) if len(part)]


def _stop_and_report(harness: NodeHarness, soak: Soak, minutes: float) -> Report:
    signals = {
        "radar": signal.SIGINT,
        "gestures": signal.SIGTERM,
        "segmentation": signal.SIGINT,
        CAMERA_NODE: signal.SIGINT,
    }
    exit_codes = {}
    stop_times = {}
    for name, how in signals.items():
        began = time.monotonic()
        exit_codes[name] = harness.stop(name, how)
        stop_times[name] = round(time.monotonic() - began, 2)
    return {
        "minutes": round(minutes, 1),
        "views sent": soak.sensor.sent_count,
        "views": len(soak.sensor.latencies),
        "gestures": len(soak.gesture_latencies),
        "camera gestures": len(soak.camera.events),
        "edits refused": 0,
        **soak.counts,
        "stale results": soak.sensor.stale_count,
        "tracebacks": sum(harness.log(name).count("Traceback") for name in signals),
        "latency: median, 99%, worst": {
            "view": _percentiles(soak.sensor.latencies),
            "gesture": _percentiles(soak.gesture_latencies),
        },
        "MB in each quarter": {
            name: _median_of_each_quarter([one[name] for one in soak.megabytes])
            for name in soak.pids
        },
        "exit codes": exit_codes,
        "seconds to end": stop_times,
    }


def _has_failed(report: Report) -> bool:
    if report["stale results"] or report["edits refused"] or report["tracebacks"]:
        return True
    if any(report["exit codes"].values()):
        return True
    if report["minutes"] < MIN_MINUTES_FOR_TRENDS:
        return False
    for _, *settled, last in report["MB in each quarter"].values():
        if last > MAX_MEMORY_GROWTH * max(settled):
            return True
    worst_latency = max(worst for *_, worst in report["latency: median, 99%, worst"].values())
    return worst_latency > MAX_LATENCY or max(report["seconds to end"].values()) > MAX_STOP_TIME


def _leave_the_nodes_to_their_defaults() -> None:
    """As a launch does. Only this process, which stands for the drivers, keeps its DDS profile."""
    for name in PROFILE_VARIABLES:
        del os.environ[name]
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


def main(
    minutes: float = 30,
    rounds: Annotated[int, typer.Option(help="In place of --minutes.")] = 0,
    page: Annotated[bool, typer.Option(help="Keep the page open in Chromium.")] = True,
    seed: int = 0,
) -> None:
    with ExitStack() as stack:
        harness = stack.enter_context(NodeHarness())
        _leave_the_nodes_to_their_defaults()
        board = stack.enter_context(EmulatedBoard(harness.folder, 1 / (2 * MAX_RATE)))
        soak = Soak(harness, board, seed)
        if page:
            soak.pids["page"] = stack.enter_context(open_page(harness)).pid
        began = time.monotonic()
        for _ in range(rounds):
            soak.one_round()
        while not rounds and time.monotonic() < began + 60 * minutes:
            soak.one_round()
        soak.await_an_engine_failure()

        report = _stop_and_report(harness, soak, (time.monotonic() - began) / 60)
        print(json.dumps(report))
        if _has_failed(report):
            logs = [harness.log(name)[-SHOWN_LOG_LENGTH:] for name in report["exit codes"]]
            sys.exit("\n".join(["The soak failed. The nodes said:", *logs]))


if __name__ == "__main__":
    typer.run(main)
