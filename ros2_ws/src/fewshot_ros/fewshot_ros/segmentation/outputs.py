"""What the segmentation node publishes. What nobody listens to is not worked out."""

from dataclasses import replace

import numpy as np
from fewshot_msgs.msg import Classes, Objects
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from fewshot_core import Segmentation
from fewshot_core.scenes.objects import find_objects
from fewshot_core.scenes.selection import LevelView
from fewshot_core.viz.painting import labelled_points
from fewshot_ros.common.inputs import LATCHED
from fewshot_ros.common.markers import scene_markers
from fewshot_ros.common.messages import class_message, cloud_message, object_message
from fewshot_ros.common.node import FewshotNode


class Outputs:
    def __init__(self, node: FewshotNode) -> None:
        self._labelled = node.create_publisher(PointCloud2, "segmentation", 1)
        self._filtered = node.create_publisher(PointCloud2, "segmentation/filtered", 1)
        self._classes = node.create_publisher(Classes, "segmentation/classes", LATCHED)
        self._objects = node.create_publisher(Objects, "segmentation/objects", 1)
        self._markers = node.create_publisher(MarkerArray, "segmentation/markers", 1)
        self.announced: list[tuple[int, str, int]] | None = None

    def announce(self, classes: list[tuple[int, str, int]]) -> None:
        if classes != self.announced:
            self._classes.publish(Classes(classes=[class_message(*one) for one in classes]))
            self.announced = classes

    def publish(
        self, header: Header, view: LevelView, found: Segmentation, wanted: list[str]
    ) -> None:
        found = self._still_taught(found)
        with np.errstate(over="ignore"):
            points = labelled_points(view.raw.cloud.astype(np.float32, copy=False), found)
        self._labelled.publish(cloud_message(header, points))
        if self._filtered.get_subscription_count():
            kept = np.array(
                [False, *(taught.name in wanted or not wanted for taught in found.classes)]
            )
            self._filtered.publish(cloud_message(header, points[kept[found.labels]]))
        if self._objects.get_subscription_count() or self._markers.get_subscription_count():
            objects = find_objects(view.cloud, found)
            self._objects.publish(
                Objects(header=header, objects=[object_message(one, view.pose) for one in objects])
            )
            if self._markers.get_subscription_count():
                self._markers.publish(scene_markers(header, view.pose, found, objects))

    def _still_taught(self, found: Segmentation) -> Segmentation:
        """A class may be forgotten while a view is being labelled."""
        labels = {label for label, *_ in self.announced or ()}
        gone = [
            number for number, taught in enumerate(found.classes, 1) if taught.label not in labels
        ]
        return replace(found, labels=found.labels * ~np.isin(found.labels, gone)) if gone else found
