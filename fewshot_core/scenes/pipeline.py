"""The one way from a sensor's view to labels and objects, for nodes, files and Python alike."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.io.views import View
from fewshot_core.scenes.camera.class_profile import Form
from fewshot_core.scenes.camera.classifier import LearnedClasses
from fewshot_core.scenes.camera.instances import find_objects
from fewshot_core.scenes.camera.keyframes import Keyframes
from fewshot_core.scenes.camera.partition import Partition, cells_and_eye
from fewshot_core.scenes.camera.patches import STREAM_PATCHES
from fewshot_core.scenes.camera.recognition import judge_small_objects
from fewshot_core.scenes.camera.subsampling import Subsample
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.lidar.encoder import Scan
from fewshot_core.scenes.lidar.objects import find_scan_objects
from fewshot_core.scenes.objects import Size
from fewshot_core.scenes.segmentation import Segmentation
from fewshot_core.scenes.sensor_kind import is_scan
from fewshot_core.scenes.temporal_filter import Spots, TemporalFilter
from fewshot_core.stopwatch import Stopwatch

if TYPE_CHECKING:
    from fewshot_core.scenes.segmenter import Segmenter

A = TypeVar("A")
B = TypeVar("B")


class ScenePipeline:
    """Labels the views of one sensor with the classes that `segmenter` was taught.

    Without an `aligner` the views must be level already. `max_range` is in metres from the sensor;
    0 is no limit. Labels are smoothed over time where the views lie in one fixed frame: the
    aligner's, or their own if `in_fixed_frame`. With `reuses_labels`, a camera's view that shows
    nothing new gets the labels of an earlier one.
    """

    def __init__(
        self,
        segmenter: "Segmenter",
        aligner: GravityAligner | None = None,
        max_range: float = 0.0,
        in_fixed_frame: bool = False,
        reuses_labels: bool = False,
    ) -> None:
        self.max_range = max_range
        self._segmenter = segmenter
        self._aligner = aligner
        self._in_fixed_frame = in_fixed_frame
        self._reuses_labels = reuses_labels
        self._temporal_filter = TemporalFilter()
        self._keyframes = Keyframes()
        self._helper = ThreadPoolExecutor(1)

    def process(
        self, view: View | LevelView, classes: LearnedClasses | None = None
    ) -> tuple[LevelView, Segmentation]:
        """Raises InputError if the view cannot be levelled. `classes` replace the taught ones."""
        classes = classes or self._segmenter.learned_classes()
        watch = Stopwatch()

        with watch.stage("level"):
            level = self._level(view, required=bool(classes))
            cloud = self._limit_range(level)
        if not classes:
            return level, Segmentation.background(cloud.shape[:-1], ())
        label = self._label_scan if is_scan(cloud) else self._label_view
        found = label(level, classes, watch)
        return level, replace(found, usual_sizes=_usual_sizes(classes), seconds=watch.seconds)

    def _label_view(
        self, level: LevelView, classes: LearnedClasses, watch: Stopwatch
    ) -> Segmentation:
        time = level.raw.time
        settings = (list(classes), self._segmenter.threshold, self.max_range, level.raw.frame)
        with watch.stage("reuse"):
            subsample = Subsample(level.cloud)
            found = self._keyframes.reuse(time, settings, subsample.cloud)
        if found is None:
            found = self._analyse(level, subsample, classes, watch)
            if self._reuses_labels:
                self._keyframes.keep(time, settings, subsample.cloud, level.eye, found)
        with watch.stage("points"):
            return subsample.expand(found)

    def _analyse(
        self, level: LevelView, subsample: Subsample, classes: LearnedClasses, watch: Stopwatch
    ) -> Segmentation:
        segmenter = self._segmenter
        with watch.stage("voxels"):
            scene = segmenter.encoders.prepare(subsample.cloud, level.eye, STREAM_PATCHES)
        if scene is None:
            return Segmentation.background(subsample.cloud.shape[:-1], tuple(classes))
        scene = replace(scene, subsampled_from=subsample.whole)
        with watch.stage("features"):
            features, cut = self._side_by_side(
                partial(segmenter.classifier.extract_features, scene, classes),
                partial(cells_and_eye, scene, level.eye),
            )
        cells, eye = cut
        with watch.stage("borders"):
            borders = segmenter.partitioner.borders(cells, features.picture)
        with watch.stage("head"):
            of_head, partition = self._side_by_side(
                partial(segmenter.classifier.voxel_logits, features, classes),
                partial(Partition.along, borders, scene, features.picture, cells, eye),
            )
            logits = segmenter.classifier.classify(features, of_head, partition, classes)
        with watch.stage("objects"):
            verdicts = judge_small_objects(partition, logits, classes)
            logits = self._smooth(level, Spots.of_view(partition), classes, verdicts.logits)
            verdicts = replace(verdicts, logits=logits)
            thresholds = segmenter.classifier.thresholds(scene, classes, segmenter.threshold)
            found = find_objects(partition, verdicts, thresholds, classes)
        return replace(found, warning=scene.warning)

    def _side_by_side(self, in_engines: Callable[[], A], on_host: Callable[[], B]) -> tuple[A, B]:
        """The host need not wait for the engines, unless the user allows only one thread."""
        if self._segmenter.threads == 1:
            return in_engines(), on_host()
        of_host = self._helper.submit(on_host)
        return in_engines(), of_host.result()

    def _label_scan(
        self, level: LevelView, classes: LearnedClasses, watch: Stopwatch
    ) -> Segmentation:
        with watch.stage("voxels"):
            scan = Scan.of(level.cloud)
        with watch.stage("features"):
            in_scans = [learned.in_scans for learned in classes.values()]
            logits, cells = self._segmenter.scans.classify(scan, in_scans)
        with watch.stage("objects"):
            logits = self._smooth(level, Spots.of_scan(scan.pyramid), classes, logits)
            return find_scan_objects(scan, cells, logits, self._segmenter.threshold, classes)

    def _level(self, view: View | LevelView, required: bool) -> LevelView:
        """Before anything is taught, a view that cannot be levelled is still shown."""
        if isinstance(view, LevelView):
            return view
        if self._aligner is None:
            return LevelView(view, np.eye(4))
        try:
            return LevelView.by(self._aligner, view)
        except InputError as error:
            if required:
                raise
            return LevelView(replace(view, warning=str(error)), np.eye(4))

    def _limit_range(self, level: LevelView) -> Floats:
        """The level cloud, in which points beyond `max_range` now have no position."""
        if self.max_range:
            from_sensor = level.raw.cloud[..., :3]
            squared_range = np.einsum("...i,...i", from_sensor, from_sensor)
            level.cloud[squared_range > self.max_range**2, :3] = np.nan
        return level.cloud

    def _smooth(
        self, level: LevelView, spots: Spots, classes: LearnedClasses, logits: Floats
    ) -> Floats:
        if self._in_fixed_frame:
            time = level.raw.time
        elif level.to_fixed is not None:
            time = level.raw.time or monotonic()  # some drivers leave the stamp at zero
        else:
            return logits
        return self._temporal_filter.blend(time, list(classes), spots, logits)


def _usual_sizes(classes: LearnedClasses) -> dict[int, Size]:
    profiles = {taught.label: learned.profile for taught, learned in classes.items()}
    return {label: one.size for label, one in profiles.items() if one.form is Form.LARGE}
