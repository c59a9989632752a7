"""TF: what the nodes hear of it, and the level frame that they add where the robot has none."""

from functools import partial

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from fewshot_core.arrays import Floats
from fewshot_core.geometry.gravity import FLOOR_FRAME
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_ros.common.inputs import LATCHED, Input
from fewshot_ros.common.messages import transform_message
from fewshot_ros.common.node import FewshotNode

NOTICEABLE = 0.02  # metres, or radians


def in_namespace(namespace: str, frame: str) -> str:
    """TF has one set of names for all, so two sensors' frames must differ."""
    return f"{namespace.strip('/')}/{frame}".lstrip("/")


def listen_to_tf(node: FewshotNode, moving: bool) -> TransformBuffer:
    """/tf is busy, so it is heard only if `moving` frames matter."""
    buffer = TransformBuffer()

    def take(message: TFMessage, static: bool) -> None:
        for transform in message.transforms:
            with node.surviving("TF"):
                buffer.add(transform, static)

    latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(TFMessage, "/tf_static", partial(take, static=True), latched)
    if moving:
        Input(node, TFMessage, "/tf", partial(take, static=False), 100)
    return buffer


class FloorFrame:
    """Lets rviz2 draw upright without a robot's TF. It is a child of the sensor's frame, which may have a parent."""

    def __init__(self, node: FewshotNode) -> None:
        self._name = in_namespace(node.get_namespace(), FLOOR_FRAME)
        self._publisher = node.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._last: tuple[str, Floats] = "", np.eye(4)

    def follow(self, header: Header, to_level: Floats) -> None:
        frame, earlier = self._last
        if header.frame_id not in ("", self._name) and (
            header.frame_id != frame or abs(to_level - earlier).max() > NOTICEABLE
        ):
            self._publisher.publish(
                TFMessage(
                    transforms=[transform_message(header, self._name, np.linalg.inv(to_level))]
                )
            )
            self._last = header.frame_id, to_level
