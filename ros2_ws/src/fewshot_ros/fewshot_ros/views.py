"""The segmentation node's inputs, a cloud or a camera's images, as one stream in which the newest view wins."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from threading import Condition

from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from fewshot_core.arrays import Floats
from fewshot_core.clouds.bags import seconds
from fewshot_core.clouds.fields import cloud_of
from fewshot_core.clouds.images import cloud_from_images
from fewshot_core.clouds.pointcloud2 import decode_points
from fewshot_ros.inputs import SILENT_AFTER, Input
from fewshot_ros.node import FewshotNode

PAIRED_WITHIN = 0.05  # seconds between a depth image and its colour image; less if frames come faster
UNPAIRED_IMAGES, RECENT_VIEWS = 10, 10


@dataclass(frozen=True)
class View:
    header: Header
    cloud: Callable[[], Floats]  # decodes it; most views are overtaken before that


class Views:
    def __init__(self, node: FewshotNode) -> None:
        self._depths, self._colours = (deque[Image](maxlen=UNPAIRED_IMAGES) for _ in range(2))
        self._info: CameraInfo | None = None
        self._waiting: View | None = None
        self._arrived, self._recent = Condition(), deque[View](maxlen=RECENT_VIEWS)
        self._depth_time, self._tolerance, self.skipped = 0.0, PAIRED_WITHIN, 0
        self._points = Input(node, PointCloud2, "points", self._take_cloud, 1)
        self._depth = Input(node, Image, "depth/image", self._take_depth, 2)
        self._colour = Input(node, Image, "color/image", self._take_colour, 2)
        self._camera = Input(node, CameraInfo, "depth/camera_info", self._take_info, 1)

    def take(self, patience: float) -> View | None:
        with self._arrived:
            self._arrived.wait_for(lambda: self._waiting, patience)
            view, self._waiting = self._waiting, None
            self._recent += [view] if view else []
            return view

    def recent(self) -> list[View]:
        """Those that were taken, and the one that waits; the newest is last."""
        with self._arrived:
            return [*self._recent, *filter(None, [self._waiting])]

    @property
    def is_silent(self) -> bool:
        return min(self._points.quiet_for, self._depth.quiet_for) > SILENT_AFTER

    def complaint(self) -> str | None:
        if not self._depth.is_offered or not self._points.complaint():
            return self._points.complaint()
        if self._depth.complaint() or self._info is None:
            return self._depth.complaint() or self._camera.complaint()
        if self._colour.is_offered and len(self._depths) >= UNPAIRED_IMAGES - 1:
            return (
                self._colour.complaint()
                or "The stamps of depth and colour do not match. Synchronise them in the driver."
            )
        return None

    def _take_cloud(self, message: PointCloud2) -> None:
        self._offer(View(message.header, lambda: cloud_of(decode_points(message))))

    def _take_info(self, info: CameraInfo) -> None:
        self._info = info
        self._pair()

    def _take_depth(self, image: Image) -> None:
        now = seconds(image.header.stamp)
        self._tolerance, self._depth_time = min(PAIRED_WITHIN, abs(now - self._depth_time) / 2 + 1e-3), now
        self._depths.append(image)
        self._pair()

    def _take_colour(self, image: Image) -> None:
        self._colours.append(image)
        self._pair()

    def _pair(self) -> None:
        """Depth waits for its colour, unless the camera has none or has stopped sending it."""
        if (info := self._info) is None or not self._depths:
            return
        pairs = [pair for pair in product(self._depths, self._colours) if _gap(*pair) <= self._tolerance]
        if pairs:
            depth, colour = pairs[-1]
            _drop_through(self._depths, depth)
            _drop_through(self._colours, colour)
            self._offer(View(depth.header, partial(cloud_from_images, depth, info, colour)))
        elif not self._colour.is_offered or (len(self._depths) == UNPAIRED_IMAGES and self._colour.complaint()):
            depth = self._depths.pop()
            self._offer(View(depth.header, partial(cloud_from_images, depth, info, None)))

    def _offer(self, view: View) -> None:
        with self._arrived:
            self.skipped += self._waiting is not None
            self._waiting = view
            self._arrived.notify()


def _gap(first: Image, second: Image) -> float:
    return abs(seconds(first.header.stamp) - seconds(second.header.stamp))


def _drop_through(queue: deque[Image], used: Image) -> None:
    while queue.popleft() is not used:
        pass
