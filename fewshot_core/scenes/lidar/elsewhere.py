"""Background from other places, as a lesson in a room says nothing of cars and trees."""

from collections.abc import Sequence

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.scenes.lidar.card import ScanCard
from fewshot_core.scenes.lidar.support import unlikeness
from fewshot_core.scenes.shots import Shot, joined_shots

CELLS = 1250  # at most, that stand for all other places
COMPARED_CELLS = 6000  # of a class's examples
WEIGHT = 0.3  # beside about 1 for an example; chosen on validation rooms and streets


class Elsewhere:
    """What surrounds the simulated `people` that a model brings along."""

    def __init__(self, people: Shot, card: ScanCard) -> None:
        rows = np.flatnonzero(people.shares == 0)
        rows = rows[:: len(rows) // CELLS + 1]
        self._features = people.features[rows]
        self._weights = WEIGHT * people.weights[rows] / people.weights[rows].sum()
        self._is_ground = np.isin(card.trained_classes, card.ground_classes)

    def unseen_in(self, shots: Sequence[Shot]) -> list[Shot]:
        """The cells that resemble nothing in a class's examples, neither marked nor unmarked."""
        seen = joined_shots(shots, COMPARED_CELLS)
        if self._marks_the_ground(seen):  # a room's floor should find the road too
            return []
        cosines = self._signatures(self._features) @ self._signatures(seen.features).T
        novelty = unlikeness(cosines.max(1))
        weights = (novelty * self._weights)[novelty > 0].astype(np.float32)
        return [Shot(self._features[novelty > 0], np.zeros_like(weights), weights)]

    def _marks_the_ground(self, shot: Shot) -> bool:
        chances = np.square(self._signatures(shot.features)) @ self._is_ground
        marked = shot.shares * shot.weights
        return bool(marked @ chances > marked.sum() / 2)

    def _signatures(self, features: Floats) -> Floats:
        return features[:, : len(self._is_ground)]
