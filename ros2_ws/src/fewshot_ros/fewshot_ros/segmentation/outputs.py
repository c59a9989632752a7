"""What the segmentation node publishes. What nobody listens to is not worked out."""

from functools import partial

import numpy as np
from fewshot_msgs.msg import Classes, Objects
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from fewshot_core import Segmentation
from fewshot_core.arrays import Bools
from fewshot_core.library.store import TaughtClass
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.viz.painting import labelled_points
from fewshot_ros.common.inputs import LATCHED
from fewshot_ros.common.messages import class_message, cloud_message, object_message
from fewshot_ros.segmentation.costmap import CostmapOutputs
from fewshot_ros.segmentation.detections import DetectionTopic
from fewshot_ros.segmentation.images import ImageOutputs
from fewshot_ros.segmentation.markers import scene_markers


class Outputs:
    def __init__(self, node: Node) -> None:
        self._labelled = node.create_publisher(PointCloud2, "segmentation", 1)
        self._filtered = node.create_publisher(PointCloud2, "segmentation/filtered", 1)
        self._classes = node.create_publisher(Classes, "segmentation/classes", LATCHED)
        self._objects = node.create_publisher(Objects, "segmentation/objects", 1)
        self._markers = node.create_publisher(MarkerArray, "segmentation/markers", 1)
        self._detections = DetectionTopic(node, "segmentation/detections", 1)
        self._images = ImageOutputs(node)
        self._costmap = CostmapOutputs(node)
        self._announced: tuple[TaughtClass, ...] | None = None

    def announce(self, classes: tuple[TaughtClass, ...]) -> None:
        if classes == self._announced:
            return
        messages = [class_message(one.label, one.name, len(one.examples)) for one in classes]
        self._classes.publish(Classes(classes=messages))
        self._announced = classes

    def publish(
        self,
        header: Header,
        view: LevelView,
        found: Segmentation,
        ids: list[int],
        filter_names: list[str],
    ) -> None:
        """`ids` are the lasting ones of `found.objects`."""
        with np.errstate(over="ignore"):
            points = labelled_points(view.raw.cloud.astype(np.float32, copy=False), found)
        self._labelled.publish(cloud_message(header, points))

        is_wanted = partial(_in_classes, found, filter_names)
        if self._filtered.get_subscription_count():
            self._filtered.publish(cloud_message(header, points[is_wanted()]))
        if self._objects.get_subscription_count() or self._detections.get_subscription_count():
            self._publish_objects(header, view, found, ids)
        if self._markers.get_subscription_count():
            self._markers.publish(scene_markers(header, view.pose, found))
        self._images.publish(header, view.raw.cloud, points["label"], found, ids)
        # Last, so that no large message pushes these out of a small transport buffer.
        self._costmap.publish(header, view.raw.cloud[..., :3], is_wanted)

    def _publish_objects(
        self, header: Header, view: LevelView, found: Segmentation, ids: list[int]
    ) -> None:
        objects = [
            object_message(one, instance, ids[instance - 1], view.pose)
            for instance, one in enumerate(found.objects, 1)
        ]
        self._objects.publish(Objects(header=header, objects=objects))
        self._detections.publish(header, zip(ids, objects, strict=True))


def _in_classes(found: Segmentation, names: list[str]) -> Bools:
    """The points of these classes; of all classes, if none is named."""
    is_wanted = [not names or taught.name in names for taught in found.classes]
    return np.array([False, *is_wanted])[found.labels]
