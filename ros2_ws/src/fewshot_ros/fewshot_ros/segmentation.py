"""The segmentation node: points, or depth and colour images -> segmentation."""

import math
import time
from threading import Event, Thread

import numpy as np
from fewshot_msgs.msg import Classes, TaughtClass
from fewshot_msgs.srv import TeachObject
from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from fewshot_core import Segmenter
from fewshot_core.arrays import Bools, Floats
from fewshot_core.clouds.bags import seconds
from fewshot_core.clouds.fields import cloud_of, labels_of
from fewshot_core.clouds.images import decode_mask
from fewshot_core.clouds.pointcloud2 import decode_points
from fewshot_core.clouds.poses import transform
from fewshot_core.errors import InputError
from fewshot_core.scenes.painting import labelled_points
from fewshot_core.scenes.selection import in_box, in_image
from fewshot_ros.inputs import LATCHED
from fewshot_ros.messages import class_message, cloud_message
from fewshot_ros.node import OK, WARN, Health, run
from fewshot_ros.parameters import declare_settings
from fewshot_ros.recognizer_node import RecognizerNode, RecognizerSettings
from fewshot_ros.views import View, Views


class SegmentationSettings(RecognizerSettings):
    dinov2: str = Field("", description="Folder with DINOv2-small's model.safetensors. Empty: the fetched copy.")
    threads: int = Field(0, ge=0, le=256, description="CPU threads for the networks. 0: one for each core.")
    max_rate: float = Field(0.0, ge=0, le=1000, description="Views a second, at most. 0: as many as can be done.")
    max_range: float = Field(
        0.0, ge=0, le=10_000, description="Metres beyond which points are background. 0: no limit."
    )


class SegmentationNode(RecognizerNode):
    def __init__(self) -> None:
        super().__init__("segmentation", "segmentation")
        settings = declare_settings(self, SegmentationSettings, self._apply)
        self._segmenter = Segmenter(
            settings.model, settings.library_path(), settings.backend, settings.dinov2, settings.threads
        )
        self._apply(settings)
        self._leveller = self.make_leveller(settings)
        self._rest, self._range = 1 / (settings.max_rate or math.inf), settings.max_range
        self._announced: list[TaughtClass] | None = None
        self._published, self._took = 0, 0.0

        self._labelled = self.create_publisher(PointCloud2, "segmentation", 1)
        self._classes = self.create_publisher(Classes, "segmentation/classes", LATCHED)
        self._views = Views(self)
        self.offer(TeachObject, "teach", self._teach)
        self._stopping, self._worker = Event(), Thread(target=self._work, daemon=True)
        self._worker.start()
        self.get_logger().info(
            f"Classes: {', '.join(self._segmenter.classes) or 'none yet'}. Up is from {self._leveller.source}."
        )

    def classes(self) -> list[TaughtClass]:
        return [class_message(one.name, one.label, len(one.examples)) for one in self._segmenter.library.classes()]

    def forget(self, name: str) -> str:
        self._segmenter.forget(name)
        return f"Forgot {name!r}."

    def health(self) -> Health:
        untaught = None if self._announced else "Nothing is taught yet. Use segmentation/teach."
        complaint = self._views.complaint() or untaught or self._segmenter.encoders.warning
        return (WARN, complaint) if complaint else (OK, "Labelling.")

    def figures(self) -> dict[str, object]:
        encoders, views = self._segmenter.encoders, {"views": self._published, "skipped": self._views.skipped}
        setup = {
            "backend": encoders.backend,
            "richest_form": encoders.richest.name.lower(),
            "up": self._leveller.source,
        }
        return {**setup, **views, "seconds_a_view": round(self._took, 3)}

    def close(self) -> None:
        self._stopping.set()
        self._worker.join(1.0)
        super().close()

    def _apply(self, settings: SegmentationSettings) -> None:
        self._segmenter.threshold = settings.threshold or None

    def _work(self) -> None:
        while not self._stopping.is_set():
            with self.surviving("segmentation"):
                view = self._views.take(patience=0.2)
                self._announce_classes()
                if view:
                    self._label(view)
                    self._stopping.wait(self._rest - self._took)

    def _label(self, view: View) -> None:
        began, cloud = time.monotonic(), view.cloud()
        level = transform(self._to_level(cloud, view.header) if self._announced else np.eye(4), cloud)
        if self._range:
            level[np.einsum("...i,...i", cloud[..., :3], cloud[..., :3]) > self._range**2, :3] = np.nan
        if self._leveller.fixed_frame:
            found = self._segmenter.push(seconds(view.header.stamp) or began, level)
        else:
            found = self._segmenter.segment(level)
        points = labelled_points(cloud.astype(np.float32, copy=False), found)
        if not self._stopping.is_set():
            self._labelled.publish(cloud_message(view.header, points))
        self._published, self._took = self._published + 1, time.monotonic() - began

    def _announce_classes(self) -> None:
        if (classes := self.classes()) != self._announced:
            self._classes.publish(Classes(classes=classes))
            self._announced = classes

    def _to_level(self, cloud: Floats, header: Header) -> Floats:
        return self._leveller.to_level(cloud, header.frame_id, seconds(header.stamp))

    def _teach(self, request: TeachObject.Request, _: TeachObject.Response) -> str:
        level, mask = self._selection(request)
        advice = self._segmenter.teach(request.name, level, mask)
        return " ".join([f"Learned an example of {request.name!r} from {mask.sum()} points.", *advice])

    def _selection(self, request: TeachObject.Request) -> tuple[Floats, Bools]:
        centre, size = ([part.x, part.y, part.z] for part in (request.box_center, request.box_size))
        if sum([any(size), bool(request.mask.data), bool(request.cloud.data)]) != 1:
            raise InputError("Say what to teach with exactly one of a box, a mask and a labelled cloud.")
        if request.cloud.data:
            points = decode_points(request.cloud)
            cloud = cloud_of(points)
            return transform(self._to_level(cloud, request.cloud.header), cloud), labels_of(points) > 0
        view = self._recent_view(request.mask.header)
        to_level = self._to_level(cloud := view.cloud(), view.header)
        level = transform(to_level, cloud)
        return level, in_box(level, to_level, centre, size) if any(size) else in_image(cloud, decode_mask(request.mask))

    def _recent_view(self, wanted: Header) -> View:
        views, when = self._views.recent(), seconds(wanted.stamp)
        if not views or (not when and self._views.is_silent):
            raise InputError(
                f"There is no current view to teach from. {self._views.complaint() or 'Wait for the sensor.'}"
            )
        if when and not (views := [view for view in views if view.header.stamp == wanted.stamp]):
            raise InputError(
                "No recent view has the mask's stamp. Use one from `segmentation`, or zero for the newest."
            )
        return views[-1]


def main() -> None:
    run(SegmentationNode)
