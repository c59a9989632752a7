"""TF: what the nodes hear of it, and the level frame that they add where the robot has none."""

from collections import OrderedDict
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.gravity import FLOOR_FRAME, GravityAligner
from fewshot_core.geometry.poses import transform
from fewshot_core.geometry.stamps import seconds
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_ros.common.inputs import LATCHED
from fewshot_ros.common.messages import point_message, transform_message, xyz_of
from fewshot_ros.common.node import FewshotNode

TF_QUEUE_DEPTH = 100  # messages
REMEMBERED_POSES = 5_000  # more than a minute of views needs
MIN_POSE_CHANGE = 0.02  # metres or radians by which the floor must move to be published again


def in_namespace(namespace: str, frame: str) -> str:
    """TF has one set of names for all, so two sensors' frames must differ."""
    return f"{namespace.strip('/')}/{frame}".lstrip("/")


class RememberingBuffer(TransformBuffer):
    """A view is kept to teach from for longer than TF's history, and so are its poses."""

    def __init__(self) -> None:
        super().__init__()
        self._poses = OrderedDict[tuple[str, str, float], Floats]()
        self._remembering = Lock()

    def lookup(self, target: str, source: str, time: float, timeout: float = 0.0) -> Floats:
        question = (target, source, time)
        try:
            pose = super().lookup(*question, timeout)
        except InputError:
            remembered = self._poses.get(question)
            if remembered is None or not time:  # "the latest" is no time to remember
                raise
            return remembered.copy()
        with self._remembering:
            self._poses[question] = pose.copy()
            if len(self._poses) > REMEMBERED_POSES:
                self._poses.popitem(last=False)
        return pose


def listen_to_tf(node: FewshotNode[Any], moving_frames: bool) -> TransformBuffer:
    """/tf is busy, so it is heard only if moving frames matter."""
    buffer = RememberingBuffer()
    diagnostics = node.diagnostics

    def add(message: TFMessage, static: bool) -> None:
        for stamped in message.transforms:
            with diagnostics.surviving("TF"):
                buffer.add(stamped, static)

    latched = QoSProfile(depth=TF_QUEUE_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(TFMessage, "/tf_static", partial(add, static=True), latched)
    if moving_frames:
        node.create_input(TFMessage, "/tf", partial(add, static=False), TF_QUEUE_DEPTH)
    return buffer


def in_fixed_frame(aligner: GravityAligner, header: Header, point: Point) -> PointStamped:
    """By the pose at the header's time, or else the latest. Without either it has no frame."""
    if aligner.fixed_frame:
        for time in (seconds(header.stamp), 0.0):
            with suppress(InputError):
                pose = aligner.transforms.lookup(aligner.fixed_frame, header.frame_id, time)
                fixed = Header(stamp=header.stamp, frame_id=aligner.fixed_frame.lstrip("/"))
                moved = transform(pose, xyz_of(point))
                return PointStamped(header=fixed, point=point_message(moved))
    return PointStamped()


class FloorBroadcaster:
    """Lets rviz2 draw upright without a robot's TF.

    The floor's frame is a child of the sensor's, because that may have a parent already.
    """

    def __init__(self, node: Node) -> None:
        self._floor_frame = in_namespace(node.get_namespace(), FLOOR_FRAME)
        self._publisher = node.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._sensor_frame = ""
        self._to_level: Floats = np.eye(4)

    def update(self, header: Header, to_level: Floats) -> None:
        if header.frame_id in ("", self._floor_frame):
            return
        has_moved = abs(to_level - self._to_level).max() > MIN_POSE_CHANGE
        if header.frame_id == self._sensor_frame and not has_moved:
            return
        floor = transform_message(header, self._floor_frame, np.linalg.inv(to_level))
        self._publisher.publish(TFMessage(transforms=[floor]))
        self._sensor_frame = header.frame_id
        self._to_level = to_level
