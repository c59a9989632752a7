"""The gestures node: radar/points -> gesture."""

import math
import time
from collections import deque

import numpy as np
from fewshot_msgs.msg import Gesture, TaughtClass
from nav_msgs.msg import Odometry
from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from fewshot_core import GestureRecognizer
from fewshot_core.arrays import Floats
from fewshot_core.clouds.bags import seconds
from fewshot_core.clouds.fields import radar_points_of
from fewshot_core.clouds.pointcloud2 import decode_points
from fewshot_core.clouds.poses import transform
from fewshot_ros.inputs import Input
from fewshot_ros.lessons import Lessons
from fewshot_ros.messages import class_message, gesture_message, stamp
from fewshot_ros.node import OK, WARN, Health, run
from fewshot_ros.parameters import declare_settings
from fewshot_ros.radar import QUEUE
from fewshot_ros.recognizer_node import RecognizerNode, RecognizerSettings

STANDING_SPEED, STANDING_TURN, ODOMETRY_HOLDS = 0.03, 0.05, 0.7  # m/s; rad/s; seconds
MISSED_FRAMES = 0.25  # seconds of silence that stand for empty frames


class GestureSettings(RecognizerSettings):
    ready_made: bool = Field(True, description="Also recognise the ready-made gestures.")
    switched_off: list[str] = Field([], description="Ready-made gestures to leave out.")


class GesturesNode(RecognizerNode):
    def __init__(self) -> None:
        super().__init__("gestures", "gesture")
        settings = declare_settings(self, GestureSettings, self._apply)
        self._recognizer = GestureRecognizer(
            settings.model, settings.ready_made, settings.library_path(), settings.backend
        )
        self._recognizer.switch_off(*settings.switched_off)
        self._apply(settings)
        self._leveller = self.make_leveller(settings)
        self._headers, self._rotation = deque[tuple[float, Header]](maxlen=QUEUE), np.eye(4)
        self._drove_at, self._sends_empty_frames, self._reported = -math.inf, False, 0

        self._gestures = self.create_publisher(Gesture, "gesture", 10)
        self._lessons = Lessons(self, self._teach)
        self._radar = Input(self, PointCloud2, "radar/points", self._take_frame, QUEUE)
        self._odometry = Input(self, Odometry, "odom", self._take_odometry, 1)
        self.every(0.1, self._stand_in_for_empty_frames)
        self.get_logger().info(f"Gestures: {', '.join(self._recognizer.classes) or 'none yet'}. Up is {self._up}.")

    def classes(self) -> list[TaughtClass]:
        taught = {one.name: (one.label, len(one.examples)) for one in self._recognizer.library.classes()}
        return [class_message(name, *taught.get(name, ())) for name in self._recognizer.classes]

    def forget(self, name: str) -> str:
        ready_made = any(one.name == name and not one.examples for one in self.classes())
        self._recognizer.forget(name)
        return (
            f"{name!r} is off until the next start; switched_off keeps it off." if ready_made else f"Forgot {name!r}."
        )

    def health(self) -> Health:
        if complaint := self._radar.complaint():
            return WARN, complaint
        if self._is_driving or self._recognizer.spotter.radar_is_moving:
            witness = "odometry says" if self._is_driving else "the points show"
            return WARN, f"Suspended: {witness} that the radar is moving."
        if self._lessons.name:
            return OK, f"Learning {self._lessons.name!r}."
        return (OK, "Watching.") if self._recognizer.classes else (WARN, "Nothing is taught yet. Use gesture/teach.")

    def figures(self) -> dict[str, object]:
        recognizer = self._recognizer
        return {
            "backend": recognizer.backend,
            "classes": len(recognizer.classes),
            "events": self._reported,
            "up": self._up,
        }

    @property
    def _up(self) -> str:
        return f"from {self._leveller.source}" if self._leveller.is_stated else "the radar's z, as no mount is given"

    @property
    def _is_driving(self) -> bool:
        return time.monotonic() - self._drove_at < ODOMETRY_HOLDS

    def _apply(self, settings: GestureSettings) -> None:
        self._recognizer.threshold = settings.threshold or None

    def _teach(self, name: str, clips: list[Floats]) -> str:
        return " ".join([f"Learned {name!r} from {len(clips)} repetitions.", *self._recognizer.teach(name, *clips)])

    def _take_odometry(self, message: Odometry) -> None:
        speed, turn = (
            math.hypot(part.x, part.y, part.z) for part in (message.twist.twist.linear, message.twist.twist.angular)
        )
        if speed > STANDING_SPEED or turn > STANDING_TURN:
            self._drove_at = time.monotonic()

    def _take_frame(self, message: PointCloud2) -> None:
        points, header = radar_points_of(decode_points(message)), message.header
        now = seconds(header.stamp) or self.get_clock().now().nanoseconds / 1e9
        # Velocity is along the line from the radar, so points are turned and never shifted.
        if (pose := self._leveller.stated(header.frame_id, time=0.0)) is not None:
            self._rotation[:3, :3] = pose[:3, :3]
        self._sends_empty_frames |= not len(points)
        self._headers.append(
            (now, Header(stamp=header.stamp if seconds(header.stamp) else stamp(now), frame_id=header.frame_id))
        )
        self._recognise(now, transform(self._rotation, points))

    def _stand_in_for_empty_frames(self) -> None:
        """Some drivers publish nothing while nothing moves, yet it is stillness that ends a gesture."""
        if self._headers and not self._sends_empty_frames and MISSED_FRAMES < self._radar.quiet_for < 1.0:
            self._recognise(self._headers[-1][0] + self._radar.quiet_for, np.empty((0, 4)))

    def _recognise(self, now: float, points: Floats) -> None:
        if self._is_driving:
            self._recognizer.spotter.reset()
        elif self._lessons.name:
            self._lessons.watch(self._recognizer.spot(now, points))
        else:
            for event in self._recognizer.push(now, points):
                _, header = min(reversed(self._headers), key=lambda frame: abs(frame[0] - event.time))
                self._gestures.publish(
                    gesture_message(header, event, transform(self._rotation.T, np.array(event.position)))
                )
                self._reported += 1


def main() -> None:
    run(GesturesNode)
