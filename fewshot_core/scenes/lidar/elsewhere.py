"""Background from other places, as a lesson in a room says nothing of cars and trees."""

from collections.abc import Sequence

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.scenes.lidar.card import ScanCard
from fewshot_core.scenes.lidar.support import BACKGROUND_COSINE, LOOKALIKE_COSINE
from fewshot_core.scenes.shots import Shot, joined_shots

CELLS = 1250  # at most, that stand for all other places
COMPARED_CELLS = 6000  # of a class's examples
WEIGHT = 0.3  # beside about 1 for an example; up to 1 scores alike on validation


class Elsewhere:
    """What surrounds the simulated `people` that a model brings along."""

    def __init__(self, people: Shot, card: ScanCard) -> None:
        rows = np.flatnonzero(people.shares == 0)
        rows = rows[:: len(rows) // CELLS + 1]
        self._features = people.features[rows]
        self._weights = WEIGHT * people.weights[rows] / people.weights[rows].sum()
        self._is_ground = np.isin(card.trained_classes, card.ground_classes)

    def unseen_in(self, shots: Sequence[Shot]) -> Shot:
        """The cells that resemble nothing in a class's examples, neither marked nor unmarked."""
        seen = joined_shots(shots, COMPARED_CELLS)
        cosines = self._signatures(self._features) @ self._signatures(seen.features).T
        novelty = np.interp(cosines.max(1), [BACKGROUND_COSINE, LOOKALIKE_COSINE], [1, 0])
        if self._marks_the_ground(seen):  # which is the ground anywhere
            novelty[self._ground_chances(self._features) > 0.5] = 0
        weights = (novelty * self._weights)[novelty > 0].astype(np.float32)
        return Shot(self._features[novelty > 0], np.zeros_like(weights), weights)

    def _marks_the_ground(self, shot: Shot) -> bool:
        chances = self._ground_chances(shot.features)
        marked = shot.shares * shot.weights
        return bool(marked @ chances > marked.sum() / 2)

    def _ground_chances(self, features: Floats) -> Floats:
        return np.square(self._signatures(features)) @ self._is_ground

    def _signatures(self, features: Floats) -> Floats:
        return features[:, : len(self._is_ground)]
