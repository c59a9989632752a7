"""The node's inputs, a cloud or a camera's images, as one queue in which the newest view wins."""

import time
from functools import partial
from threading import Condition
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from fewshot_core.errors import InputError
from fewshot_core.geometry.stamps import seconds
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_core.io.pairing import Pair, Pairer
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.io.views import Images, View, view_of_images, view_of_points
from fewshot_ros.common.diagnostics import MAX_SILENCE
from fewshot_ros.common.inputs import COMPRESSED_DEPTH, no_camera_warning
from fewshot_ros.common.node import FewshotNode
from fewshot_ros.segmentation.recent_views import Arrival, RecentViews

MAX_VIEW_AGE = 2.0  # seconds that a view may wait for its turn
COMPRESSED_COLOUR = [(CompressedImage, ""), (CompressedImage, "compressed")]


class ViewQueue:
    def __init__(self, node: FewshotNode[Any], transforms: TransformBuffer, unit: str) -> None:
        self.skipped = 0  # views that were overtaken
        self._transforms = transforms
        self._unit = unit
        self._changed = Condition()
        self._waiting: Arrival | None = None
        self._taken = RecentViews()

        self._pairer = Pairer()
        self._unpaired_since: float | None = None
        self._awaiting_info: Pair | None = None
        self._depth_info: CameraInfo | None = None
        self._colour_info: CameraInfo | None = None

        self._points = node.create_input(PointCloud2, "points", self._on_cloud, 1)
        self._depth = node.create_input(Image, "depth/image", self._on_depth, 2, COMPRESSED_DEPTH)
        self._colour = node.create_input(
            Image, "color/image", self._on_colour, 2, COMPRESSED_COLOUR
        )
        self._info = node.create_input(CameraInfo, "depth/camera_info", self._on_depth_info, 1)
        node.create_input(CameraInfo, "color/camera_info", self._on_colour_info, 1)
        self._inputs = [self._points, self._depth, self._colour]

    def take(self, timeout: float) -> Arrival | None:
        """The view that waits to be labelled, unless it has waited too long."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, timeout)
            arrival = self._waiting
            if arrival is None:
                return None
            self._waiting = None
            self._taken.add(arrival)
        if time.monotonic() - arrival.received_at > MAX_VIEW_AGE:
            return None
        return arrival

    def newest(self) -> Arrival:
        """However old it is: a paused bag's view will do for clicks."""
        return self._recent()[-1]

    def current(self) -> Arrival:
        """The newest, if the sensor is still sending."""
        if self._is_silent():
            raise self._no_view()
        return self.newest()

    def stamped(self, header: Header) -> Arrival:
        """The recent view with this header's stamp. A stamp of zero means the current one."""
        if not seconds(header.stamp):
            return self.current()
        recent = self._recent()
        for arrival in reversed(recent):
            if arrival.header.stamp == header.stamp:
                return arrival
        span = recent[-1].received_at - recent[0].received_at
        raise InputError(
            f"No recent view has the mask's stamp. Those of the last {span:.0f} s are kept."
            " Use a stamp from `segmentation`, or zero for the newest."
        )

    def of_cloud(self, cloud: PointCloud2) -> Arrival:
        def decode() -> View:
            points = decode_points(cloud)
            header = cloud.header
            return view_of_points(seconds(header.stamp), header.frame_id, points, self._unit)

        return Arrival(cloud.header, decode, len(cloud.data))

    def warning(self) -> str:
        """What is wrong with the inputs, with the remedy. Empty if nothing is."""
        if self._is_silent() and not (self._points.is_offered or self._depth.is_offered):
            return no_camera_warning(self._points, self._depth)
        if not self._points.is_silent or not self._depth.is_offered:
            return self._points.warning()
        if self._depth.is_silent:
            return self._depth.warning()
        if self._depth_info is None:
            return self._info.warning()
        if self._colour.is_offered and self._colour_has_failed():
            unpaired = (
                "The stamps of depth and colour do not match. Synchronise them in the driver."
            )
            cause = self._colour.warning() or self.loss_warning() or unpaired
            return f"Labelling by shape alone. {cause}"
        return ""

    def loss_warning(self) -> str:
        """Of the first input that is losing its messages, as the remedy is the same for all."""
        return next(filter(None, (one.losses.warning() for one in self._inputs)), "")

    @property
    def lost(self) -> int:
        """Messages that never arrived, unlike the views that were `skipped`."""
        return sum(one.losses.count for one in self._inputs)

    def _on_cloud(self, cloud: PointCloud2) -> None:
        self._put(self.of_cloud(cloud))

    def _on_depth(self, image: Image | CompressedImage) -> None:
        """Depth waits for its colour, unless the camera has none or has stopped sending it."""
        if self._unpaired_since is None:
            self._unpaired_since = time.monotonic()
        if self._put_newest_pair(self._pairer.add_depth(image)):
            return
        if not self._colour.is_offered or self._colour_has_failed():
            self._put_images((image, None))

    def _on_colour(self, image: Image | CompressedImage) -> None:
        self._put_newest_pair(self._pairer.add_colour(image))

    def _on_depth_info(self, info: CameraInfo) -> None:
        self._depth_info = info
        if self._awaiting_info:
            self._put_images(self._awaiting_info)

    def _on_colour_info(self, info: CameraInfo) -> None:
        self._colour_info = info

    def _put_newest_pair(self, pairs: list[Pair]) -> bool:
        """Whether there was a depth image with its colour."""
        if not pairs:
            return False
        _, colour = pairs[-1]
        if colour is None:
            return False
        self._unpaired_since = None
        self._put_images(pairs[-1])
        return True

    def _put_images(self, pair: Pair) -> None:
        if self._depth_info is None:
            self._awaiting_info = pair
            return
        self._awaiting_info = None
        depth, colour = pair
        images = Images(
            depth,
            self._depth_info,
            colour,
            self._colour_info,
            self._depth.topic,
            self._colour.topic,
        )
        view_time = seconds(depth.header.stamp)
        decode = partial(view_of_images, view_time, images, self._transforms, unit=self._unit)
        size = sum(len(image.data) for image in pair if image is not None)
        self._put(Arrival(depth.header, decode, size))

    def _put(self, arrival: Arrival) -> None:
        with self._changed:
            if self._waiting is not None:
                self.skipped += 1
            self._waiting = arrival
            self._changed.notify()

    def _recent(self) -> list[Arrival]:
        """Those that were taken, then the one that waits."""
        with self._changed:
            arrivals = list(self._taken)
            if self._waiting is not None:
                arrivals.append(self._waiting)
        if not arrivals:
            raise self._no_view()
        return arrivals

    def _no_view(self) -> InputError:
        reason = self.warning() or "Wait for the sensor."
        return InputError(f"There is no current view to teach from. {reason}")

    def _is_silent(self) -> bool:
        return self._points.is_silent and self._depth.is_silent

    def _colour_has_failed(self) -> bool:
        if self._unpaired_since is None:
            return False
        return time.monotonic() - self._unpaired_since > MAX_SILENCE
