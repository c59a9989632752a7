"""Through real ROS processes: latency from stamp to subscriber, memory, and the segmentation node's own cost."""

import re
import time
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
from fewshot_core.arrays import Array
from fewshot_core.bench import workloads
from fewshot_core.bench.timing import seconds_each, spread
from fewshot_core.geometry.poses import transform
from fewshot_core.geometry.stamps import seconds
from fewshot_core.io.fields import cloud_of, packed_rgb, with_fields
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.library.store import TaughtClass
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.room import MOUNT
from fewshot_core.simulate.show import in_frames
from fewshot_core.viz.painting import labelled_points

CAMERA_RATE = 15


def camera_points() -> Array:
    cloud = transform(np.linalg.inv(MOUNT.to_level()), workloads.views()[0])
    return with_fields(
        x=cloud[..., 0], y=cloud[..., 1], z=cloud[..., 2], rgb=packed_rgb(255 * cloud[..., 3:])
    )


def own_cost(harness: NodeHarness) -> str:
    """All that the node does for a view, but for `segment`."""
    message = cloud_message(Header(), camera_points())
    publisher = harness.node.create_publisher(PointCloud2, "unheard", 1)
    labels = (workloads.views()[0][..., 2] < 0.5).astype(np.uint16)
    found = Segmentation(labels, labels.astype(np.float32), (TaughtClass("low", 1, ()),), 0.05, {})

    def plain(message: PointCloud2) -> None:
        publisher.publish(cloud_message(message.header, decode_points(message)))

    def ours(message: PointCloud2) -> None:
        cloud = cloud_of(decode_points(message))
        transform(MOUNT.to_level(), cloud)
        publisher.publish(cloud_message(message.header, labelled_points(cloud, found)))

    slow, fast = (median(seconds_each(work, [message] * 60)) for work in (ours, plain))
    return f"{1000 * slow:.1f} ms, {slow / fast:.1f} times a plain copy and publish"


def latencies(harness: NodeHarness, kind: Any, topic: str) -> list[float]:
    found: list[float] = []

    def note(message: Any) -> None:
        found.append(time.time() - seconds(message.header.stamp))

    harness.node.create_subscription(kind, topic, note, 10)
    return found


def teach(library: Path) -> None:
    segmenter, recognizer = Segmenter(library=library), GestureRecognizer(library=library)
    for number, (thing, shots) in enumerate(
        zip(workloads.THINGS, workloads.examples(), strict=True)
    ):
        recognizer.teach(str(number), *workloads.performances(number, workloads.SHOTS, seed=0))
        for cloud, mask in shots:
            segmenter.teach(thing, cloud, mask)


def main() -> None:
    with NodeHarness() as harness, EmulatedBoard(harness.folder) as board:
        print("the node's own cost:", own_cost(harness))
        teach(harness.folder / "library.db")
        (harness.folder / "mount.yaml").write_text(MOUNT.model_dump_json())
        scenes, points = SceneHarness(harness, mount=harness.folder / "mount.yaml"), camera_points()
        radar, gestures = RadarHarness(harness, board), latencies(harness, Gesture, "gesture")
        scenes.show_cloud(points)
        views = latencies(harness, PointCloud2, "segmentation")
        frames = [
            frame
            for number in range(5)
            for clip in workloads.performances(number, 2, seed=1)
            for frame in in_frames(clip)
        ]
        for load, shown in {"no": None, "RGB-D": points, "unorganised": points.ravel()}.items():
            gestures.clear()
            views.clear()
            camera = harness.node.create_timer(
                1 / CAMERA_RATE, lambda shown=shown: show(scenes, shown)
            )
            radar.play(frames)
            camera.cancel()
            print(
                f"with {load} clouds: gesture {spread(gestures)}",
                f"view {spread(views)}" if views else "",
            )
        peaks = [
            re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{node.pid}/status").read_text())[0]
            for node in harness.processes.values()
        ]
        print(f"peak memory of the three nodes: {sum(map(int, peaks)) // 1024} MB")


def show(scenes: SceneHarness, points: Array | None) -> None:
    scenes.results.clear()
    if points is not None:
        scenes.publish({"points": cloud_message(scenes.header("camera"), points)})


if __name__ == "__main__":
    main()
