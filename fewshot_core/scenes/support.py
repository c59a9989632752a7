"""The support set of a class: a sample of its examples' voxels, grouped around seeds into prototypes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Array, Floats, Ints

FOREGROUND_PROTOTYPES, BACKGROUND_PROTOTYPES = 24, 48
PROTOTYPES = FOREGROUND_PROTOTYPES + BACKGROUND_PROTOTYPES
FOREGROUND_VOXELS, BACKGROUND_VOXELS = 128, 320  # kept of each example
LARGEST_SUPPORT = 8192
METRIC = 64  # the leading channels, in which prototypes are compared
COUNTER_WEIGHT = 0.3  # of "not this", beside 1 for a whole example
SUSPECT, CERTAIN = (
    0.6,
    0.8,
)  # likeness to the marked part, from which a voxel may be, and is, of its class
USUAL_SHARE = 0.15  # of a view that one class fills


@dataclass(frozen=True)
class Shot:
    features: Floats  # [S, D]
    shares: Floats  # [S] how much of each voxel is of the class
    weights: Floats  # [S] how much of the example each stands for


def choose_voxels(shares: Floats, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
    """The indices, shares and weights of a Shot. A small object weighs more than its size, so that it is learned."""
    shares = shares / shares.max()  # an object may be smaller than any voxel
    inside, outside = np.flatnonzero(shares >= 0.5), np.flatnonzero(shares < 0.5)
    filled = len(inside) / len(shares)
    sides = [
        (inside, FOREGROUND_VOXELS, np.sqrt(filled * USUAL_SHARE)),
        (outside, BACKGROUND_VOXELS, 1 - filled),
    ]
    chosen = [rng.permutation(side)[:most] for side, most, _ in sides]
    weights = [
        np.full(len(some), weight / max(len(some), 1))
        for some, (*_, weight) in zip(chosen, sides, strict=True)
    ]
    indices = np.concatenate(chosen)
    return indices, shares[indices].astype(np.float32), np.concatenate(weights).astype(np.float32)


def choose_counter_voxels(marked: Floats, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
    """As `choose_voxels`, for a Shot that shows only what is not of the class."""
    indices = rng.permutation(np.flatnonzero(marked >= marked.max() / 2))[:FOREGROUND_VOXELS]
    return (
        indices,
        np.zeros(len(indices), np.float32),
        np.full(len(indices), COUNTER_WEIGHT / len(indices), np.float32),
    )


def completed(marked: Floats, features: Floats) -> Floats:
    """The shares of a view in which only one thing is marked: the rest counts as far as it resembles that."""
    shares = marked / marked.max()
    typical = shares @ features
    likeness = features @ typical / np.linalg.norm(typical)
    return np.maximum(shares, np.interp(likeness, [SUSPECT, CERTAIN], [0, 1]))


def support_inputs(shots: Sequence[Shot]) -> dict[str, Array]:
    """The support network's inputs."""
    stride = sum(len(shot.shares) for shot in shots) // (LARGEST_SUPPORT - len(shots)) + 1
    features = np.concatenate([shot.features[::stride] for shot in shots])
    shares = np.concatenate([shot.shares[::stride] for shot in shots])
    weights = np.concatenate([shot.weights[::stride] for shot in shots]) * stride
    return {
        "features": features,
        "shares": shares,
        "weights": weights,
        "groups": prototype_groups(features, shares),
    }


def prototype_groups(features: Floats, shares: Floats) -> Floats:
    """The [PROTOTYPES, S] matrix that averages each prototype's voxels; the foreground's rows come first."""
    metric = features[:, :METRIC] / (
        np.linalg.norm(features[:, :METRIC], axis=1, keepdims=True) + 1e-9
    )
    groups = np.zeros((PROTOTYPES, len(features)), np.float32)
    for rows, side in zip(
        np.split(groups, [FOREGROUND_PROTOTYPES]), [shares >= 0.5, shares < 0.5], strict=True
    ):
        if side.any():
            similarity = _similarity_to_seeds(metric[side], len(rows))
            rows[:, side] = similarity >= similarity.max(0) - 1e-6
    return groups / groups.sum(1, keepdims=True).clip(1)


def _similarity_to_seeds(features: Floats, seeds: int) -> Floats:
    """Farthest-point sampling, from the most typical voxel."""
    rows = [features @ features[(features @ features.mean(0)).argmax()]]
    nearest = rows[0]
    for _ in range(seeds - 1):
        rows.append(features @ features[nearest.argmin()])
        nearest = np.maximum(nearest, rows[-1])
    return np.stack(rows)
