"""Scores every voxel of a scene for every taught class."""

from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Array, Floats
from fewshot_core.library.store import TaughtClass
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.blocks import Features
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.encoders import Encoders, Modality, Scene
from fewshot_core.scenes.heads import HeadEngines, Prototypes

LearnedClass = dict[Modality, Prototypes]
LearnedClasses = dict[TaughtClass, LearnedClass]


@dataclass(frozen=True)
class VoxelScores:
    logits: Floats  # [V, C]
    thresholds: Floats  # [C] the least probability at which a class labels a point


class VoxelClassifier:
    def __init__(
        self, folder: ModelFolder[SceneCard], encoders: Encoders, backend: Backend, threads: int
    ) -> None:
        self._encoders = encoders
        self._thresholds = folder.card.thresholds
        names = {modality.head for modality in Modality if modality <= encoders.richest}
        self.heads = {name: HeadEngines(folder, name, backend, threads) for name in sorted(names)}

    def extract_features(self, scene: Scene, classes: LearnedClasses) -> dict[Modality, Features]:
        """Only in the modalities that some class needs."""
        modalities = {_shared_modality(scene, learned) for learned in classes.values()}
        return self.features_in(scene, modalities)

    def features_in(self, scene: Scene, modalities: set[Modality]) -> dict[Modality, Features]:
        picture = self._encoders.picture(scene) if Modality.CAMERA in modalities else None
        encoded = self._encoders.encode(scene, modalities, picture)
        return {
            modality: self.heads[modality.head].refine(features)
            for modality, features in encoded.items()
        }

    def classify(
        self,
        scene: Scene,
        features: dict[Modality, Features],
        classes: LearnedClasses,
        threshold: float | None = None,
    ) -> VoxelScores:
        """`threshold` replaces the model's own."""
        learned = list(classes.values())
        modalities = np.array([_shared_modality(scene, one) for one in learned])
        logits = np.empty((len(scene.voxels), len(learned)), np.float32)
        thresholds = np.empty(len(learned))
        for modality, refined in features.items():
            columns = np.flatnonzero(modalities == modality)
            prototypes = [learned[column][modality] for column in columns]
            block_logits = self.heads[modality.head].predict(refined, prototypes)
            logits[:, columns] = scene.blocks.merge(block_logits)
            thresholds[columns] = threshold or self._thresholds[modality.name.lower()]
        return VoxelScores(logits, thresholds)


def choose_labels(probabilities: Floats, thresholds: Floats) -> tuple[Array, Floats]:
    """For [N, C] probabilities: the likeliest class that reaches its threshold, or 0; and how sure."""
    passing = np.where(probabilities >= thresholds, probabilities, 0)
    labelled = passing.any(1)
    labels = np.where(labelled, passing.argmax(1) + 1, 0)
    confidence = np.where(labelled, passing.max(1), 1 - probabilities.max(1))
    return labels, confidence


def _shared_modality(scene: Scene, learned: LearnedClass) -> Modality:
    """The richest that both the scene and the class's examples have."""
    return min(scene.richest, max(learned))
