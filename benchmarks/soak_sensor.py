"""The soak's camera."""

import time
from collections import deque

import numpy as np
from fewshot_ros.common.messages import camera_message, cloud_message, image_message, stamp
from fewshot_ros.harness.nodes import NodeHarness
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from fewshot_core.geometry.depth import Camera
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.simulate.room import CAMERA, furnished_room

INPUTS = {
    "points": PointCloud2,
    "depth/image": Image,
    "color/image": Image,
    "depth/camera_info": CameraInfo,
}


class Sensor:
    """Sends views at twice the rate at which they come back, and judges what comes back."""

    def __init__(self, harness: NodeHarness) -> None:
        self._harness = harness
        self.publishers = {
            topic: harness.publisher(kind, topic, 2) for topic, kind in INPUTS.items()
        }
        self.scale, self.as_images, self.clock_offset = 1, False, 0.0
        self._rooms = {scale: furnished_room(3, scale=scale) for scale in (1, 2)}
        self._sent = dict[str, float]()
        self._answered = deque[float](maxlen=8)
        self._last_sent = 0.0
        self._newest = 0.0
        self.latencies, self.count, self.stale = list[float](), 0, 0
        self.forgotten: dict[int, float] = {}  # labels, and since when
        harness.node.create_subscription(PointCloud2, "segmentation", self._judge, 1)
        harness.node.create_timer(0.01, self._send_when_due)

    def header(self) -> Header:
        header = Header(stamp=stamp(time.time() + self.clock_offset), frame_id="camera")
        self._sent[str(header.stamp)] = time.monotonic()
        return header

    def cloud(self) -> PointCloud2:
        room = self._rooms[self.scale]
        cloud = np.dstack([self._camera().unproject(room.depth), room.colours]).astype(np.float32)
        return cloud_message(self.header(), cloud_fields(cloud))

    def _camera(self) -> Camera:
        return Camera.of(
            camera_message(Header(), CAMERA, self._rooms[1].depth.shape),
            self._rooms[self.scale].depth.shape,
        )

    def _send_when_due(self) -> None:
        period = float(np.median(np.diff(self._answered))) / 2 if len(self._answered) > 2 else 0.15
        if (now := time.monotonic()) < self._last_sent + min(period, 0.5):
            return
        self._last_sent = max(self._last_sent + min(period, 0.5), now - 0.1)
        self.count = self.count + 1
        room = self._rooms[self.scale]
        if not self.as_images:
            self.publishers["points"].publish(self.cloud())
            return
        header = self.header()
        self.publishers["depth/camera_info"].publish(
            camera_message(header, self._camera(), room.depth.shape)
        )
        self.publishers["color/image"].publish(
            image_message(header, (255 * room.colours).astype("u1"), "rgb8")
        )
        self.publishers["depth/image"].publish(
            image_message(header, room.depth.astype("f4"), "32FC1")
        )

    def _judge(self, result: PointCloud2) -> None:
        """Stale is a view that comes twice or after a newer one, or has a class forgotten before it was sent."""
        sent = self._sent.pop(str(result.header.stamp), -np.inf)
        labels = np.unique(decode_points(result)["label"][::4]).tolist() if result.width else []
        # Clouds and images travel apart, so at a change from one to the other they may cross.
        self.stale += sent < self._newest - 1 or any(
            self.forgotten.get(label, np.inf) < sent for label in labels
        )
        self._newest = max(self._newest, sent)
        self._answered.append(time.monotonic())
        self.latencies.append(time.monotonic() - sent)
