"""A stand-in for a depth camera, which feeds the gestures node."""

from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from fewshot_msgs.action import TeachGesture
from fewshot_msgs.msg import Gesture
from rclpy.action import ActionClient
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from fewshot_core.arrays import Floats
from fewshot_core.simulate.depth.camera import DepthCamera
from fewshot_ros.common.messages import camera_message, image_message
from fewshot_ros.gestures.inputs import CAMERA_QUEUE_DEPTH
from fewshot_ros.harness.nodes import QUEUE_DEPTH, NodeHarness

PERIOD = 0.1  # seconds between the frames' stamps
FRAME = "camera"


class CameraHarness:
    """Depth images -> the gestures node. They are sent as fast as it takes them."""

    def __init__(self, harness: NodeHarness, camera: DepthCamera, **parameters: Any) -> None:
        self._harness = harness
        self._camera = camera
        self._time = 1.0
        self.figures = {"last_frame": "0", "events": "0"}  # as the node reports them
        harness.start("gestures", gestures_from="camera", **parameters)
        self.events = harness.collect(Gesture, "gesture")
        self._images = harness.publisher(Image, "depth/image")
        self._info = harness.publisher(CameraInfo, "depth/camera_info")
        self._teach = ActionClient(harness.node, TeachGesture, "gesture/teach")
        harness.node.create_subscription(
            DiagnosticArray, "/diagnostics", self._note_figures, QUEUE_DEPTH
        )
        harness.wait("gesture/teach", self._teach.server_is_ready)
        nothing = np.zeros((1, *camera.shape))
        while not float(self.figures["last_frame"]):  # a first message may be lost
            self._send(nothing)
            self._wait_for_report()

    def teach(self, name: str, repetitions: int, depths: Floats) -> TeachGesture.Result:
        goal = TeachGesture.Goal(name=name, repetitions=repetitions)
        sent = self._teach.send_goal_async(goal)
        outcome = self._harness.result("gesture/teach", sent).get_result_async()
        self.play(depths)
        return self._harness.result("gesture/teach", outcome).result

    def play(self, depths: Floats) -> list[Gesture]:
        """The events that [T, H, W] depth images cause."""
        earlier_events = len(self.events)
        for start in range(0, len(depths), CAMERA_QUEUE_DEPTH):
            self._send(depths[start : start + CAMERA_QUEUE_DEPTH])
            self._harness.wait("the gestures node to take the images", self._has_caught_up)
        self._harness.wait("its events", lambda: len(self.events) >= int(self.figures["events"]))
        return self.events[earlier_events:]

    def _send(self, depths: Floats) -> None:
        for depth in depths:
            self._time += PERIOD
            header = Header(stamp=Time(seconds=self._time).to_msg(), frame_id=FRAME)
            millimetres = (np.nan_to_num(depth) * 1000).round().astype(np.uint16)
            self._info.publish(camera_message(header, self._camera.intrinsics, depth.shape))
            self._images.publish(image_message(header, millimetres, "16UC1"))

    def _has_caught_up(self) -> bool:
        return float(self.figures["last_frame"]) > self._time - PERIOD / 2

    def _wait_for_report(self) -> None:
        earlier = self.figures
        self._harness.wait("the gestures node's report", lambda: self.figures is not earlier)

    def _note_figures(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name == self._harness.node.resolve_topic_name("gestures"):
                self.figures = self.figures | {pair.key: pair.value for pair in status.values}
