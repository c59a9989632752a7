"""Steadies labels over a stream of clouds in one fixed frame. `Segmenter` itself has no memory."""

import numpy as np
from scipy.spatial import KDTree

from fewshot_core.arrays import Floats
from fewshot_core.scenes.voxels import Voxels

MEMORY = 0.35  # seconds in which old evidence fades to a third
MOST_WEIGHT, FORGOTTEN_AFTER = 0.7, 0.9  # of the past; seconds
SUREST = 4.0  # logits; however sure the past was, it is overturned quickly


class TemporalFilter:
    """Blends each voxel's evidence with that of the same spot a moment ago. A spot that has emptied has no past."""

    def __init__(self) -> None:
        self._past: tuple[float, object, KDTree, Floats] | None = None

    def blend(self, time: float, classes: object, voxels: Voxels, logits: Floats) -> Floats:
        """[V, C] logits. A change of `classes`, or of the clock, starts afresh."""
        positions = voxels.positions + voxels.origin
        if (
            self._past
            and self._past[1] == classes
            and 0 <= (age := time - self._past[0]) < FORGOTTEN_AFTER
        ):
            _, _, tree, earlier = self._past
            distance, nearest = tree.query(positions, distance_upper_bound=voxels.size)
            seen, weight = np.isfinite(distance), min(MOST_WEIGHT, float(np.exp(-age / MEMORY)))
            logits = logits.copy()
            logits[seen] += weight * (
                earlier[nearest[seen]].clip(-SUREST, SUREST) - logits[seen].clip(-SUREST, SUREST)
            )
        self._past = time, classes, KDTree(positions), logits
        return logits
