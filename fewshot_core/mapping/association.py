"""Decides which of a view's objects are which of the map's."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from fewshot_core.arrays import Bools, Floats
from fewshot_core.mapping.landmark import MARGIN_VOXELS, Landmark
from fewshot_core.mapping.observation import Observation
from fewshot_core.mapping.range_image import RangeImage, Visibility
from fewshot_core.mapping.sightings import Sighting
from fewshot_core.mapping.voxels import diagonal_of

RELATIVE_POSITION_ERROR = 0.01  # metres for each metre of range
FEW_PAIRS = 100_000  # of points, up to which all distances are quicker than a tree
MIN_OVERLAP = 0.1  # of a sighting's points, that must lie on a landmark of its class
MIN_RELABELLING_OVERLAP = 0.5  # both ways, with a landmark of another class
MIN_EMPTY_SHARE = (
    0.15  # of a landmark's points that must be seen through, for its place to be empty
)
MIN_EMPTY_TO_FILLED = 0.6  # its lowest points are always near the floor, and so look filled
PLAIN_SHARE = 0.6  # of a landmark's points that show a surface, for it to be in plain view
MAX_JUMP = 0.5  # metres, of localisation
MAX_SPEED = 2.0  # metres a second, of a thing that is moved
MAX_MOVE = 3.0  # metres
MAX_SIZE_RATIO = 2.0  # between two views of one object
MIN_CERTAINTY = 0.5  # of a landmark that takes in other pieces; scraps would join up
MIN_SHARE_IN_BOX = 0.5  # of a sighting that shows another side of a landmark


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


class Association:
    """Pairs each sighting with at most one landmark, and each landmark with at most one sighting.

    `missing` are landmarks that have left their places, and may turn up elsewhere.
    `previous` is what the view before this one saw.
    """

    def __init__(
        self,
        view: Observation,
        nearby: list[Landmark],
        missing: list[Landmark],
        previous: RangeImage | None,
    ) -> None:
        visibilities = view.range_image.visibilities([one.points for one in nearby])
        self.visibility = dict(zip(nearby, visibilities, strict=True))
        self.sighting_of: dict[Landmark, Sighting] = {}
        self.moved: list[Landmark] = []
        self._view = view
        self._nearby = nearby
        self._previous = previous
        self.unpaired = list(view.sightings)

        self._overlaps_of = defaultdict[Sighting | Landmark, list[Overlap]](list)
        for overlap in self._overlaps:
            self._overlaps_of[overlap.sighting].append(overlap)
            self._overlaps_of[overlap.landmark].append(overlap)

        self._pair_by_overlap()
        self._set_fringes_aside()
        self._pair_moved(missing)
        self._pair_other_sides()
        self._pair_pieces()
        self._pair_relabelled()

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

    def claims_on(self, landmark: Landmark) -> tuple[Bools, Bools]:
        """Its points that lie on its own sighting, and those that lie on others of its class."""
        own = np.zeros(len(landmark.points), bool)
        taken = own.copy()
        for overlap in self._overlaps_of[landmark]:
            if overlap.sighting is self.sighting_of.get(landmark):
                own |= overlap.on_sighting
            else:
                taken |= overlap.on_sighting
        return own, taken

    def unclaimed_points(self, sighting: Sighting) -> Floats:
        """Those that lie on no landmark of its class but its own. A spot has only one owner."""
        is_free = np.ones(len(sighting.points), bool)
        for overlap in self._overlaps_of[sighting]:
            if self.sighting_of.get(overlap.landmark) is not sighting:
                is_free &= ~overlap.on_landmark
        return sighting.points[is_free]

    def novelty(self, landmark: Landmark) -> int:
        """The points of its sighting that it lacks, and its own that are seen to be gone."""
        sighting = self.sighting_of[landmark]
        overlaps = [one for one in self._overlaps_of[landmark] if one.sighting is sighting]
        known = sum(one.on_landmark.sum() for one in overlaps)
        return int(len(sighting.points) - known + self.visibility[landmark].is_empty.sum())

    def is_new(self, sighting: Sighting) -> bool:
        return len(self.unclaimed_points(sighting)) > len(sighting.points) / 2

    def main_owner(self, sighting: Sighting) -> Landmark:
        """Of a sighting that lies on landmarks."""
        return max(self._overlaps_of[sighting], key=lambda one: one.on_landmark.sum()).landmark

    @cached_property
    def _overlaps(self) -> list[Overlap]:
        overlaps = []
        for sighting in self._view.sightings:
            for landmark in self._touching[sighting]:
                if landmark.kind == sighting.kind:
                    voxel_size = max(sighting.voxel_size, landmark.voxel_size)
                    overlaps.append(self._overlap(sighting, landmark, voxel_size))
        return overlaps

    @cached_property
    def _touching(self) -> dict[Sighting, list[Landmark]]:
        """For each sighting, the landmarks whose bounds come near its own."""
        bounds = np.array([one.bounds for one in self._nearby]).reshape(-1, 2, 3)
        touching = {}
        for sighting in self._view.sightings:
            low, high = sighting.bounds
            numbers = np.flatnonzero(((high >= bounds[:, 0]) & (low <= bounds[:, 1])).all(1))
            touching[sighting] = [self._nearby[number] for number in numbers]
        return touching

    def _overlap(self, sighting: Sighting, landmark: Landmark, voxel_size: float) -> Overlap:
        sensor_range = float(np.linalg.norm(sighting.centre - self._view.sensor))
        return Overlap.of(sighting, landmark, voxel_size + RELATIVE_POSITION_ERROR * sensor_range)

    def _pair_by_overlap(self) -> None:
        def agreement(overlap: Overlap) -> float:
            visibility = self.visibility[overlap.landmark]
            return overlap.on_landmark.mean() * _visible_share(overlap.on_sighting, visibility)

        for overlap in sorted(self._overlaps, key=agreement, reverse=True):
            if overlap.on_landmark.mean() >= MIN_OVERLAP:
                self._pair(overlap.sighting, overlap.landmark)

    def _set_fringes_aside(self) -> None:
        """They may confirm an object, but neither make nor move one."""
        self.unpaired = [one for one in self.unpaired if not one.is_fringe]

    def _pair_moved(self, missing: list[Landmark]) -> None:
        """Something of its class and size has appeared near a place that it has left."""
        unseen = [one for one in self._nearby if one not in self.sighting_of]
        options = []
        for sighting in filter(self.is_new, self.unpaired):
            for landmark in unseen + missing:
                distance = math.dist(sighting.centre, landmark.box.position)
                if distance < MAX_MOVE and self._may_have_moved(landmark, sighting, distance):
                    options.append((distance, sighting, landmark))
        for _, sighting, landmark in sorted(options, key=lambda option: option[0]):
            if self._pair(sighting, landmark):
                self.moved.append(landmark)

    def _may_have_moved(self, landmark: Landmark, sighting: Sighting, distance: float) -> bool:
        if not _is_alike(sighting, landmark):
            return False
        is_missing = landmark not in self.visibility
        has_left = is_missing or self.is_vacated(landmark)
        has_arrived = self.arrived_share(sighting) > MIN_EMPTY_SHARE
        if distance > MAX_JUMP:
            elapsed = max(self._view.time - landmark.last_seen, 0)
            return has_left and has_arrived and distance < MAX_JUMP + MAX_SPEED * elapsed
        if has_left:
            return True
        if self.is_in_plain_view(landmark):
            return landmark.is_flat
        return has_arrived  # and hides its own old place

    def _pair_other_sides(self) -> None:
        """Seen from behind, or after a small jump, it shares its box but no surface."""
        for sighting in list(self.unpaired):
            for landmark in self._touching[sighting]:
                outside = landmark.box.offsets(sighting.points).max(1)
                in_box = outside <= MARGIN_VOXELS * landmark.voxel_size
                if landmark.kind == sighting.kind and in_box.mean() >= MIN_SHARE_IN_BOX:
                    self._pair(sighting, landmark)

    def _pair_pieces(self) -> None:
        """One view shows a chair's back, and the next only its seat."""
        unseen = [one for one in self._nearby if one not in self.sighting_of]
        sure = [one for one in unseen if one.evidence.certainty >= MIN_CERTAINTY]
        for sighting in [one for one in self.unpaired if one.usual_size]:
            for landmark in sure:
                if landmark.kind == sighting.kind and sighting.is_stacked_with(landmark.core):
                    self._pair(sighting, landmark)

    def _pair_relabelled(self) -> None:
        for sighting in list(self.unpaired):
            for landmark in self._touching[sighting]:
                if landmark.kind == sighting.kind or landmark in self.sighting_of:
                    continue
                overlap = self._overlap(sighting, landmark, landmark.voxel_size)
                of_landmark = _visible_share(overlap.on_sighting, self.visibility[landmark])
                if min(overlap.on_landmark.mean(), of_landmark) >= MIN_RELABELLING_OVERLAP:
                    self._pair(sighting, landmark)

    def _pair(self, sighting: Sighting, landmark: Landmark) -> bool:
        """Returns whether both were still free."""
        if landmark in self.sighting_of or sighting not in self.unpaired:
            return False
        self.sighting_of[landmark] = sighting
        self.unpaired.remove(sighting)
        return True


def _is_near(points: Floats, others: Floats, reach: float) -> Bools:
    tree = KDTree(others, balanced_tree=False, compact_nodes=False)
    distances, _ = tree.query(points, distance_upper_bound=reach)
    return np.isfinite(distances)


def _visible_share(chosen: Bools, visibility: Visibility) -> float:
    """Of a landmark's points that are in view."""
    return chosen.sum() / max((chosen | visibility.is_filled).sum(), 1)


def _is_alike(sighting: Sighting, landmark: Landmark) -> bool:
    smaller, larger = sorted([diagonal_of(sighting.points), landmark.box.diagonal])
    return sighting.kind == landmark.kind and larger <= MAX_SIZE_RATIO * smaller
