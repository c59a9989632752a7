"""Prints each gesture, and how many points each class has in each view."""

import contextlib

import numpy as np
import rclpy
from fewshot_msgs.msg import Classes, Gesture
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py.point_cloud2 import read_points

names: dict[int, str] = {}


def on_view(cloud: PointCloud2) -> None:
    labels = read_points(cloud)["label"]
    print({name: int(np.sum(labels == label)) for label, name in names.items()})


rclpy.init()
node = rclpy.create_node("listener")
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(Gesture, "gesture", lambda event: print(f"{event.name} ({event.confidence:.0%})"), 10)
node.create_subscription(
    Classes, "segmentation/classes", lambda m: names.update({c.id: c.name for c in m.classes}), latched
)
node.create_subscription(PointCloud2, "segmentation", on_view, 1)
with contextlib.suppress(KeyboardInterrupt):
    rclpy.spin(node)
