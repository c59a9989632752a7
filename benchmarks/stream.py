"""Real recordings through the segmentation node at the sensor's rate, with the map and people.

The player, the node and the subscriber all run on this machine, with the launch's DDS profile.
"""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer
from fewshot_msgs.msg import Objects
from fewshot_ros.common.messages import (
    camera_message,
    cloud_message,
    image_message,
    stamp,
    transform_message,
)
from fewshot_ros.harness.nodes import NodeHarness
from fewshot_ros.harness.sensors import SceneHarness
from processes import megabytes
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from streets import streets_of, taught_segmenter
from tf2_msgs.msg import TFMessage
from walk import Walk

from fewshot_core import Segmenter
from fewshot_core.arrays import Floats, Ints
from fewshot_core.cli.evaluate import print_scores
from fewshot_core.geometry.grid import voxels_of
from fewshot_core.geometry.poses import transform
from fewshot_core.geometry.stamps import seconds
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.scenes.inputs import has_return
from fewshot_core.training.scenes.datasets import Scans

FIXED_FRAME = "odom"
SIZE = (640, 480)
SCORED = np.s_[::7]  # of a view's points
VOTING_VOXEL = 0.05  # metres
WARM_UP = 20  # frames
SETTLING_TIME = 1.5  # seconds
CUTS = 10
SHOT_LENGTH = 20  # frames on either side of a cut
LAPS = 10  # up and down a street

app = typer.Typer(help=__doc__)


class Frame(NamedTuple):
    messages: dict[str, Any]  # by topic
    pose: Floats


class Result(NamedTuple):
    labels: Ints  # of the scored points
    latency: float  # seconds


class Player:
    def __init__(self, harness: NodeHarness, rate: float, **parameters: Any) -> None:
        self.carried_count = 0
        self._harness = harness
        self._rate = rate
        self._scenes = SceneHarness(harness, listens=False, fixed_frame=FIXED_FRAME, **parameters)
        self._results: dict[float, Result] = {}  # by stamp
        harness.node.create_subscription(PointCloud2, "segmentation", self._note_labels, 10)
        harness.node.create_subscription(Objects, "segmentation/objects", self._note_objects, 10)

    def warm_up(self, frames: Sequence[Frame]) -> None:
        self._harness.wait("a first result", lambda: any(self.play(frames[:WARM_UP])))
        self.play(frames[:WARM_UP])

    def play(self, frames: Sequence[Frame]) -> list[Result | None]:
        self.carried_count = 0
        stamps: list[float] = []

        def send_next() -> None:
            if len(stamps) < len(frames):
                stamps.append(self._send(frames[len(stamps)]))

        timer = self._harness.node.create_timer(1 / self._rate, send_next)
        self._harness.wait("the last frame", lambda: len(stamps) == len(frames))
        self._harness.pause(SETTLING_TIME)
        self._harness.node.destroy_timer(timer)
        return [self._results.get(one) for one in stamps]

    def figures(self, results: Sequence[Result | None]) -> dict[str, float]:
        latencies = [1000 * result.latency for result in results if result]
        return {
            "results_a_second": self._rate * len(latencies) / len(results),
            "carried_a_second": self._rate * self.carried_count / len(results),
            "median_latency_ms": float(np.median(latencies)),
            "worst_latency_ms": max(latencies),
            "node_mb": megabytes(self._harness.processes["segmentation"].pid),
        }

    def _send(self, frame: Frame) -> float:
        header = Header(stamp=stamp(time.time()), frame_id="sensor")
        fixed = Header(stamp=header.stamp, frame_id=FIXED_FRAME)
        tf = TFMessage(transforms=[transform_message(fixed, header.frame_id, frame.pose)])
        for message in frame.messages.values():
            message.header = header
        self._scenes.publish({"/tf": tf, **frame.messages})
        return seconds(header.stamp)

    def _note_labels(self, cloud: PointCloud2) -> None:
        sent_at = seconds(cloud.header.stamp)
        labels = decode_points(cloud)["label"].reshape(-1)[SCORED].copy()
        self._results[sent_at] = Result(labels, time.time() - sent_at)

    def _note_objects(self, objects: Objects) -> None:
        self.carried_count += objects.carried


@app.command()
def camera(folder: Path, rate: float = 30.0, backend: str = "cpu") -> None:
    """A walk, enlarged to 640 x 480.

    It has no true label for each point. In its place stands the vote of all analysed frames.
    """
    walk = Walk(folder)
    with NodeHarness() as harness:
        walk.taught_segmenter(harness.library)
        segmenter = Segmenter(library=harness.library, sensor="camera", builtin=True)
        filmed = [_filmed(walk, name, segmenter) for name in walk.stamps]
        frames, xyz, analysed = zip(*filmed, strict=True)
        player = Player(harness, rate, backend=backend)
        player.warm_up(frames)
        results = player.play(frames)
        figures = player.figures(results)
        delays = _new_object_delays(player, frames, np.array(analysed), rate)

    score = _scorer(np.array(xyz), np.array(analysed))
    answered = [number for number, result in enumerate(results) if result]
    figures["analysed_miou"] = score(answered, np.array(analysed)[answered])
    figures["streamed_miou"] = score(answered, np.array([one.labels for one in results if one]))
    figures["median_new_object_ms"] = 1000 * float(np.median(delays))
    figures["worst_new_object_ms"] = 1000 * max(delays)
    print_scores(figures)


@app.command()
def lidar(taught: Path, asked: Path, rate: float = 10.0, backend: str = "cpu") -> None:
    """The first street of ASKED, back and forth. The node has one core."""
    scans = Scans(asked)
    street = [_scanned(scans, name) for name in streets_of(scans)[0]]
    frames = LAPS * [*street, *street[-2:0:-1]]
    with NodeHarness() as harness:
        taught_segmenter(Scans(taught), harness.library)
        node_core, *other_cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [node_core])
        player = Player(harness, rate, sensor_kind="lidar", threads=1, backend=backend)
        os.sched_setaffinity(0, other_cores)
        player.warm_up(frames)
        print_scores(player.figures(player.play(frames)))


def _filmed(walk: Walk, name: str, segmenter: Segmenter) -> tuple[Frame, Floats, Ints]:
    """Also the scored points, and their labels when the frame is analysed alone."""
    camera, depth, colours = walk.resized(name, SIZE)
    messages = {
        "depth/camera_info": camera_message(Header(), camera, depth.shape),
        "color/image": image_message(Header(), colours, "rgb8"),
        "depth/image": image_message(Header(), depth, "16UC1"),
    }
    xyz = transform(walk.pose(name), camera.unproject(depth / 1000)).astype(np.float32)
    found = segmenter.segment(np.dstack([xyz, colours / np.float32(255)]))
    labels = np.array([0, *(one.label for one in found.classes)])[found.labels.ravel()[SCORED]]
    return Frame(messages, walk.pose(name)), xyz.reshape(-1, 3)[SCORED].copy(), labels


def _scanned(scans: Scans, name: str) -> Frame:
    cloud, _ = scans.load(name)
    cloud[:, 2] -= scans.height(name)
    return Frame({"points": cloud_message(Header(), cloud_fields(cloud))}, scans.pose(name))


def _scorer(xyz: Floats, analysed: Ints) -> Callable[[list[int], Ints], float]:
    """Gives the mIoU of some frames' labels."""
    is_valid = has_return(xyz)
    labels, said = np.unique(analysed[is_valid], return_inverse=True)
    voxel, member = voxels_of(xyz[is_valid], VOTING_VOXEL)
    votes = np.zeros((len(member), len(labels)))
    np.add.at(votes, (voxel, said), 1)
    voted = np.zeros_like(analysed)
    voted[is_valid] = labels[votes.argmax(1)][voxel]

    def miou(frames: list[int], found: Ints) -> float:
        masks = [(found == one, voted[frames] == one) for one in np.unique(voted) if one]
        return 100 * float(
            np.mean([(one & true).sum() / (one | true).sum() for one, true in masks])
        )

    return miou


def _new_object_delays(
    player: Player, frames: Sequence[Frame], analysed: Ints, rate: float
) -> list[float]:
    """From a cut to the first class, until half of it is labelled. The shot before lacks it."""
    is_it = analysed == 1
    shares = np.lib.stride_tricks.sliding_window_view(is_it.mean(1), SHOT_LENGTH)
    without = int(shares.max(1).argmin())
    showing = int(shares.min(1).argmax())
    film = [*frames[without:][:SHOT_LENGTH], *frames[showing:][:SHOT_LENGTH]]
    delays = []
    for _ in range(CUTS):
        times = [
            number / rate + result.latency
            for number, result in enumerate(player.play(film)[SHOT_LENGTH:])
            if result and np.mean(result.labels[is_it[showing + number]] == 1) > 0.5
        ]
        delays.append(min(times, default=np.inf))
    return delays


if __name__ == "__main__":
    app()
