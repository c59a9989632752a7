"""A class's support set: a weighted sample of its examples, grouped into DENet's prototypes."""

from collections.abc import Sequence

import numpy as np

from fewshot_core.arrays import Array, Floats, Ints, unit_rows
from fewshot_core.scenes.shots import Shot, foreground_weight, joined_shots

FOREGROUND_VOXELS = 128  # kept of each example
BACKGROUND_VOXELS = 320
FOREGROUND_SUPERVOXELS = 32
BACKGROUND_SUPERVOXELS = 64
LARGEST_SUPPORT = 8192  # voxels, of all of a class's examples
METRIC = 64  # the leading channels, in which prototypes are compared

# Where only one thing is marked, the rest counts as the class by its cosine to that thing.
# These are the cosines at which it starts to count, and counts in full.
SAME_CLASS_COSINES = (0.8, 0.95)
SAME_CLASS_COSINES_OF_PICTURES = (0.5, 0.9)  # for a camera's supervoxels, which differ more


def choose_voxels(shares: Floats, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
    """The indices, shares and weights of a Shot."""
    shares = shares / shares.max()  # an object may be smaller than any voxel
    inside = np.flatnonzero(shares >= 0.5)
    outside = np.flatnonzero(shares < 0.5)
    filled = len(inside) / len(shares)
    inside = rng.permutation(inside)[:FOREGROUND_VOXELS]
    outside = rng.permutation(outside)[:BACKGROUND_VOXELS]
    weights = np.r_[
        np.full(len(inside), foreground_weight(filled) / len(inside)),
        np.full(len(outside), (1 - filled) / max(len(outside), 1)),
    ]
    indices = np.r_[inside, outside]
    return indices, shares[indices].astype(np.float32), weights.astype(np.float32)


def choose_supervoxels(shares: Floats, points: Floats) -> tuple[Ints, Floats, Floats]:
    """As `choose_voxels`: the largest on each side, weighted by the root of their points."""
    sizes = np.sqrt(points)
    is_inside = shares >= 0.5
    filled = sizes[is_inside].sum() / sizes.sum()
    largest_first = np.argsort(-sizes, kind="stable")
    inside = largest_first[is_inside[largest_first]][:FOREGROUND_SUPERVOXELS]
    outside = largest_first[~is_inside[largest_first]][:BACKGROUND_SUPERVOXELS]
    weights = np.r_[
        foreground_weight(filled) * sizes[inside] / sizes[inside].sum(),
        (1 - filled) * sizes[outside] / max(sizes[outside].sum(), 1),
    ]
    indices = np.r_[inside, outside]
    return indices, shares[indices].astype(np.float32), weights.astype(np.float32)


def with_lookalikes(
    marked: Floats,
    features: Floats,
    sizes: Floats | float = 1.0,
    ramp: tuple[float, float] = SAME_CLASS_COSINES,
) -> Floats:
    """Shares for a view in which only one thing is marked, so a second chair is no background."""
    shares = marked / marked.max()
    typical = (shares * sizes) @ features
    cosines = features @ typical / (np.linalg.norm(typical) + 1e-9)
    alike = np.interp(cosines, ramp, [0, 1])
    return np.maximum(shares, alike)


def support_inputs(shots: Sequence[Shot], prototypes: tuple[int, int]) -> dict[str, Array]:
    """The support network's inputs."""
    shot = joined_shots(shots, LARGEST_SUPPORT)
    return {
        "features": shot.features,
        "shares": shot.shares,
        "weights": shot.weights,
        "groups": prototype_groups(shot.features, shot.shares, prototypes),
    }


def prototype_groups(features: Floats, shares: Floats, prototypes: tuple[int, int]) -> Floats:
    """The [M, S] matrix that averages each prototype's voxels, the foreground's first."""
    metric = unit_rows(features[:, :METRIC])
    groups = np.zeros((sum(prototypes), len(features)), np.float32)
    foreground = (groups[: prototypes[0]], shares >= 0.5)
    background = (groups[prototypes[0] :], shares < 0.5)
    for rows, side in (foreground, background):
        if side.any():
            similarity = _similarity_to_seeds(metric[side], len(rows))
            rows[:, side] = similarity >= similarity.max(0) - 1e-6
    return groups / groups.sum(1, keepdims=True).clip(1)


def _similarity_to_seeds(features: Floats, seeds: int) -> Floats:
    """Farthest-point sampling, from the most typical voxel."""
    most_typical = (features @ features.mean(0)).argmax()
    rows = [features @ features[most_typical]]
    nearest = rows[0]
    for _ in range(seeds - 1):
        rows.append(features @ features[nearest.argmin()])
        nearest = np.maximum(nearest, rows[-1])
    return np.stack(rows)
