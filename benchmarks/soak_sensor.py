"""The soak's camera, before which two people walk in circles."""

import math
import sys
import time
from collections import deque

import numpy as np
from fewshot_ros.common.inputs import LATCHED
from fewshot_ros.common.messages import (
    camera_message,
    cloud_message,
    image_message,
    stamp,
    transform_message,
)
from fewshot_ros.harness.nodes import NodeHarness
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from fewshot_core.geometry.depth import Camera
from fewshot_core.io.camera_info import camera_of
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.simulate import figures
from fewshot_core.simulate.parts import moved
from fewshot_core.simulate.room import CAMERA, MOUNT, RenderedRoom, furnished_room
from fewshot_core.simulate.visitors import with_people

INPUTS = {
    "points": PointCloud2,
    "depth/image": Image,
    "color/image": Image,
    "depth/camera_info": CameraInfo,
}
ROOM_SEED = 3
FIXED_FRAME = "odom"
QUEUE_DEPTH = 2
TICK = 0.01  # seconds
FIRST_PERIOD = 0.15  # seconds between views, until some have come back
PERIODS = (1 / 30, 0.5)  # seconds; the shortest and the longest
MAX_BACKLOG = 0.1  # seconds of views that are made up for when this process is late
RATE_WINDOW = 8  # answers
MAX_CROSSING = 1.0  # seconds; clouds and images travel apart, so at a change they may cross
CIRCLES = ((2.6, 0.8), (3.2, -0.8))  # their centres, in metres
RADIUS = 0.5  # metres
STEPS = 40  # round a circle
STEP_PERIOD = 0.1  # seconds


class Sensor:
    """Sends views twice as fast as they come back, up to 30 Hz, and judges what comes back."""

    def __init__(self, harness: NodeHarness) -> None:
        self.scale = 1  # of the resolution: 1 or 2
        self.as_images = False
        self.clock_offset = 0.0  # seconds
        self.forgotten_at: dict[int, float] = {}  # by label

        self.sent_count = 0
        self.stale_count = 0
        self.latencies: list[float] = []

        self._node = harness.node
        self._films = {scale: _film(furnished_room(ROOM_SEED, scale=scale)) for scale in (1, 2)}
        self._sent_at: dict[str, float] = {}  # by stamp
        self._answered_at = deque[float](maxlen=RATE_WINDOW)
        self._last_sent = 0.0
        self._newest_answered = 0.0  # when that view was sent

        self.publishers = {
            topic: harness.publisher(kind, topic, QUEUE_DEPTH) for topic, kind in INPUTS.items()
        }
        self._tf = harness.publisher(TFMessage, "/tf_static", LATCHED)
        self.move_to(0.0)
        harness.node.create_subscription(PointCloud2, "segmentation", self._judge, 1)
        harness.node.create_timer(TICK, self._send_when_due)

    def header(self) -> Header:
        header = Header(stamp=stamp(time.time() + self.clock_offset), frame_id="camera")
        self._sent_at[str(header.stamp)] = time.monotonic()
        return header

    def cloud(self) -> PointCloud2:
        room = self._room()
        cloud = np.dstack([self._camera().unproject(room.depth), room.colours])
        return cloud_message(self.header(), cloud_fields(cloud.astype(np.float32)))

    def move_to(self, x: float) -> None:
        """As a static transform, which holds however the clock jumps."""
        pose = MOUNT.to_level()
        pose[0, 3] = x
        link = transform_message(Header(frame_id=FIXED_FRAME), "camera", pose)
        self._tf.publish(TFMessage(transforms=[link]))

    def restart_publishers(self) -> None:
        for topic, kind in INPUTS.items():
            self._node.destroy_publisher(self.publishers[topic])
            self.publishers[topic] = self._node.create_publisher(kind, topic, QUEUE_DEPTH)

    def _room(self) -> RenderedRoom:
        return self._films[self.scale][int(time.monotonic() / STEP_PERIOD) % STEPS]

    def _camera(self) -> Camera:
        info = camera_message(Header(), CAMERA, self._films[1][0].depth.shape)
        return camera_of(info, self._room().depth.shape)

    def _period(self) -> float:
        if len(self._answered_at) < 3:
            return FIRST_PERIOD
        return float(np.clip(np.median(np.diff(self._answered_at)) / 2, *PERIODS))

    def _send_when_due(self) -> None:
        now = time.monotonic()
        due = self._last_sent + self._period()
        if now < due:
            return
        self._last_sent = max(due, now - MAX_BACKLOG)
        self.sent_count += 1
        if self.as_images:
            self._send_images()
        else:
            self.publishers["points"].publish(self.cloud())

    def _send_images(self) -> None:
        room = self._room()
        header = self.header()
        messages = {
            "depth/camera_info": camera_message(header, self._camera(), room.depth.shape),
            "color/image": image_message(header, (255 * room.colours).astype(np.uint8), "rgb8"),
            "depth/image": image_message(header, room.depth.astype(np.float32), "32FC1"),
        }
        for topic, message in messages.items():
            self.publishers[topic].publish(message)

    def _judge(self, result: PointCloud2) -> None:
        """Stale is a view that comes twice, or after a newer one, or with a forgotten class."""
        now = time.monotonic()
        sent_at = self._sent_at.pop(str(result.header.stamp), -math.inf)
        labels = np.unique(decode_points(result)["label"][::4]).tolist() if result.width else []
        lateness = self._newest_answered - sent_at
        if lateness > MAX_CROSSING:
            self._note_stale(result, f"came after a view that was sent {lateness:.2f} s later")
        elif any(self.forgotten_at.get(label, math.inf) < sent_at for label in labels):
            self._note_stale(result, "has a forgotten class")
        self._newest_answered = max(self._newest_answered, sent_at)
        self._answered_at.append(now)
        self.latencies.append(now - sent_at)

    def _note_stale(self, result: PointCloud2, fault: str) -> None:
        self.stale_count += 1
        print(f"Stale: a view of {result.width} x {result.height} {fault}.", file=sys.stderr)


def _film(room: RenderedRoom) -> list[RenderedRoom]:
    people = [figures.person(np.random.default_rng(seed)) for seed in (2, 3)]
    film = []
    for angle in np.linspace(0, math.tau, STEPS, endpoint=False):
        spots = np.add(CIRCLES, [RADIUS * math.cos(angle), RADIUS * math.sin(angle)]).tolist()
        placed = zip(people, spots, strict=True)
        heading = angle + math.pi / 2
        film.append(with_people(room, [moved(one, x, y, yaw=heading) for one, (x, y) in placed]))
    return film
