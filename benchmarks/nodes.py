"""Through real ROS processes: latency from stamp to subscriber, memory, and a node's own cost."""

import re
import time
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from fewshot_msgs.msg import Gesture
from fewshot_ros.common.messages import cloud_message
from fewshot_ros.harness.nodes import NodeHarness
from fewshot_ros.harness.sensors import RadarHarness, SceneHarness
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from fewshot_core import GestureRecognizer, Segmentation, Segmenter
from fewshot_core.arrays import Array, Floats
from fewshot_core.bench import workloads
from fewshot_core.bench.timing import seconds_each, spread
from fewshot_core.geometry.poses import transform
from fewshot_core.geometry.stamps import seconds
from fewshot_core.io.fields import cloud_fields, cloud_of
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.library.store import TaughtClass
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.room import MOUNT
from fewshot_core.simulate.show import in_frames
from fewshot_core.viz.painting import labelled_points

CAMERA_RATE = 15  # views a second
TIMED_MESSAGES = 60
LABELLED_HEIGHT = 0.5  # metres below which the made-up result has its class


def camera_points() -> Array:
    return cloud_fields(transform(np.linalg.inv(MOUNT.to_level()), workloads.views()[0]))


def own_cost(harness: NodeHarness) -> str:
    """All that the segmentation node does for a view outside the pipeline, and the levelling."""
    publisher = harness.node.create_publisher(PointCloud2, "unheard", 1)
    labels = (workloads.views()[0][..., 2] < LABELLED_HEIGHT).astype(np.uint16)
    found = Segmentation(labels, labels.astype(np.float32), (TaughtClass("low", 1, ()),))

    def copy(message: PointCloud2) -> None:
        publisher.publish(cloud_message(message.header, decode_points(message)))

    def convert(message: PointCloud2) -> None:
        cloud = cloud_of(decode_points(message))
        transform(MOUNT.to_level(), cloud)
        publisher.publish(cloud_message(message.header, labelled_points(cloud, found)))

    messages = [cloud_message(Header(), camera_points())] * TIMED_MESSAGES
    ours = median(seconds_each(convert, messages))
    plain = median(seconds_each(copy, messages))
    return f"{1000 * ours:.1f} ms, {ours / plain:.1f} times a plain copy and publish"


def collect_latencies(harness: NodeHarness, kind: type, topic: str) -> list[float]:
    """A list of seconds, which grows while the harness waits."""
    latencies: list[float] = []

    def note(message: Any) -> None:
        latencies.append(time.time() - seconds(message.header.stamp))

    harness.node.create_subscription(kind, topic, note, 10)
    return latencies


def teach(library: Path) -> None:
    segmenter = Segmenter(library=library)
    for thing, shots in zip(workloads.THINGS, workloads.examples(), strict=True):
        for cloud, mask in shots:
            segmenter.teach(thing, cloud, mask)
    recognizer = GestureRecognizer(library=library)
    for gesture in range(len(workloads.THINGS)):
        recognizer.teach(str(gesture), *workloads.performances(gesture, workloads.SHOTS, seed=0))


def gesture_frames() -> list[Floats]:
    frames: list[Floats] = []
    for gesture in range(len(workloads.THINGS)):
        for clip in workloads.performances(gesture, 2, seed=1):
            frames += in_frames(clip)
    return frames


def send_view(scenes: SceneHarness, points: Array | None) -> None:
    scenes.results.clear()
    if points is not None:
        scenes.publish({"points": cloud_message(scenes.header("camera"), points)})


def peak_megabytes(process: int) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024


def main() -> None:
    with NodeHarness() as harness, EmulatedBoard(harness.folder) as board:
        print("the node's own cost:", own_cost(harness))
        teach(harness.library)
        mount = harness.folder / "mount.yaml"
        mount.write_text(MOUNT.model_dump_json())
        scenes = SceneHarness(harness, mount=mount)
        radar = RadarHarness(harness, board)
        points = camera_points()
        scenes.show_cloud(points)  # to warm it up
        gestures = collect_latencies(harness, Gesture, "gesture")
        views = collect_latencies(harness, PointCloud2, "segmentation")

        frames = gesture_frames()
        for load, shown in {"no": None, "RGB-D": points, "unorganised": points.ravel()}.items():
            gestures.clear()
            views.clear()
            camera = harness.node.create_timer(1 / CAMERA_RATE, partial(send_view, scenes, shown))
            radar.play(frames)
            camera.cancel()
            view_latency = f" view {spread(views)}" if views else ""
            print(f"with {load} clouds: gesture {spread(gestures)}{view_latency}")

        peak = sum(peak_megabytes(process.pid) for process in harness.processes.values())
        print(f"peak memory of the three nodes: {peak} MB")


if __name__ == "__main__":
    main()
