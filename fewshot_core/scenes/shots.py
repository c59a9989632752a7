"""A weighted sample of one example's features, to which a class is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Floats

USUAL_SHARE = 0.15  # of a view that one class fills


@dataclass(frozen=True)
class Shot:
    """The voxels, or the supervoxels, that stand for one example."""

    features: Floats  # [S, D]
    shares: Floats  # [S] how much of each is of the class
    weights: Floats  # [S] how much of the example each stands for


def foreground_weight(filled: float) -> float:
    """A small object weighs more than its share of the view, so that it is learned."""
    return float(np.sqrt(filled * USUAL_SHARE))


def joined_shots(shots: Sequence[Shot], most: int) -> Shot:
    """All shots as one, thinned evenly to at most `most` rows."""
    stride = sum(len(shot.shares) for shot in shots) // (most - len(shots)) + 1
    return Shot(
        np.concatenate([shot.features[::stride] for shot in shots]),
        np.concatenate([shot.shares[::stride] for shot in shots]),
        np.concatenate([shot.weights[::stride] for shot in shots]) * stride,
    )
