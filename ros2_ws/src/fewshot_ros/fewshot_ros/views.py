"""The segmentation node's inputs, a cloud or a camera's images, as one stream in which the newest view wins."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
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

PAIRED_WITHIN = 0.04  # seconds between a depth image and its colour image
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
        self.skipped = 0
        self._points = Input(node, PointCloud2, "points", self._take_cloud, 1)
        self._depth = Input(node, Image, "depth/image", lambda image: self._take_image(self._depths, image), 2)
        self._colour = Input(node, Image, "color/image", lambda image: self._take_image(self._colours, image), 2)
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
        if len(self._depths) == UNPAIRED_IMAGES:
            return (
                self._colour.complaint()
                or f"Depth and colour stamps are over {PAIRED_WITHIN} s apart. Synchronise them in the driver."
            )
        return None

    def _take_cloud(self, message: PointCloud2) -> None:
        self._offer(View(message.header, lambda: cloud_of(decode_points(message))))

    def _take_info(self, info: CameraInfo) -> None:
        self._info = info
        self._pair()

    def _take_image(self, queue: deque[Image], image: Image) -> None:
        queue.append(image)
        self._pair()

    def _pair(self) -> None:
        if (info := self._info) is None or not self._depths:
            return
        pairs = [
            (depth, colour)
            for depth in self._depths
            for colour in self._colours
            if _gap(depth, colour) <= PAIRED_WITHIN
        ]
        if not pairs and (self._colours or self._colour.is_offered) and not self._colour.complaint():
            return
        depth, colour = min(reversed(pairs), key=lambda pair: _gap(*pair)) if pairs else (self._depths[-1], None)
        for queue, used in [(self._depths, depth), (self._colours, colour)]:
            while queue and queue.popleft() is not used:
                pass
        self._offer(View(depth.header, lambda: cloud_from_images(depth, info, colour)))

    def _offer(self, view: View) -> None:
        with self._arrived:
            self.skipped += self._waiting is not None
            self._waiting = view
            self._arrived.notify()


def _gap(first: Image, second: Image) -> float:
    return abs(seconds(first.header.stamp) - seconds(second.header.stamp))
