"""How a view bears on the landmarks near it: what it sees of them, and what it overlaps."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from fewshot_core.arrays import Bools, Floats
from fewshot_core.mapping.landmark import Landmark
from fewshot_core.mapping.nearest_returns import NearestReturns
from fewshot_core.mapping.observation import Observation
from fewshot_core.mapping.sightings import Sighting

RELATIVE_POSITION_ERROR = 0.01  # metres for each metre of range
FEW_PAIRS = 100_000  # of points, up to which all distances are quicker than a tree
MIN_EMPTY_SHARE = 0.15  # of an object's points that are seen through, if its place is empty
MIN_EMPTY_TO_FILLED = 0.6  # its lowest points are always near the floor, and so look filled
PLAIN_SHARE = 0.6  # of a landmark's points that show a surface, for it to be in plain view


@dataclass(frozen=True)
class Overlap:
    sighting: Sighting
    landmark: Landmark
    on_landmark: Bools  # for each point of the sighting
    on_sighting: Bools  # for each point of the landmark

    @classmethod
    def of(cls, sighting: Sighting, landmark: Landmark, reach: float) -> "Overlap":
        if len(sighting.points) * len(landmark.points) < FEW_PAIRS:
            is_near = cdist(sighting.points, landmark.points, "sqeuclidean") < reach**2
            return cls(sighting, landmark, is_near.any(1), is_near.any(0))
        on_landmark = _is_near(sighting.points, landmark.points, reach)
        on_sighting = _is_near(landmark.points, sighting.points[on_landmark], reach)
        return cls(sighting, landmark, on_landmark, on_sighting)


class Comparison:
    """`previous` is what the view before this one saw. `overlaps` are within a class."""

    def __init__(
        self, view: Observation, nearby: list[Landmark], previous: NearestReturns | None
    ) -> None:
        self.view = view
        self.nearby = nearby
        self._previous = previous
        visibilities = view.range_image.visibilities([one.points for one in nearby])
        self.visibility = dict(zip(nearby, visibilities, strict=True))
        self.touching = _touching(view.sightings, nearby)

        self.overlaps = [
            self.overlap(sighting, landmark)
            for sighting in view.sightings
            for landmark in self.touching[sighting]
            if landmark.kind == sighting.kind
        ]
        self.overlaps_of = defaultdict[Sighting | Landmark, list[Overlap]](list)
        for overlap in self.overlaps:
            self.overlaps_of[overlap.sighting].append(overlap)
            self.overlaps_of[overlap.landmark].append(overlap)

    def overlap(self, sighting: Sighting, landmark: Landmark) -> Overlap:
        voxel_size = max(sighting.voxel_size, landmark.voxel_size)
        sensor_range = float(np.linalg.norm(sighting.centre - self.view.sensor))
        return Overlap.of(sighting, landmark, voxel_size + RELATIVE_POSITION_ERROR * sensor_range)

    def covered_share(self, overlap: Overlap) -> float:
        """Of the landmark's points that are in view, those on the sighting."""
        in_view = overlap.on_sighting | self.visibility[overlap.landmark].is_filled
        return overlap.on_sighting.sum() / max(in_view.sum(), 1)

    def is_vacated(self, landmark: Landmark) -> bool:
        is_empty, is_filled = self.visibility[landmark]
        is_seen_through = is_empty.sum() > MIN_EMPTY_TO_FILLED * is_filled.sum()
        return bool(is_seen_through and is_empty.mean() > MIN_EMPTY_SHARE)

    def is_in_plain_view(self, landmark: Landmark) -> bool:
        """Whether there is a surface in its place, which nothing hides."""
        return bool(self.visibility[landmark].is_filled.mean() >= PLAIN_SHARE)

    def arrived_share(self, sighting: Sighting) -> float:
        """Of its points, those in places that the previous view saw through."""
        if self._previous is None:
            return 0.0
        return float(self._previous.visibility(sighting.points).is_empty.mean())


def _touching(sightings: list[Sighting], nearby: list[Landmark]) -> dict[Sighting, list[Landmark]]:
    """For each sighting, the landmarks whose bounds meet its own."""
    bounds = np.array([one.bounds for one in nearby]).reshape(-1, 2, 3)
    touching = {}
    for sighting in sightings:
        low, high = sighting.bounds
        numbers = np.flatnonzero(((high >= bounds[:, 0]) & (low <= bounds[:, 1])).all(1))
        touching[sighting] = [nearby[number] for number in numbers]
    return touching


def _is_near(points: Floats, others: Floats, reach: float) -> Bools:
    tree = KDTree(others, balanced_tree=False, compact_nodes=False)
    distances, _ = tree.query(points, distance_upper_bound=reach)
    return np.isfinite(distances)
