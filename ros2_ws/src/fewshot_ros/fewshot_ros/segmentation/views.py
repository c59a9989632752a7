"""The segmentation node's inputs, a cloud or a camera's images, as one stream in which the newest view wins."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from threading import Condition
from typing import Any

from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from fewshot_core.geometry.stamps import seconds
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_core.io.pairing import Pair, Pairer
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.io.views import Images, View, view_of_images, view_of_points
from fewshot_ros.common.inputs import SILENT_AFTER, Input
from fewshot_ros.common.node import FewshotNode

RECENT_VIEWS = 10
STALE_AFTER = 2.0  # seconds that a view may wait for its turn


@dataclass(frozen=True)
class Arrival:
    header: Header
    decode: Callable[[], View]  # most views are overtaken before that
    at: float = field(default_factory=time.monotonic)


class Views:
    def __init__(self, node: FewshotNode, transforms: TransformBuffer) -> None:
        self._transforms, self._pairer, self._infos = transforms, Pairer(), dict[str, CameraInfo]()
        self._waiting: Arrival | None = None
        self._unpaired_since: float | None = None
        self._arrived = Condition()
        self._recent = deque[Arrival](maxlen=RECENT_VIEWS)
        self.skipped = 0
        self._points = Input(
            node, PointCloud2, "points", lambda cloud: self._offer(arrival_of(cloud)), 1
        )
        self._depth = Input(node, Image, "depth/image", self._take_depth, 2, "compressedDepth")
        self._colour = Input(node, Image, "color/image", self._take_colour, 2, "compressed")
        self._camera = Input(
            node, CameraInfo, "depth/camera_info", partial(self._take_info, "depth"), 1
        )
        Input(node, CameraInfo, "color/camera_info", partial(self._take_info, "colour"), 1)
        self._uncalibrated: Pair | None = None

    def take(self, patience: float) -> Arrival | None:
        with self._arrived:
            self._arrived.wait_for(lambda: self._waiting, patience)
            arrival, self._waiting = self._waiting, None
            self._recent += [arrival] if arrival else []
        return arrival if arrival and time.monotonic() - arrival.at < STALE_AFTER else None

    def recent(self) -> list[Arrival]:
        """Those that were taken, and the one that waits; the newest is last."""
        with self._arrived:
            return [*self._recent, *filter(None, [self._waiting])]

    @property
    def is_silent(self) -> bool:
        return min(self._points.quiet_for, self._depth.quiet_for) > SILENT_AFTER

    def complaint(self) -> str | None:
        if self.is_silent and not (self._points.is_offered or self._depth.is_offered):
            remedy = (
                "Start the sensor's driver, or name its topics with sensor:=, points:= or depth:=."
            )
            return f"Nothing publishes {self._points.topic} or {self._depth.topic}. {remedy}"
        if not self._depth.is_offered or not self._points.complaint():
            return self._points.complaint()
        if self._depth.complaint() or "depth" not in self._infos:
            return self._depth.complaint() or self._camera.complaint()
        if self._colour.is_offered and self._colour_has_failed:
            unpaired = (
                "The stamps of depth and colour do not match. Synchronise them in the driver."
            )
            return f"Labelling by shape alone. {self._colour.complaint() or unpaired}"
        return None

    @property
    def _colour_has_failed(self) -> bool:
        return (
            self._unpaired_since is not None
            and time.monotonic() - self._unpaired_since > SILENT_AFTER
        )

    def _take_info(self, camera: str, info: CameraInfo) -> None:
        self._infos[camera] = info
        if pair := self._uncalibrated:
            self._offer_images(pair)

    def _take_depth(self, image: Any) -> None:
        """Depth waits for its colour, unless the camera has none or has stopped sending it."""
        self._unpaired_since = self._unpaired_since or time.monotonic()
        if not self._offer_paired(self._pairer.add_depth(image)) and (
            not self._colour.is_offered or self._colour_has_failed
        ):
            self._offer_images((image, None))

    def _take_colour(self, image: Any) -> None:
        self._offer_paired(self._pairer.add_colour(image))

    def _offer_paired(self, pairs: list[Pair]) -> bool:
        if paired := bool(pairs) and pairs[-1][1] is not None:
            self._unpaired_since = None
            self._offer_images(pairs[-1])
        return paired

    def _offer_images(self, pair: Pair) -> None:
        self._uncalibrated = None if "depth" in self._infos else pair
        if not self._uncalibrated:
            depth, colour = pair
            images = Images(depth, self._infos["depth"], colour, self._infos.get("colour"))
            self._offer(
                Arrival(
                    depth.header,
                    partial(view_of_images, seconds(depth.header.stamp), images, self._transforms),
                )
            )

    def _offer(self, arrival: Arrival) -> None:
        with self._arrived:
            self.skipped += self._waiting is not None
            self._waiting = arrival
            self._arrived.notify()


def arrival_of(cloud: PointCloud2) -> Arrival:
    header = cloud.header
    return Arrival(
        header, lambda: view_of_points(seconds(header.stamp), header.frame_id, decode_points(cloud))
    )
