"""Stand-ins for a robot's sensors, which feed a harness's nodes and use their ROS interfaces."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from fewshot_msgs.action import TeachGesture
from fewshot_msgs.msg import Gesture, Objects
from fewshot_msgs.srv import ListClasses, TeachObject
from geometry_msgs.msg import PointStamped
from matplotlib.figure import Figure
from rclpy.action import ActionClient
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from fewshot_core import Segmentation
from fewshot_core.arrays import Array, Bools, Floats
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.geometry.poses import transform
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_core.io.fields import cloud_of
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.library.store import TaughtClass
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.objects import find_objects
from fewshot_core.scenes.voxels import voxelise
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.viz.scenes import draw_view
from fewshot_ros.common.inputs import LATCHED
from fewshot_ros.common.messages import camera_message, cloud_message, image_message, point_message
from fewshot_ros.harness.nodes import PATIENCE, SHARE, NodeHarness

RESEND_AFTER = 5.0  # seconds; a message sent while DDS is still matching is lost


class RadarHarness:
    """An emulated board -> the radar node -> the gestures node."""

    def __init__(
        self, harness: NodeHarness, board: EmulatedBoard, **gesture_parameters: Any
    ) -> None:
        self._harness, self._board = harness, board
        profile = SHARE / "calibration/iwr6843isk-gestures.cfg"
        harness.start(
            "radar", command_port=board.command_port, data_port=board.data_port, profile=profile
        )
        harness.start("gestures", **gesture_parameters)
        self.frames = harness.collect(PointCloud2, "radar/points")
        self.events = harness.collect(Gesture, "gesture")
        self._teach = ActionClient(harness.node, TeachGesture, "gesture/teach")
        self._figures = {"last_frame": "0", "events": "0"}  # of the gestures node
        harness.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_figures, 100)
        harness.wait("the radar's frames", lambda: self.frames and self._teach.server_is_ready())
        self._wait_for_gestures_node()

    def teach(
        self,
        name: str,
        repetitions: int,
        frames: Iterable[Floats],
        on_seen: Callable[[int], None] | None = None,
    ) -> TeachGesture.Result:
        def report(message: Any) -> None:
            if on_seen and message.feedback.seen:
                on_seen(message.feedback.seen)

        sent = self._teach.send_goal_async(
            TeachGesture.Goal(name=name, repetitions=repetitions), report
        )
        outcome = self._harness.result("gesture/teach", sent).get_result_async()
        self.play(frames)
        return self._harness.result("gesture/teach", outcome).result

    def play(self, frames: Iterable[Floats]) -> list[Gesture]:
        """The events that the frames cause, in real time."""
        before, queued = len(self.events), list(frames)
        self._board.play(queued)
        self._harness.wait(
            "the recording's end",
            lambda: not self._board.playing,
            PATIENCE + len(queued) * self._board.period,
        )
        self._wait_for_gestures_node()
        return self.events[before:]

    def _wait_for_gestures_node(self) -> None:
        """Until it has judged every frame so far. It may find the radar seconds after we do, or lag behind."""
        now = self._harness.node.get_clock().now().nanoseconds / 1e9
        self._harness.wait(
            "the gestures node to hear the radar", lambda: float(self._figures["last_frame"]) >= now
        )
        self._harness.wait("its events", lambda: len(self.events) >= int(self._figures["events"]))

    def _note_figures(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name == self._harness.node.resolve_topic_name("gestures"):
                self._figures |= {pair.key: pair.value for pair in status.values}


class SceneHarness:
    """Clouds, or a camera's images -> the segmentation node."""

    def __init__(self, harness: NodeHarness, **parameters: Any) -> None:
        self._harness, self._publishers = harness, dict[str, Any]()
        harness.start("segmentation", **parameters)
        self.results = harness.collect(PointCloud2, "segmentation")
        self.objects = harness.collect(Objects, "segmentation/objects")
        self.previews = harness.collect(PointCloud2, "segmentation/preview", LATCHED)

    def show_cloud(self, points: Array, frame: str = "sensor") -> Array:
        """The points that come back."""
        header = self.header(frame)
        return self.show(header, {"points": cloud_message(header, points)})

    def show_images(
        self, camera: Camera, depth: Floats, colours: Floats, frame: str = "camera"
    ) -> Array:
        header = self.header(frame)
        messages: dict[str, CameraInfo | Image] = {
            "depth/camera_info": camera_message(header, camera, depth.shape),
            "color/image": image_message(header, (colours * 255).round().astype(np.uint8), "rgb8"),
            "depth/image": image_message(
                header, (np.nan_to_num(depth) * 1000).round().astype(np.uint16), "16UC1"
            ),
        }
        return self.show(header, messages)

    def click(self, point: Floats, frame: str) -> Array:
        """The points of the preview that follows."""
        self.previews.clear()
        self.publish(
            {"clicked_point": PointStamped(header=self.header(frame), point=point_message(point))}
        )
        return decode_points(self._harness.wait("the preview", lambda: self.previews)[-1])

    def draw(self, points: Array, title: str) -> Figure:
        """What came back on /segmentation, with the boxes that the node finds in it."""
        cloud, names = cloud_of(points), self.names()
        level = transform(GravityAligner(TransformBuffer()).to_level(cloud), cloud)
        classes = tuple(
            TaughtClass(names.get(label, ""), label, ())
            for label in range(1, max(names, default=0) + 1)
        )
        size = voxelise(level[has_return(level)]).size
        found = Segmentation(points["label"], points["confidence"], classes, size, {})
        return draw_view(points, level, names, find_objects(level, found), title)

    def teach_mask(self, name: str, mask: Bools) -> TeachObject.Response:
        """On the view that was shown last."""
        return self.teach(
            name, mask=image_message(self.results[-1].header, mask.astype(np.uint8), "mono8")
        )

    def teach(self, name: str, **selection: object) -> TeachObject.Response:
        return self._harness.call(TeachObject, "segmentation/teach", name=name, **selection)

    def names(self) -> dict[int, str]:
        return {
            one.id: one.name for one in self._harness.call(ListClasses, "segmentation/list").classes
        }

    def header(self, frame: str) -> Header:
        return Header(stamp=self._harness.node.get_clock().now().to_msg(), frame_id=frame)

    def publish(self, messages: dict[str, Any]) -> None:
        for topic, message in messages.items():
            if topic not in self._publishers:
                self._publishers[topic] = self._harness.publisher(type(message), topic)
        for topic, message in messages.items():
            self._publishers[topic].publish(message)

    def show(self, header: Header, messages: dict[str, Any]) -> Array:
        """Publish messages by topic, until the answer with their header comes."""
        sent = -RESEND_AFTER

        def answers() -> Sequence[PointCloud2]:
            nonlocal sent
            if time.monotonic() > sent + RESEND_AFTER:
                self.publish(messages)
                sent = time.monotonic()
            return [result for result in self.results if result.header == header]

        return decode_points(self._harness.wait("segmentation", answers)[-1])
