"""Objects as vision_msgs/Detection3DArray, where that package is installed."""

from collections.abc import Iterable

from fewshot_msgs.msg import MapObject, Object
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import Header

try:
    from vision_msgs import msg as vision
except ImportError:  # it is no part of ros-desktop
    vision = None


class DetectionTopic:
    def __init__(self, node: Node, topic: str, qos: int | QoSProfile) -> None:
        self._publisher = None
        if vision is None:
            remedy = "Run 'sudo apt install ros-$ROS_DISTRO-vision-msgs'."
            node.get_logger().info(f"There is no {topic}, as vision_msgs is missing. {remedy}")
        else:
            self._publisher = node.create_publisher(vision.Detection3DArray, topic, qos)

    def get_subscription_count(self) -> int:
        return self._publisher.get_subscription_count() if self._publisher else 0

    def publish(self, header: Header, objects: Iterable[tuple[int, Object | MapObject]]) -> None:
        """`objects` are pairs of a lasting id and a message of ours."""
        if self._publisher and self.get_subscription_count():
            detections = [_detection(header, object_id, one) for object_id, one in objects]
            self._publisher.publish(vision.Detection3DArray(header=header, detections=detections))


def _detection(header: Header, object_id: int, one: Object | MapObject) -> object:
    result = vision.ObjectHypothesisWithPose()
    result.hypothesis.class_id = one.name
    result.hypothesis.score = one.confidence
    result.pose.pose = one.center
    box = vision.BoundingBox3D(center=one.center, size=one.size)
    return vision.Detection3D(header=header, results=[result], bbox=box, id=str(object_id or ""))
