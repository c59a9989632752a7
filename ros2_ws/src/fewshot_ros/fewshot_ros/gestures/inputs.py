"""The gestures node's input: a radar's points, or a depth camera's images or clouds."""

from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from fewshot_core.arrays import Floats
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.io.views import Images, view_of_images, view_of_points
from fewshot_core.radar.clouds import radar_points_of
from fewshot_ros.common.inputs import COMPRESSED_DEPTH, RADAR_QUEUE_DEPTH, Input, no_camera_warning
from fewshot_ros.common.node import FewshotNode

CAMERA_QUEUE_DEPTH = 15  # frames; a lost one costs little, and each is large

OnFrame = Callable[[Header, Floats], None]


class RadarInput:
    def __init__(self, node: FewshotNode[Any], on_frame: OnFrame) -> None:
        def receive(message: PointCloud2) -> None:
            points = radar_points_of(decode_points(message), node.settings.velocity_field)
            on_frame(message.header, points)

        self.in_use = node.create_input(PointCloud2, "radar/points", receive, RADAR_QUEUE_DEPTH)

    def warning(self) -> str:
        return self.in_use.warning()


class CameraInput:
    """The topics are segmentation's. Where a driver sends both, the images are taken."""

    def __init__(self, node: FewshotNode[Any], on_frame: OnFrame) -> None:
        self._on_frame = on_frame
        self._unit = node.settings.unit
        self._calibration: CameraInfo | None = None
        self._points = node.create_input(PointCloud2, "points", self._on_cloud, CAMERA_QUEUE_DEPTH)
        self._depth = node.create_input(
            Image, "depth/image", self._on_depth, CAMERA_QUEUE_DEPTH, COMPRESSED_DEPTH
        )
        self._info = node.create_input(CameraInfo, "depth/camera_info", self._on_info, 1)

    @property
    def in_use(self) -> Input:
        return self._depth if self._depth.is_offered else self._points

    def warning(self) -> str:
        if not (self._points.is_offered or self._depth.is_offered):
            return no_camera_warning(self._points, self._depth)
        if not self._points.is_silent or not self._depth.is_offered:
            return self._points.warning()
        if self._calibration is None:
            return self._depth.warning() or self._info.warning()
        return self._depth.warning()

    def _on_cloud(self, cloud: PointCloud2) -> None:
        if self._calibration is None or self._depth.is_silent:
            view = view_of_points(0.0, cloud.header.frame_id, decode_points(cloud), self._unit)
            self._on_frame(cloud.header, view.cloud)

    def _on_depth(self, image: Image | CompressedImage) -> None:
        if self._calibration is not None:
            images = Images(image, self._calibration, depth_topic=self._depth.topic)
            view = view_of_images(0.0, images, TransformBuffer(), unit=self._unit)
            self._on_frame(image.header, view.cloud)

    def _on_info(self, info: CameraInfo) -> None:
        self._calibration = info
