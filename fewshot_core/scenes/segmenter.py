"""Classes of things that are taught by example and labelled in point clouds."""

from functools import cached_property, partial
from pathlib import Path

from numpy.typing import ArrayLike

from fewshot_core.errors import ModelError
from fewshot_core.io.views import View
from fewshot_core.library.prototype_cache import PrototypeCache
from fewshot_core.library.schema import Example
from fewshot_core.library.store import Library, TaughtClass, checked_name
from fewshot_core.runtime.engine import Backend, Engine
from fewshot_core.runtime.model_folder import ModelFolder, kind_of
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.scenes.camera.card import SceneCard
from fewshot_core.scenes.camera.classifier import Classifier, LearnedClass, LearnedClasses
from fewshot_core.scenes.camera.clicks import ViewCutter
from fewshot_core.scenes.camera.encoders import Encoders
from fewshot_core.scenes.camera.learning import EncodedExample, SupportEncoder
from fewshot_core.scenes.camera.partition import Partitioner
from fewshot_core.scenes.click_selection import ClickSelection, Cutter
from fewshot_core.scenes.corrections import check_correction
from fewshot_core.scenes.examples import (
    MaskKind,
    Statement,
    advise,
    as_example,
    checked_point,
    cloud_in,
)
from fewshot_core.scenes.inputs import USUAL_EYE, checked_cloud
from fewshot_core.scenes.lidar.card import ScanCard
from fewshot_core.scenes.lidar.classifier import ScanClassifier
from fewshot_core.scenes.lidar.clicks import ScanCutter
from fewshot_core.scenes.lidar.encoder import ScanEncoder
from fewshot_core.scenes.pipeline import ScenePipeline
from fewshot_core.scenes.segmentation import Segmentation
from fewshot_core.scenes.sensor_kind import is_scan


class Segmenter:
    """Clouds are [N, C] or [H, W, C]: x, y, z, then r, g, b, an intensity or nothing.

    They are level, with z up from the floor. `model` is a folder for scenes or one for scans.
    `dinov2` is a folder with DINOv2-small's weights. `threshold` is a label's least confidence.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        library: str | Path | None = None,
        backend: Backend = "auto",
        dinov2: str | Path | None = None,
        threads: int = 0,
        threshold: float | None = None,
    ) -> None:
        self.threshold = threshold
        is_for_scans = kind_of(model) == "scans"
        self._folder = ModelFolder(SceneCard, None if is_for_scans else model)
        scan_folder = ModelFolder(ScanCard, model if is_for_scans else None)
        self.threads = threads
        weights_folder = Path(dinov2).expanduser() if dinov2 else None
        self.encoders = Encoders(self._folder, backend, threads, weights_folder)
        self.partitioner = Partitioner(self._folder, backend, threads)
        self.classifier = Classifier(self._folder, self.encoders, backend, threads)
        self.scans = ScanClassifier(ScanEncoder(scan_folder, backend, threads))
        self._support = SupportEncoder(self.encoders, self.classifier, self.partitioner, self.scans)
        self.library = Library("scenes", library)
        self.prototypes = PrototypeCache(
            self.library,
            self._support.embed,
            self._support.learn,
            model=f"{self._folder.digest()} {scan_folder.digest()} {self.encoders.richest.name}",
        )
        self._single_views = ScenePipeline(self)
        self._stream = ScenePipeline(self, in_fixed_frame=True, reuses_labels=True)

    @property
    def classes(self) -> list[str]:
        return [taught.name for taught in self.learned_classes()]

    def learned_classes(self) -> LearnedClasses:
        """Those that have an example to show them; corrections alone make no class."""
        return {taught: learned for taught, learned in self.prototypes.recall().items() if learned}

    def summary(self, name: str) -> str:
        """A sentence on what the examples so far make of a class."""
        learned = self.prototypes.recall_one(checked_name(name))
        if learned is None:
            return "No example shows it yet."
        return learned.profile.summary

    def teach(
        self,
        name: str,
        cloud: ArrayLike,
        mask: ArrayLike,
        this_one: bool = False,
        surface: bool | None = None,
    ) -> list[str]:
        """Add an example in which `mask` marks every point of the class. Returns any advice.

        With `this_one` the class is this particular object, and not its kind. `surface` says
        whether it goes without boxes; None leaves that to the examples.
        """
        return self.add_example(name, cloud, mask, MaskKind.ALL, this_one, surface)

    def teach_click(
        self,
        name: str,
        cloud: ArrayLike,
        *clicks: ArrayLike,
        eye: ArrayLike = USUAL_EYE,
        this_one: bool = False,
        surface: bool | None = None,
    ) -> list[str]:
        """Add the thing under a click, x, y, z, as an example. Others like it may be in view."""
        mask = self.cut_out(cloud, *clicks, eye=eye).mask
        return self.add_example(name, cloud, mask, MaskKind.SOME, this_one, surface, eye)

    def teach_not(self, name: str, cloud: ArrayLike, mask: ArrayLike) -> list[str]:
        """Correct a false detection. Raises InputError if an example would be lost by that."""
        return self.add_example(name, cloud, mask, MaskKind.NOT)

    def add_example(
        self,
        name: str,
        cloud: ArrayLike,
        mask: ArrayLike,
        kind: MaskKind,
        this_one: bool = False,
        surface: bool | None = None,
        eye: ArrayLike = USUAL_EYE,
    ) -> list[str]:
        example = as_example(cloud, mask, Statement(kind, this_one, surface), eye)
        check = None
        if kind is MaskKind.NOT:
            check = partial(self._check_correction, self.library.find(name))
        advice = advise(example)
        self.prototypes.add(name, [example], check)
        return advice

    def cut_out(
        self, cloud: ArrayLike, *clicks: ArrayLike, eye: ArrayLike = USUAL_EYE
    ) -> ClickSelection:
        """What the clicks select, without what it stands on. `eye` is where the sensor is."""
        points = checked_cloud(cloud)
        sensor = checked_point(eye, "The eye")
        cutter: Cutter
        if is_scan(points):
            cutter = ScanCutter(self.scans.encoder, points)
        else:
            cutter = ViewCutter(self._click_network, self.encoders, points, sensor)
        selection = ClickSelection(cutter, points, sensor)
        for click in clicks:
            selection.click(click)
        return selection

    def forget(self, name: str) -> None:
        self.library.forget(name)

    def segment(self, cloud: ArrayLike) -> Segmentation:
        """Label a cloud, and find its objects."""
        _, found = self._single_views.process(View(0.0, "", checked_cloud(cloud)))
        return found

    def push(self, t: float, cloud: ArrayLike) -> Segmentation:
        """Like `segment`, for a stream in one fixed frame: labels are smoothed, and reused."""
        _, found = self._stream.process(View(t, "", checked_cloud(cloud)))
        return found

    @cached_property
    def _click_network(self) -> Engine:
        """On the CPU, as clicks are few and the first should not wait for TensorRT to build."""
        if "cutter" not in self._folder.card.networks:
            raise ModelError(
                f"{self._folder.path} was trained without a cutter."
                " Teach by a box or a mask instead."
            )
        return OnnxRuntimeEngine(self._folder.network("cutter"), "cpu", self.threads)

    def _check_correction(
        self, taught: TaughtClass, earlier: list[EncodedExample], new: list[EncodedExample]
    ) -> None:
        def segment(example: Example, learned: LearnedClass) -> Segmentation:
            view = View(0.0, "", cloud_in(example))
            return self._single_views.process(view, {taught: learned})[1]

        before = self._support.learn(earlier)
        after = self._support.learn(earlier + new)
        if before and after:
            examples = self.library.examples_of(taught.name)
            check_correction(taught.name, examples, before, after, segment)
