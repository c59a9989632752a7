"""Classes of things that are taught by example and labelled in point clouds."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from fewshot_core.arrays import Array, Floats
from fewshot_core.errors import ModelError
from fewshot_core.library.prototype_cache import PrototypeCache
from fewshot_core.library.store import Library, TaughtClass
from fewshot_core.runtime.engine import Backend, Engine
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.scenes.blocks import Features
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.click_selection import USUAL_EYE, ClickSelection
from fewshot_core.scenes.encoders import Encoders, Modality, Scene
from fewshot_core.scenes.examples import MaskKind, advise, as_example
from fewshot_core.scenes.inputs import checked_cloud
from fewshot_core.scenes.patches import STREAM_PATCHES
from fewshot_core.scenes.support_encoder import Learned, SupportEncoder
from fewshot_core.scenes.temporal_filter import TemporalFilter
from fewshot_core.scenes.voxels import Voxels
from fewshot_core.stopwatch import Stopwatch


@dataclass(frozen=True)
class Segmentation:
    labels: Array  # uint16, shaped like the cloud: 0 is background, i is classes[i - 1]
    confidence: Floats  # the chance that the label is right; 0 where there is no return
    classes: tuple[TaughtClass, ...]
    voxel_size: float
    seconds: dict[str, float]  # that each stage took


class Segmenter:
    """`dinov2` is a folder with DINOv2-small's weights. `threshold` is the least confidence of a label."""

    def __init__(
        self,
        model: str | Path | None = None,
        library: str | Path | None = None,
        backend: Backend = "auto",
        dinov2: str | Path | None = None,
        threads: int = 0,
        threshold: float | None = None,
    ) -> None:
        folder = ModelFolder(SceneCard, model)
        self.encoders = Encoders(
            folder, backend, threads, Path(dinov2).expanduser() if dinov2 else None
        )
        self.support_encoder = SupportEncoder(folder, self.encoders, backend, threads)
        self._folder = folder
        self._threads = threads
        self.threshold, self._thresholds = threshold, folder.card.thresholds
        self.library = Library("scenes", library)
        self.prototypes = PrototypeCache(
            self.library, self.support_encoder.embed, self.support_encoder.learn
        )
        self._temporal_filter = TemporalFilter()

    @property
    def classes(self) -> list[str]:
        return [taught.name for taught in self._learned()]

    def teach(self, name: str, cloud: ArrayLike, mask: ArrayLike) -> list[str]:
        """Add an example in which `mask` marks every point of the class. Returns advice, if there is any."""
        return self.add_example(name, cloud, mask, MaskKind.ALL)

    def teach_click(
        self, name: str, cloud: ArrayLike, *clicks: ArrayLike, eye: ArrayLike = USUAL_EYE
    ) -> list[str]:
        """Add the thing under a click, x, y, z, as an example. Others of its kind may be in view."""
        return self.add_example(
            name, cloud, self.cut_out(cloud, *clicks, eye=eye).mask, MaskKind.SOME
        )

    def teach_not(self, name: str, cloud: ArrayLike, mask: ArrayLike) -> list[str]:
        """Correct a false detection: what `mask` marks is not of the class."""
        return self.add_example(name, cloud, mask, MaskKind.NOT)

    def add_example(
        self, name: str, cloud: ArrayLike, mask: ArrayLike, meaning: MaskKind
    ) -> list[str]:
        example = as_example(cloud, mask, meaning)
        if meaning is MaskKind.NOT:
            self.library.find(name)
        self.prototypes.add(name, [example])
        return advise(example)

    def cut_out(
        self, cloud: ArrayLike, *clicks: ArrayLike, eye: ArrayLike = USUAL_EYE
    ) -> ClickSelection:
        """What the clicks select in a level cloud, without what it stands on. `eye` is where the sensor is."""
        cutout = ClickSelection(self._cutter, self.encoders, cloud, eye)
        for click in clicks:
            cutout.click(click)
        return cutout

    def forget(self, name: str) -> None:
        self.library.forget(name)

    def segment(self, cloud: ArrayLike) -> Segmentation:
        """Label a level cloud, [H, W, 6], [N, 6] or [N, 3], with z up from the floor."""
        return self._segment(cloud, time=None)

    def push(self, t: float, cloud: ArrayLike) -> Segmentation:
        """Like `segment`, for a stream of clouds in one fixed frame: labels are steadied over time."""
        return self._segment(cloud, time=t)

    @cached_property
    def _cutter(self) -> Engine:
        """On the CPU, as clicks are few and the first should not wait for TensorRT to build."""
        if "cutter" not in self._folder.card.networks:
            raise ModelError(
                f"{self._folder.path} was trained without a cutter. Teach by a box or a mask instead."
            )
        return OnnxRuntimeEngine(self._folder.network("cutter"), "cpu", self._threads)

    def _learned(self) -> dict[TaughtClass, Learned]:
        return {taught: learned for taught, learned in self.prototypes.recall().items() if learned}

    def _segment(self, cloud: ArrayLike, time: float | None) -> Segmentation:
        watch = Stopwatch()
        points, learned = checked_cloud(cloud), self._learned()
        labels = np.zeros(points.shape[:-1], np.uint16)
        confidence = np.zeros(points.shape[:-1], np.float32)
        if scene := self.encoders.prepare(points, STREAM_PATCHES) if learned else None:
            watch.lap("voxels")
            forms = [
                min(scene.richest, max(known)) for known in learned.values()
            ]  # the richest that both have
            refined = self.support_encoder.refine(scene, set(forms))
            watch.lap("features")
            logits = self._predict(scene, refined, list(learned.values()), forms)
            watch.lap("head")
            if time is not None:
                logits = self._temporal_filter.blend(time, list(learned), scene.voxels, logits)
            labels[scene.valid], confidence[scene.valid] = self._label_points(
                scene.voxels, logits, forms
            )
            watch.lap("labels")
        return Segmentation(
            labels, confidence, tuple(learned), scene.voxels.size if scene else 0.0, watch.laps
        )

    def _predict(
        self,
        scene: Scene,
        refined: dict[Modality, Features],
        classes: list[Learned],
        forms: list[Modality],
    ) -> Floats:
        """[V, C] logits."""
        logits = np.empty((len(scene.voxels), len(classes)), np.float32)
        for form, features in refined.items():
            columns = [column for column, its_form in enumerate(forms) if its_form is form]
            found = self.support_encoder.heads[form.head].predict(
                features, [classes[column][form] for column in columns]
            )
            logits[:, columns] = scene.blocks.merge(found)
        return logits

    def _label_points(
        self, voxels: Voxels, logits: Floats, forms: list[Modality]
    ) -> tuple[Array, Floats]:
        thresholds = np.array(
            [self.threshold or self._thresholds[form.name.lower()] for form in forms]
        )
        labels, confidence = choose_labels(expit(voxels.to_cells(logits)), thresholds)
        return labels.astype(np.uint16)[voxels.cell_of_point], confidence[voxels.cell_of_point]


def choose_labels(chances: Floats, thresholds: Floats) -> tuple[Array, Floats]:
    best = np.where(chances >= thresholds, chances, 0)
    labelled = best.any(1)
    return np.where(labelled, best.argmax(1) + 1, 0), np.where(
        labelled, best.max(1), 1 - chances.max(1)
    )
