"""Prints each gesture, and how many points each class has in each view."""

import contextlib
import os
import sys

import rclpy
from fewshot_msgs.msg import Classes, Gesture
from rclpy.executors import ExternalShutdownException
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2

try:
    from sensor_msgs_py.point_cloud2 import read_points
except ImportError:
    release = os.environ.get("ROS_DISTRO", "jazzy")
    sys.exit(
        "This example reads clouds with sensor_msgs_py, which comes with an installed ROS 2. "
        f"Run 'sudo apt install ros-{release}-sensor-msgs-py'."
    )

names: dict[int, str] = {}


def on_gesture(gesture: Gesture) -> None:
    print(f"{gesture.name} ({gesture.confidence:.0%})", flush=True)


def on_classes(message: Classes) -> None:
    global names
    names = {taught.id: taught.name for taught in message.classes}


def on_view(cloud: PointCloud2) -> None:
    labels = read_points(cloud)["label"]
    counts = {name: int((labels == label).sum()) for label, name in names.items()}
    print(counts, flush=True)


rclpy.init()
node = rclpy.create_node("listener")
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(Gesture, "gesture", on_gesture, 10)
node.create_subscription(Classes, "segmentation/classes", on_classes, latched)
node.create_subscription(PointCloud2, "segmentation", on_view, 1)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
