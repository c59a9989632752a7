"""The gestures node: radar/points -> gesture."""

import math
import time
from collections import deque

import numpy as np
from fewshot_msgs.msg import Gesture
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from fewshot_core import GestureRecognizer
from fewshot_core.arrays import Floats
from fewshot_core.geometry.gravity import FLOOR_FRAME
from fewshot_core.geometry.poses import transform
from fewshot_core.geometry.stamps import seconds
from fewshot_core.gestures.editor import GestureEditor
from fewshot_core.io.fields import radar_points_of
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.viz.trail import Trail
from fewshot_ros.common.diagnostics import OK, WARN, Health
from fewshot_ros.common.frames import in_namespace
from fewshot_ros.common.inputs import Input
from fewshot_ros.common.library_services import LibraryServices
from fewshot_ros.common.markers import radar_markers
from fewshot_ros.common.messages import gesture_message, stamp
from fewshot_ros.common.node import FewshotNode
from fewshot_ros.common.recognition import Recognition
from fewshot_ros.common.settings import GestureSettings
from fewshot_ros.gestures.lessons import GestureLessons
from fewshot_ros.radar.node import QUEUE

STANDING_SPEED, STANDING_TURN, ODOMETRY_HOLDS = 0.03, 0.05, 0.7  # m/s; rad/s; seconds
TICK, MISSED_FRAMES = (
    0.1,
    0.25,
)  # seconds between looks at the input; of silence that stand for empty frames


class Gestures(Recognition[GestureSettings]):
    def __init__(self, node: FewshotNode) -> None:
        super().__init__(node, "gesture")
        settings = self.settings
        self._recognizer = GestureRecognizer(
            settings.model, settings.ready_made, settings.library_path(), settings.backend
        )
        self._recognizer.switch_off(*settings.switched_off)
        self._headers = deque[tuple[float, Header]](maxlen=QUEUE)
        self._rotation = np.eye(4)
        self._trail = Trail()
        self._drove_at, self._reported = -math.inf, 0
        self._sends_empty_frames, self._silence = False, 0.0

        self._gestures = node.create_publisher(Gesture, "gesture", 10)
        self._markers = node.create_publisher(MarkerArray, "gesture/markers", 1)
        self._lessons = GestureLessons(self, self._recognizer)
        self._radar = Input(node, PointCloud2, "radar/points", self._take_frame, QUEUE)
        Input(node, Odometry, "odom", self._take_odometry, 1)
        LibraryServices(self, GestureEditor(self._recognizer))
        node.every(TICK, self._stand_in_for_empty_frames)
        node.every(0.1, self._draw)
        node.get_logger().info(
            f"Gestures: {', '.join(self._recognizer.classes) or 'none yet'}. Up is {self._up}."
        )

    def stop(self) -> None:
        self._recognizer.spotter.reset()
        self._headers.clear()

    def close(self) -> None:
        super().close()
        self._lessons.close()

    def health(self) -> Health:
        if complaint := self._radar.complaint():
            return WARN, complaint
        if self._is_driving or self._recognizer.spotter.radar_is_moving:
            witness = "odometry says" if self._is_driving else "the points show"
            return WARN, f"Suspended: {witness} that the radar is moving."
        if self._lessons.name:
            return OK, f"Learning {self._lessons.name!r}."
        return (
            (OK, "Watching.")
            if self._recognizer.classes
            else (WARN, "Nothing is taught yet. Run 'fewshot gestures teach NAME'.")
        )

    def figures(self) -> dict[str, object]:
        recognizer = self._recognizer
        return {
            "backend": recognizer.backend,
            "classes": len(recognizer.classes),
            "events": self._reported,
            "last_frame": self._headers[-1][0] if self._headers else 0.0,
            "up": self._up,
        }

    @property
    def _up(self) -> str:
        return (
            f"from {self.aligner.source}"
            if self.aligner.is_stated
            else "the radar's z, as no mount is given"
        )

    @property
    def _is_driving(self) -> bool:
        return time.monotonic() - self._drove_at < ODOMETRY_HOLDS

    def _take_odometry(self, message: Odometry) -> None:
        speed, turn = (
            math.hypot(part.x, part.y, part.z)
            for part in (message.twist.twist.linear, message.twist.twist.angular)
        )
        if speed > STANDING_SPEED or turn > STANDING_TURN:
            self._drove_at = time.monotonic()

    def _take_frame(self, message: PointCloud2) -> None:
        points, header = radar_points_of(decode_points(message)), message.header
        now = seconds(header.stamp) or self.node.get_clock().now().nanoseconds / 1e9
        # Velocity is along the line from the radar, so points are turned and never shifted.
        if (pose := self.aligner.stated(header.frame_id, time=0.0)) is not None:
            self._rotation[:3, :3] = pose[:3, :3]
        self._sends_empty_frames, self._silence = self._sends_empty_frames or not len(points), 0.0
        self._headers.append(
            (
                now,
                Header(
                    stamp=header.stamp if seconds(header.stamp) else stamp(now),
                    frame_id=header.frame_id,
                ),
            )
        )
        self._recognise(now, transform(self._rotation, points))

    def _stand_in_for_empty_frames(self) -> None:
        """Some drivers publish nothing while nothing moves, yet it is stillness that ends a gesture.

        Silence is counted in ticks, not read off a clock: while this node is held up, frames wait in its queue.
        """
        if self._headers and not self._sends_empty_frames and MISSED_FRAMES < self._silence < 1.0:
            self._recognise(self._headers[-1][0] + self._silence, np.empty((0, 4)))
        self._silence += TICK

    def _recognise(self, now: float, points: Floats) -> None:
        self._recognizer.threshold, events = self.settings.threshold or None, []
        if self._is_driving:
            self._recognizer.spotter.reset()
        elif self._lessons.name:
            self._lessons.watch(self._recognizer.spot(now, points))
        else:
            events = self._recognizer.push(now, points)
        self._trail.add(now, points, events)
        for event in events:
            _, header = min(reversed(self._headers), key=lambda frame: abs(frame[0] - event.time))
            self._gestures.publish(
                gesture_message(
                    header, event, transform(self._rotation.T, np.array(event.position))
                )
            )
            self._reported += 1

    def _draw(self) -> None:
        """In the radar's frame; or by its mount in the floor's, where the camera's results are."""
        if self._headers and self._markers.get_subscription_count():
            header, into_frame = self._headers[-1][1], self._rotation.T
            if (
                not self.settings.fixed_frame
                and (mount := self.aligner.stated("", 0.0)) is not None
            ):
                header = Header(frame_id=in_namespace(self.node.get_namespace(), FLOOR_FRAME))
                into_frame = mount @ into_frame
            self._markers.publish(radar_markers(header, into_frame, self._trail))
