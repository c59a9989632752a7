"""Classes of things that are taught by example and labelled in point clouds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from fewshot_core.arrays import Array, Floats
from fewshot_core.library.memory import Memory
from fewshot_core.library.store import Example, Library, TaughtClass
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.blocks import Features
from fewshot_core.scenes.encoders import Encoders, Form, Scene
from fewshot_core.scenes.heads import Head, Prototypes
from fewshot_core.scenes.inputs import as_example, checked_cloud, example_cloud, has_return
from fewshot_core.scenes.patches import PATCHES, STREAM_PATCHES
from fewshot_core.scenes.steady import Steadier
from fewshot_core.scenes.support import Shot, choose_voxels
from fewshot_core.scenes.voxels import Voxels
from fewshot_core.stopwatch import Stopwatch

Learned = dict[Form, Prototypes]
FEW_POINTS, NEARLY_ALL = 100, 0.98


@dataclass(frozen=True)
class Segmentation:
    labels: Array  # uint16, shaped like the cloud: 0 is background, i is classes[i - 1]
    confidence: Floats  # the chance that the label is right; 0 where there is no return
    classes: tuple[TaughtClass, ...]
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
        folder = ModelFolder("scenes", model)
        self.encoders = Encoders(folder, backend, threads, Path(dinov2).expanduser() if dinov2 else None)
        names = {form.head for form in Form if form <= self.encoders.richest}
        self._heads = {name: Head(folder, name, backend, threads) for name in sorted(names)}
        self.threshold, self._thresholds = threshold, folder.card.thresholds
        self.library = Library("scenes", library)
        self._memory = Memory(self.library, self._embed, self._learn)
        self._steadier = Steadier()

    @property
    def classes(self) -> list[str]:
        return [taught.name for taught in self.library.classes()]

    def teach(self, name: str, cloud: ArrayLike, mask: ArrayLike) -> list[str]:
        """Add an example in which `mask` marks every point of the class. Returns advice, if there is any."""
        example = as_example(cloud, mask)
        self._memory.add(name, [example])
        return _advise(example)

    def forget(self, name: str) -> None:
        self.library.forget(name)

    def segment(self, cloud: ArrayLike) -> Segmentation:
        """Label a level cloud, [H, W, 6], [N, 6] or [N, 3], with z up from the floor."""
        return self._segment(cloud, time=None)

    def push(self, t: float, cloud: ArrayLike) -> Segmentation:
        """Like `segment`, for a stream of clouds in one fixed frame: labels are steadied over time."""
        return self._segment(cloud, time=t)

    def _segment(self, cloud: ArrayLike, time: float | None) -> Segmentation:
        watch = Stopwatch()
        points, learned = checked_cloud(cloud), self._memory.recall()
        labels, confidence = np.zeros(points.shape[:-1], np.uint16), np.zeros(points.shape[:-1], np.float32)
        if learned and (scene := self.encoders.prepare(points, STREAM_PATCHES)):
            watch.lap("voxels")
            forms = [min(scene.richest, max(known)) for known in learned.values()]  # the richest that both have
            refined = self._refine(scene, set(forms))
            watch.lap("features")
            logits = self._predict(scene, refined, list(learned.values()), forms)
            watch.lap("head")
            if time is not None:
                logits = self._steadier.blend(time, list(learned), scene.voxels, logits)
            labels[scene.valid], confidence[scene.valid] = self._label_points(scene.voxels, logits, forms)
            watch.lap("labels")
        return Segmentation(labels, confidence, tuple(learned), watch.laps)

    def _predict(
        self, scene: Scene, refined: dict[Form, Features], classes: list[Learned], forms: list[Form]
    ) -> Floats:
        """[V, C] logits."""
        logits = np.empty((len(scene.voxels), len(classes)), np.float32)
        for form, features in refined.items():
            columns = [column for column, its_form in enumerate(forms) if its_form is form]
            found = self._heads[form.head].predict(features, [classes[column][form] for column in columns])
            logits[:, columns] = scene.blocks.merge(found)
        return logits

    def _label_points(self, voxels: Voxels, logits: Floats, forms: list[Form]) -> tuple[Array, Floats]:
        thresholds = np.array([self.threshold or self._thresholds[form.name.lower()] for form in forms])
        labels, confidence = choose_labels(expit(voxels.to_cells(logits)), thresholds)
        return labels.astype(np.uint16)[voxels.cell_of_point], confidence[voxels.cell_of_point]

    def _embed(self, example: Example) -> dict[Form, Shot]:
        scene = self.encoders.prepare(example_cloud(example), PATCHES)
        assert scene is not None  # as_example saw to that
        chosen, shares, weights = choose_voxels(
            scene.voxels.mean(example["mask"][scene.valid]), np.random.default_rng(0)
        )
        refined = self._refine(scene, {form for form in Form if form <= scene.richest})
        return {form: Shot(scene.blocks.merge(refined[form]["features"])[chosen], shares, weights) for form in refined}

    def _refine(self, scene: Scene, forms: set[Form]) -> dict[Form, Features]:
        return {
            form: self._heads[form.head].refine(encoded) for form, encoded in self.encoders.encode(scene, forms).items()
        }

    def _learn(self, examples: Sequence[dict[Form, Shot]]) -> Learned:
        """A class is known in every form in which at least half of its examples can be read."""
        shots = {form: [example[form] for example in examples if form in example] for form in Form}
        return {
            form: self._heads[form.head].learn(some) for form, some in shots.items() if 2 * len(some) >= len(examples)
        }


def choose_labels(chances: Floats, thresholds: Floats) -> tuple[Array, Floats]:
    best = np.where(chances >= thresholds, chances, 0)
    labelled = best.any(1)
    return np.where(labelled, best.argmax(1) + 1, 0), np.where(labelled, best.max(1), 1 - chances.max(1))


def _advise(example: Example) -> list[str]:
    marked, advice = example["mask"][has_return(example["xyz"])], []
    if marked.sum() < FEW_POINTS:
        advice.append(f"Only {marked.sum()} points are marked. Add an example from closer up.")
    if marked.mean() > NEARLY_ALL:
        advice.append("Nearly every point is marked. Add an example that also shows what surrounds it.")
    return advice
