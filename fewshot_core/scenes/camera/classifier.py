"""Scores every supervoxel of a view for every taught class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from fewshot_core.arrays import Array, Floats, unit_rows
from fewshot_core.library.store import TaughtClass
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.camera.blocks import Features
from fewshot_core.scenes.camera.card import SceneCard
from fewshot_core.scenes.camera.class_profile import ClassProfile
from fewshot_core.scenes.camera.encoders import Encoders, Modality, Scene
from fewshot_core.scenes.camera.heads import HeadEngines, Prototypes
from fewshot_core.scenes.camera.kernel_ridge import KernelRidge
from fewshot_core.scenes.camera.partition import Partition
from fewshot_core.scenes.camera.patches import Picture
from fewshot_core.scenes.lidar.classifier import ScanClass
from fewshot_core.scenes.thresholds import Thresholds


class Vote(NamedTuple):
    """The weights of the sum that is a supervoxel's logit."""

    head: float  # of the logit of DENet's mean probability
    ridge: float  # of the kernel ridge's score
    bias: float
    per_examples: float  # for each factor of e in their number, as more examples match more


VOTES = {  # by head; they were chosen on NYU's validation views
    "camera": Vote(head=0.4, ridge=3.4, bias=-1.15, per_examples=-0.5),
    "points": Vote(head=0.8, ridge=0.8, bias=-0.2, per_examples=0.0),
}
SUREST_HEAD = 0.999
REGION_SHARE = 0.2  # of a logit that comes from its whole region, which keeps a leg with its chair

# Where a class is plainly in view, its neighbours borrow from it; more so the fewer its examples.
PEAK_WEIGHT = 0.35  # of the view's peak logit, over the number of examples
PEAK_SHARPNESS = 2.0  # of the softmax that finds the peak
HIGHEST_PEAK = 3.0

RIVAL_WEIGHT = 0.4  # of the softplus of the likeliest other kind's logit
BIAS_PER_KINDS = -0.25  # for each factor of e in their number, as each adds its own mistakes
MOST_RIVALS = 10  # kinds, beyond which that bias stays the same
CORRECTION_WEIGHT = 3.0  # for each factor of e by which a correction is nearer than any example
NEAREST_DISTANCE = 0.01  # one minus the cosine


@dataclass(frozen=True)
class ClassModel:
    """A class in one modality."""

    prototypes: Prototypes
    ridge: KernelRidge
    corrections: Floats  # [M, D] features of the supervoxels that were said not to be of the class
    examples: int


@dataclass(frozen=True)
class LearnedClass:
    models: dict[Modality, ClassModel]
    profile: ClassProfile
    in_scans: ScanClass

    def modality_for(self, scene: Scene) -> Modality:
        """The richest that both the scene and the class's examples have."""
        return min(scene.richest, max(self.models))


LearnedClasses = dict[TaughtClass, LearnedClass]


@dataclass(frozen=True)
class ViewFeatures:
    scene: Scene
    picture: Picture | None
    of_blocks: dict[Modality, Features]

    def of_voxels(self, modality: Modality) -> Floats:
        return self.scene.blocks.merge(self.of_blocks[modality]["features"])


class Classifier:
    def __init__(
        self, folder: ModelFolder[SceneCard], encoders: Encoders, backend: Backend, threads: int
    ) -> None:
        self._encoders = encoders
        self._thresholds = folder.card.thresholds
        self._with_ridge = folder.card.parts.ridge
        names = {modality.head for modality in Modality if modality <= encoders.richest}
        self.heads = {name: HeadEngines(folder, name, backend, threads) for name in sorted(names)}

    def extract_features(self, scene: Scene, classes: LearnedClasses) -> ViewFeatures:
        """Only in the modalities that some class needs."""
        modalities = {learned.modality_for(scene) for learned in classes.values()}
        return self.features_in(scene, modalities)

    def features_in(self, scene: Scene, modalities: set[Modality]) -> ViewFeatures:
        picture = self._encoders.picture(scene) if Modality.CAMERA in modalities else None
        encoded = self._encoders.encode(scene, modalities, picture)
        refined = {
            modality: self.heads[modality.head].refine(features)
            for modality, features in encoded.items()
        }
        return ViewFeatures(scene, picture, refined)

    def thresholds(self, scene: Scene, classes: LearnedClasses, chosen: float | None) -> Thresholds:
        modalities = [learned.modality_for(scene) for learned in classes.values()]
        return Thresholds(
            np.array([self._thresholds[one.name.lower()] for one in modalities]), chosen
        )

    def voxel_logits(self, view: ViewFeatures, classes: LearnedClasses) -> Floats:
        """[V, C] from DENet's head."""
        logits = np.empty((len(view.scene.voxels), len(classes)), np.float32)
        for modality, features in view.of_blocks.items():
            readers = _read_in(modality, view.scene, classes)
            prototypes = [learned.models[modality].prototypes for learned in readers.values()]
            of_blocks = self.heads[modality.head].predict(features, prototypes)
            logits[:, list(readers)] = view.scene.blocks.merge(of_blocks)
        return logits

    def classify(
        self, view: ViewFeatures, of_head: Floats, partition: Partition, classes: LearnedClasses
    ) -> Floats:
        """[S, C] logits. `of_head` are the `voxel_logits`."""
        head_probabilities = partition.from_voxels @ expit(of_head)
        logits = logit(head_probabilities.clip(1 - SUREST_HEAD, SUREST_HEAD))
        for modality in view.of_blocks:
            features = unit_rows(partition.from_voxels @ view.of_voxels(modality))
            for column, learned in _read_in(modality, view.scene, classes).items():
                model = learned.models[modality]
                logits[:, column] = self._vote(logits[:, column], features, model, modality)
        of_regions = partition.mean_within(partition.region_of_supervoxel, logits)
        logits += REGION_SHARE * (of_regions[partition.region_of_supervoxel] - logits)
        models = [one.models[one.modality_for(view.scene)] for one in classes.values()]
        logits -= PEAK_WEIGHT * _peaks(logits, partition) / [model.examples for model in models]
        return _with_rivals(logits, classes)

    def _vote(
        self, of_head: Floats, features: Floats, model: ClassModel, modality: Modality
    ) -> Floats:
        """[S] one class's logits: the head's and the kernel ridge's, less its corrections."""
        scores, nearest = model.ridge.score(features)
        logits = of_head
        if self._with_ridge:
            vote = VOTES[modality.head]
            bias = vote.bias + vote.per_examples * np.log(model.examples)
            logits = vote.head * of_head + vote.ridge * scores + bias
        to_example = 1 - nearest
        to_correction = 1 - (features @ model.corrections.T).max(1, initial=-1)
        ratio = to_example.clip(NEAREST_DISTANCE) / to_correction.clip(NEAREST_DISTANCE)
        return logits - CORRECTION_WEIGHT * np.log(ratio).clip(0)


def _read_in(modality: Modality, scene: Scene, classes: LearnedClasses) -> dict[int, LearnedClass]:
    """The classes for which the scene is read in this modality, by their column."""
    return {
        column: learned
        for column, learned in enumerate(classes.values())
        if learned.modality_for(scene) is modality
    }


def _peaks(logits: Floats, partition: Partition) -> Floats:
    """[C] each class's logit where it is likeliest. A speck counts little."""
    log_sizes = np.log(partition.points_in_supervoxel)[:, None] / 2
    weights = softmax(PEAK_SHARPNESS * logits + log_sizes, axis=0)
    return (weights * logits).sum(0).clip(0, HIGHEST_PEAK)


def _with_rivals(logits: Floats, classes: LearnedClasses) -> Floats:
    """Kinds count against each other. One particular box is still a box, so it is no rival."""
    is_kind = np.array([not learned.profile.is_particular for learned in classes.values()])
    kinds = np.clip(is_kind.sum(), 1, MOST_RIVALS)
    rival_evidence = np.logaddexp(0, _best_of_others(logits, is_kind))
    return logits - RIVAL_WEIGHT * rival_evidence + BIAS_PER_KINDS * np.log(kinds)


def _best_of_others(logits: Floats, counted: Array) -> Floats:
    """For each entry of [S, C], the highest in its row among the other counted columns."""
    rivals = np.where(counted, logits, -np.inf)
    ranked = np.sort(np.pad(rivals, [(0, 0), (1, 0)], constant_values=-np.inf), axis=1)
    best = ranked[:, -1:]
    second = ranked[:, -2:-1]
    return np.where(rivals == best, second, best)
