"""The soak's second gestures node, and the depth camera before which a person keeps cheering."""

import time
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from fewshot_msgs.msg import Gesture
from fewshot_ros.common.messages import camera_message, image_message, stamp
from fewshot_ros.harness.nodes import NodeHarness
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from fewshot_core import GestureRecognizer
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.gestures.lessons import teach_from_recording
from fewshot_core.simulate.depth.show import GESTURES
from fewshot_core.simulate.depth.situations import Situation

NODE = "camera/gestures"
PERIOD = 0.1  # seconds between frames
REPETITIONS = 3


class GestureCamera:
    """It shares the library with the other nodes."""

    def __init__(
        self, harness: NodeHarness, program: Sequence[str], rng: np.random.Generator
    ) -> None:
        room = Situation()
        depths = room.depths(REPETITIONS * [GESTURES["cheer"]], rng).astype(np.float32)
        self._intrinsics = room.camera.intrinsics
        self._film = cycle(depths)
        frames = [(n * PERIOD, self._intrinsics.unproject(one)) for n, one in enumerate(depths)]
        recognizer = GestureRecognizer(library=harness.library, sensor="depth")
        teach_from_recording(recognizer, "cheer", frames, GravityAligner(), REPETITIONS)

        harness.start(NODE, program, gestures_from="camera")
        self.events = harness.collect(Gesture, "camera/gesture")
        self.images = harness.publisher(Image, "camera/depth/image")
        self._info = harness.publisher(CameraInfo, "camera/depth/camera_info")
        harness.node.create_timer(PERIOD, self._send)

    def _send(self) -> None:
        depth = next(self._film)
        header = Header(stamp=stamp(time.time()), frame_id="gesture_camera")
        self._info.publish(camera_message(header, self._intrinsics, depth.shape))
        self.images.publish(image_message(header, depth, "32FC1"))
