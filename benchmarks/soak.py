"""All three nodes at twice the rate that they can take, with teaching, forgetting and faults. Prints a JSON report.

It fails if a node dies, logs a traceback or publishes a stale result; after five minutes or more, also if memory
grows, latency is not bounded, or a node takes over two seconds to end. All input is simulated.
"""

import json
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import typer
from diagnostic_msgs.msg import DiagnosticArray
from fewshot_msgs.action import TeachGesture
from fewshot_msgs.msg import Gesture
from fewshot_msgs.srv import Forget, ListClasses, Restore, TeachObject
from fewshot_ros.common.messages import cloud_message, point_message, stamp
from fewshot_ros.harness.nodes import SHARE, NodeHarness
from geometry_msgs.msg import PointStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import Image, PointCloud2
from soak_sensor import INPUTS, Sensor
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.geometry.stamps import seconds
from fewshot_core.gestures.spotting import HIGHEST_RATE
from fewshot_core.io.fields import cloud_fields, radar_fields
from fewshot_core.library.store import Library
from fewshot_core.scenes.selection import middle_of
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.room import CAMERA, furnished_room
from fewshot_core.simulate.show import in_frames, performance

FAULTY = [sys.executable, str(Path(__file__).with_name("faulty_node.py"))]
SLOWEST, SLOWEST_END, GROWTH = (
    5.0,
    2.0,
    1.05,
)  # seconds from input to result; seconds; of memory after the warm-up


class Soak:
    def __init__(self, harness: NodeHarness, board: EmulatedBoard, seed: int) -> None:
        self._harness = harness
        self._board = board
        self._rng = np.random.default_rng(seed)
        self.counts = Counter[str]()
        library, self._room = harness.folder / "library.db", furnished_room(3)
        GestureRecognizer(library=library).teach(
            "hail", *(performance("hail", self._rng) for _ in range(5))
        )
        Segmenter(library=library).teach("floor", self._room.cloud(), self._room.things == "floor")
        profile = SHARE / "calibration/iwr6843isk-gestures.cfg"
        harness.start(
            "radar", command_port=board.command_port, data_port=board.data_port, profile=profile
        )
        for node in ("gestures", "segmentation"):
            harness.start(node, [*FAULTY, node])
        self._radar = harness.publisher(PointCloud2, "radar/points")
        self._clicks = harness.publisher(PointStamped, "clicked_point")
        self._lessons = ActionClient(harness.node, TeachGesture, "gesture/teach")
        self.sensor = Sensor(harness)
        self.gesture_latencies, self.prototypes = list[float](), list[dict[str, int]]()
        harness.node.create_subscription(Gesture, "gesture", self._note_gesture, 10)
        harness.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_reports, 10)
        for topic in ("gesture/markers", "segmentation/markers"):
            harness.node.create_subscription(MarkerArray, topic, lambda _: None, 1, raw=True)
        harness.node.create_timer(0.05, self._keep_performing)

    def one_round(self) -> None:
        steps: list[Callable[[], object]] = [
            self._teach_and_forget_an_object, self._teach_and_forget_a_gesture,
            self._lie_about_sizes, self._send_wild_numbers,
            self._change_the_camera, self._jump_back, self._restart_publishers, self._disturb_the_radar, self._purge,
        ]  # fmt: skip
        for index in self._rng.permutation(len(steps)):
            steps[index]()
            self._await_a_view()
        self.prototypes.append(
            {name: _resident(process.pid) for name, process in self._harness.processes.items()}
        )

    def await_an_engine_failure(self) -> None:
        self._harness.wait("a failed engine call", lambda: self.counts["engine failures reported"])
        self._await_a_view()

    def _await_a_view(self) -> None:
        before = len(self.sensor.latencies)
        self._harness.wait("another view", lambda: len(self.sensor.latencies) > before + 1)

    def _teach_and_forget_an_object(self) -> None:
        name = str(self._rng.choice(["sofa", "chair"]))
        spot = CAMERA.unproject(self._room.depth)[middle_of(self._room.things == name)]
        self._clicks.publish(
            PointStamped(header=Header(frame_id="camera"), point=point_message(spot))
        )
        self._await_a_view()
        self.sensor.forgotten.clear()
        if self._harness.call(TeachObject, "segmentation/teach", name=name).success:
            self.counts["examples taught"] += 1
            self._await_a_view()
            labels = {
                one.name: one.id
                for one in self._harness.call(ListClasses, "segmentation/list").classes
            }
            for kind, service in [(Forget, "forget"), (Restore, "restore"), (Forget, "forget")]:
                self.counts["edits refused"] += not self._harness.call(
                    kind, f"segmentation/{service}", name=name
                ).success
            self.sensor.forgotten[labels[name]] = time.monotonic()

    def _teach_and_forget_a_gesture(self) -> None:
        self._harness.wait("gesture/teach", self._lessons.server_is_ready)
        lesson = self._harness.result(
            "a lesson", self._lessons.send_goal_async(TeachGesture.Goal(name="new", repetitions=1))
        )
        if self._harness.result("a lesson's end", lesson.get_result_async()).result.success:
            self.counts["gestures taught"] += 1
            self.counts["edits refused"] += not self._harness.call(
                Forget, "gesture/forget", name="new"
            ).success

    def _lie_about_sizes(self) -> None:
        radar = cloud_message(
            Header(stamp=stamp(time.time())), radar_fields(np.ones((9, 4)), np.ones(9))
        )
        for publisher, message in [
            (self.sensor.publishers["points"], self.sensor.cloud()),
            (self._radar, radar),
        ]:
            lied_to, name = [
                (message, "width"),
                (message, "height"),
                (message, "point_step"),
                (message, "row_step"),
                (message.fields[1], "offset"),
                (message.fields[0], "count"),
            ][self._rng.integers(6)]
            setattr(lied_to, name, int(self._rng.choice([0, 3, 1000, 2**32 - 1])))
            publisher.publish(message)
        self.sensor.publishers["depth/image"].publish(
            Image(header=self.sensor.header(), height=2**31, width=7, encoding="16UC1")
        )

    def _send_wild_numbers(self) -> None:
        wild = self._rng.choice(
            np.array([np.nan, np.inf, -np.inf, 3e38, 1e4, 0, 1, 2], np.float32), (5000, 4)
        )
        self.sensor.publishers["points"].publish(
            cloud_message(self.sensor.header(), cloud_fields(wild[:, :3]))
        )
        self._radar.publish(
            cloud_message(Header(stamp=stamp(time.time())), radar_fields(wild, wild[:, 0]))
        )
        self._clicks.publish(PointStamped(point=point_message(wild[0, :3])))

    def _change_the_camera(self) -> None:
        self.sensor.scale, self.sensor.as_images = 3 - self.sensor.scale, self._rng.random() < 0.5

    def _jump_back(self) -> None:
        self.sensor.clock_offset -= self._rng.uniform(1, 1000)
        self._radar.publish(
            cloud_message(
                Header(stamp=stamp(time.time() - 500)), radar_fields(np.ones((9, 4)), np.ones(9))
            )
        )

    def _restart_publishers(self) -> None:
        for topic, kind in INPUTS.items():
            self._harness.node.destroy_publisher(self.sensor.publishers[topic])
            self.sensor.publishers[topic] = self._harness.node.create_publisher(kind, topic, 2)

    def _disturb_the_radar(self) -> None:
        self._board.play([self._rng.bytes(300)])
        if self._rng.random() < 0.3:
            self._board.unplug()
            self._board.plug()

    def _purge(self) -> None:
        """As the command line would, beside the nodes."""
        for kind in ("scenes", "gestures"):
            with closing(Library(kind, self._harness.folder / "library.db")) as library:
                library.purge()

    def _keep_performing(self) -> None:
        if not self._board.playing:
            repeats = round(0.1 / self._board.period)
            self._board.play(
                frame for frame in in_frames(performance("hail", self._rng)) for _ in range(repeats)
            )

    def _note_gesture(self, gesture: Gesture) -> None:
        self.gesture_latencies.append(time.time() - seconds(gesture.header.stamp))

    def _note_reports(self, report: Any) -> None:
        for status in report.status:
            self.counts["engine failures reported"] += (
                status.name.startswith(self._harness.namespace) and "injected" in status.message
            )


def _resident(process: int) -> int:
    return (
        int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) // 1024
    )


def _spread(latencies: list[float]) -> list[float]:
    return np.percentile(latencies or [0], [50, 99, 100]).round(2).tolist()


def _end(harness: NodeHarness) -> dict[str, tuple[int, float]]:
    endings = {}
    for name, how in zip(
        list(harness.processes), [signal.SIGINT, signal.SIGTERM, signal.SIGINT], strict=True
    ):
        began = time.monotonic()
        endings[name] = harness.stop(name, how), round(time.monotonic() - began, 2)
    return endings


def main(
    minutes: float = 30, rounds: int = typer.Option(0, help="In place of --minutes."), seed: int = 0
) -> None:
    with (
        NodeHarness() as harness,
        EmulatedBoard(harness.folder, period=1 / (2 * HIGHEST_RATE)) as board,
    ):
        soak, began = Soak(harness, board, seed), time.monotonic()
        while len(soak.prototypes) < rounds if rounds else time.monotonic() < began + 60 * minutes:
            soak.one_round()
        soak.await_an_engine_failure()
        lasted, endings = (time.monotonic() - began) / 60, _end(harness)
        logs = [harness.log(name) for name in endings]
    quarters = {
        name: [
            int(np.median(part))
            for part in np.array_split([one[name] for one in soak.prototypes], 4)
            if len(part)
        ]
        for name in endings
    }
    latencies = {"view": _spread(soak.sensor.latencies), "gesture": _spread(soak.gesture_latencies)}
    report = {
        "minutes": round(lasted, 1), "views sent": soak.sensor.count, "views": len(soak.sensor.latencies),
        "gestures": len(soak.gesture_latencies), **soak.counts, "stale results": soak.sensor.stale,
        "tracebacks": sum(log.count("Traceback") for log in logs), "latency: median, 99%, worst": latencies,
        "MB in each quarter": quarters, "exit codes": {name: code for name, (code, _) in endings.items()},
        "seconds to end": {name: took for name, (_, took) in endings.items()},
    }  # fmt: skip
    print(json.dumps(report))
    failures = [
        soak.sensor.stale,
        soak.counts["edits refused"],
        report["tracebacks"],
        *(code for code, _ in endings.values()),
    ]
    if lasted >= 5:
        failures += [sizes[-1] > GROWTH * max(sizes[1:-1]) for sizes in quarters.values()]
        failures += [spread[-1] > SLOWEST for spread in latencies.values()]
        failures += [took > SLOWEST_END for _, took in endings.values()]
    if any(failures):
        sys.exit("The soak failed. The nodes said:\n" + "\n".join(log[-6000:] for log in logs))


if __name__ == "__main__":
    typer.run(main)
