"""Clicks of rviz2's Publish Point, as a selection and its preview."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from fewshot_core import Segmenter
from fewshot_core.arrays import Bools, Floats
from fewshot_core.errors import FewshotError, InputError
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.geometry.poses import transform
from fewshot_core.io.fields import cloud_fields
from fewshot_core.scenes.click_selection import ClickSelection
from fewshot_core.scenes.level_view import LevelView
from fewshot_ros.common.inputs import LATCHED
from fewshot_ros.common.markers import text_marker
from fewshot_ros.common.messages import cloud_message, xyz_of
from fewshot_ros.segmentation.views import ViewQueue

SELECTION_LIFETIME = 120.0  # seconds after its last click
HINT_LIFETIME = 4  # seconds
HINT_LETTER_HEIGHT = 0.06  # metres
TF_TIMEOUT = 0.3  # seconds


@dataclass
class _FrozenView:
    """The view of the first click, in which all further clicks select."""

    view: LevelView
    selection: ClickSelection
    to_level: dict[str, Floats] = field(default_factory=dict)  # from each frame that was clicked in
    clicked_at: float = 0.0


class ClickTool:
    """All of this runs on the worker's thread. `check_may_teach` raises if clicks are refused."""

    def __init__(
        self,
        node: Node,
        segmenter: Segmenter,
        aligner: GravityAligner,
        views: ViewQueue,
        check_may_teach: Callable[[], None],
    ) -> None:
        self._segmenter = segmenter
        self._aligner = aligner
        self._views = views
        self._check_may_teach = check_may_teach
        self._frozen: _FrozenView | None = None
        self._preview_header = Header()  # without a stamp, rviz2 draws it however old its view is
        self._logger = node.get_logger()
        self._preview = node.create_publisher(PointCloud2, "segmentation/preview", LATCHED)
        self._hint = node.create_publisher(Marker, "segmentation/hint", 1)

    def click(self, click: PointStamped) -> str:
        """The answer is shown at the click, and logged."""
        header = Header(frame_id=click.header.frame_id)
        point = xyz_of(click.point)
        try:
            self._check_may_teach()
            frozen = self._frozen or self._freeze_newest_view()
            header.frame_id = header.frame_id or frozen.view.raw.frame
            answer = self._select(frozen, header, point)
        except FewshotError as error:
            answer = str(error)
        self._logger.info(f"Click: {answer}")
        self._show_hint(header, point, answer)
        return answer

    def selected(self) -> tuple[LevelView, Bools]:
        if self._frozen is None:
            raise InputError(
                "Nothing is selected."
                " Click with rviz2's Publish Point, or give a box, a mask or a cloud."
            )
        return self._frozen.view, self._frozen.selection.mask

    def clear(self) -> str:
        self._frozen = None
        self._show_preview(np.empty((0, 3)))
        return "Nothing is selected now."

    def expire(self) -> None:
        if self._frozen and time.monotonic() - self._frozen.clicked_at > SELECTION_LIFETIME:
            self.clear()

    def _freeze_newest_view(self) -> _FrozenView:
        view = LevelView.by(self._aligner.aside(), self._views.newest().decode())
        return _FrozenView(view, self._segmenter.cut_out(view.cloud, eye=view.eye))

    def _select(self, frozen: _FrozenView, header: Header, point: Floats) -> str:
        if header.frame_id not in frozen.to_level:
            frozen.to_level[header.frame_id] = self._to_level(frozen.view, header.frame_id)
        to_level = frozen.to_level[header.frame_id]
        frozen.selection.click(transform(to_level, point))
        mask = frozen.selection.mask
        if not mask.any():
            return self.clear()

        frozen.clicked_at = time.monotonic()
        self._frozen = frozen
        self._preview_header = header
        self._show_preview(transform(np.linalg.inv(to_level), frozen.view.cloud[mask][:, :3]))
        return f"{mask.sum()} points are selected. Click to add or remove a part, or name it."

    def _to_level(self, view: LevelView, frame: str) -> Floats:
        """From a frame as it lay at the time of the view."""
        transforms = self._aligner.transforms
        try:
            return view.pose @ transforms.lookup(view.raw.frame, frame, view.raw.time, TF_TIMEOUT)
        except InputError as error:
            if self._aligner.fixed_frame:
                raise
            remedy = "Frames that move are followed only with a fixed_frame."
            raise InputError(f"{error} {remedy}") from error

    def _show_preview(self, xyz: Floats) -> None:
        points = cloud_fields(xyz.astype(np.float32))
        self._preview.publish(cloud_message(self._preview_header, points))

    def _show_hint(self, header: Header, point: Floats, text: str) -> None:
        lines = text.replace(". ", ".\n")
        hint = text_marker(header, "hint", lines, np.nan_to_num(point), HINT_LETTER_HEIGHT)
        hint.lifetime.sec = HINT_LIFETIME
        self._hint.publish(hint)
