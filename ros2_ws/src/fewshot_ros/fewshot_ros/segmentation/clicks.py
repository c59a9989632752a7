"""Clicks of rviz2's Publish Point, as a selection and its preview."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker

from fewshot_core import Segmenter
from fewshot_core.arrays import Floats
from fewshot_core.errors import FewshotError, InputError
from fewshot_core.geometry.poses import transform
from fewshot_core.io.fields import cloud_fields
from fewshot_core.scenes.click_selection import ClickSelection
from fewshot_core.scenes.selection import LevelView
from fewshot_ros.common.inputs import LATCHED, Input
from fewshot_ros.common.markers import text_marker
from fewshot_ros.common.messages import cloud_message
from fewshot_ros.common.recognition import Recognition

KEPT, HINT_SHOWN = 120.0, 4  # seconds: a selection after its last click; a hint


@dataclass
class _Selection:
    view: LevelView
    cutout: ClickSelection
    to_level: dict[str, Floats] = field(
        default_factory=dict
    )  # from each click's frame, as it lay at the first click
    touched: float = field(default_factory=time.monotonic)


class Clicks:
    """The first click freezes the newest view. All of this runs on the teaching thread."""

    def __init__(
        self, job: Recognition[Any], segmenter: Segmenter, newest_view: Callable[[], LevelView]
    ) -> None:
        self._job, self._segmenter, self._newest_view = job, segmenter, newest_view
        self._selection: _Selection | None = None
        self._header = Header()  # without a stamp, rviz2 draws it however old its view is
        self._preview = job.node.create_publisher(PointCloud2, "segmentation/preview", LATCHED)
        self._hint = job.node.create_publisher(Marker, "segmentation/hint", 1)
        Input(job.node, PointStamped, "clicked_point", self._queue, 10)
        job.offer(Trigger, "clear", lambda *_: self.clear())
        job.regularly("clicked_point", self._expire)

    def selected(self) -> ClickSelection:
        if self._selection is None:
            raise InputError(
                "Nothing is selected. Click with rviz2's Publish Point, or give a box, a mask or a cloud."
            )
        return self._selection.cutout

    def clear(self) -> str:
        self._selection = None
        self._show(np.empty((0, 3)))
        return "Nothing is selected now."

    def _queue(self, click: PointStamped) -> None:
        self._job.attempt(lambda: self._answer(click))

    def _answer(self, click: PointStamped) -> str:
        header = Header(frame_id=click.header.frame_id)
        point = np.array([click.point.x, click.point.y, click.point.z])
        try:
            said = self._take(header, point)
        except FewshotError as error:
            said = str(error)
        self._job.node.get_logger().info(f"Click: {said}")
        hint = text_marker(header, "hint", said.replace(". ", ".\n"), np.nan_to_num(point), 0.06)
        hint.lifetime.sec = HINT_SHOWN
        self._hint.publish(hint)
        return said

    def _take(self, header: Header, point: Floats) -> str:
        self._job.check_may_teach()
        if (selection := self._selection) is None:
            view = self._newest_view()
            selection = _Selection(view, self._segmenter.cut_out(view.cloud, eye=view.eye))
        header.frame_id = header.frame_id or selection.view.raw.frame
        to_level = self._to_level(selection, header.frame_id)
        selection.cutout.click(transform(to_level, point))
        if not (mask := selection.cutout.mask).any():
            return self.clear()
        self._selection, self._header, selection.touched = selection, header, time.monotonic()
        self._show(transform(np.linalg.inv(to_level), selection.cutout.cloud[mask][:, :3]))
        return f"{mask.sum()} points are selected. Click to add or remove a part, or name it."

    def _to_level(self, selection: _Selection, frame: str) -> Floats:
        if frame not in selection.to_level:
            view, aligner = selection.view.raw, self._job.aligner
            try:
                to_sensor = aligner.transforms.lookup(view.frame, frame, view.time, patience=0.3)
            except InputError as error:
                remedy = (
                    ""
                    if aligner.fixed_frame
                    else " Frames that move are followed only with a fixed_frame."
                )
                raise InputError(f"{error}{remedy}") from error
            selection.to_level[frame] = selection.view.pose @ to_sensor
        return selection.to_level[frame]

    def _expire(self) -> None:
        if self._selection and time.monotonic() - self._selection.touched > KEPT:
            self.clear()

    def _show(self, xyz: Floats) -> None:
        self._preview.publish(cloud_message(self._header, cloud_fields(xyz.astype(np.float32))))
