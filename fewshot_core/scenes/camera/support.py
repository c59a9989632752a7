"""A class's support set: a weighted sample of its examples' nodes, grouped into prototypes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Array, Bools, Floats, unit_rows
from fewshot_core.scenes.camera.nodes import Nodes
from fewshot_core.scenes.shots import Shot, foreground_weight, joined_shots

FOREGROUND_NODES = 32  # kept of each example
BACKGROUND_NODES = 64
LARGEST_SUPPORT = 1200  # nodes, of all of a class's examples
METRIC = 64  # the leading channels, in which prototypes are compared


@dataclass(frozen=True)
class ExampleNodes:
    """What one example gives to its class, in one modality."""

    shot: Shot
    traits: Floats  # [TRAITS] the mean of what it marks
    is_partial: bool  # it marks one thing, and others of the class may be in view

    @classmethod
    def choose(cls, nodes: Nodes, shares: Floats, is_partial: bool) -> "ExampleNodes":
        """The largest nodes on each side. `shares` are how much of each is of the class."""
        sizes = np.sqrt(nodes.points)
        is_inside = shares >= 0.5
        filled = sizes[is_inside].sum() / sizes.sum()
        largest_first = np.argsort(-sizes, kind="stable")
        most_marked = largest_first[shares[largest_first].argmax()]
        others = largest_first[is_inside[largest_first] & (largest_first != most_marked)]
        # It comes first, so that neither larger lookalikes nor thinning drop a small selection.
        inside = np.r_[most_marked, others][:FOREGROUND_NODES]
        outside = largest_first[~is_inside[largest_first]][:BACKGROUND_NODES]
        weights = np.r_[
            foreground_weight(filled) * sizes[inside] / sizes[inside].sum(),
            (1 - filled) * sizes[outside] / max(sizes[outside].sum(), 1),
        ]
        chosen = np.r_[inside, outside]
        shot = Shot(
            nodes.features[chosen], shares[chosen].astype(np.float32), weights.astype(np.float32)
        )
        return cls(shot, np.average(nodes.traits[inside], 0, sizes[inside]), is_partial)


def with_lookalikes(marked: Floats, nodes: Nodes) -> Floats:
    """Shares for a view in which only one thing is marked, so a second chair is no background.

    A node starts to count halfway from the view's usual cosine to that thing, and 1.
    """
    typical = (marked * np.sqrt(nodes.points)) @ nodes.features
    cosines = nodes.features @ typical / (np.linalg.norm(typical) + 1e-9)
    halfway = (1 + cosines.mean()) / 2
    return np.maximum(marked, np.interp(cosines, [halfway, 1], [0, 1]))


def support_of(examples: Sequence[ExampleNodes]) -> Shot:
    return joined_shots([example.shot for example in examples], LARGEST_SUPPORT)


def metric_features(features: Floats) -> Floats:
    return unit_rows(features[:, :METRIC])


def support_inputs(support: Shot, prototypes: tuple[int, int]) -> dict[str, Array]:
    """The support network's inputs. `groups` [M, N] averages each prototype's nodes."""
    features = metric_features(support.features)
    is_foreground = support.shares >= 0.5
    foreground = _groups(features, is_foreground, prototypes[0])
    background = _groups(features, ~is_foreground, prototypes[1])
    groups = np.vstack([foreground, background]) * support.weights
    return {
        "features": features,
        "is_foreground": is_foreground.astype(np.float32),
        "groups": groups / (groups.sum(1, keepdims=True) + np.float32(1e-9)),
    }


def _groups(features: Floats, is_on_side: Bools, seeds: int) -> Bools:
    """[seeds, N]: each node of the side joins its nearest seed. Few nodes repeat as seeds."""
    groups = np.zeros((seeds, len(features)), bool)
    if is_on_side.any():
        similarity = _similarity_to_seeds(features[is_on_side], seeds)
        groups[:, is_on_side] = similarity >= similarity.max(0) - 1e-6
    return groups


def _similarity_to_seeds(features: Floats, seeds: int) -> Floats:
    """Farthest-point sampling, from the most typical node."""
    most_typical = (features @ features.mean(0)).argmax()
    rows = [features @ features[most_typical]]
    nearest = rows[0]
    for _ in range(seeds - 1):
        rows.append(features @ features[nearest.argmin()])
        nearest = np.maximum(nearest, rows[-1])
    return np.stack(rows)
