"""Decides which of a view's objects are which of the map's."""

import math

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.mapping.comparison import MIN_EMPTY_SHARE, Comparison, Overlap
from fewshot_core.mapping.landmark import MARGIN_VOXELS, Landmark
from fewshot_core.mapping.sightings import Sighting, diagonal_of

MIN_OVERLAP = 0.1  # of a sighting's points, that must lie on a landmark of its class
MIN_RELABELLING_OVERLAP = 0.5  # both ways, with a landmark of another class
MAX_JUMP = 0.5  # metres, of localisation
MAX_SPEED = 2.0  # metres a second, of a thing that is moved
MAX_MOVE = 3.0  # metres
MAX_SIZE_RATIO = 2.0  # between two views of one object
MIN_CERTAINTY = 0.5  # of a landmark that takes in other pieces; scraps would join up
MIN_SHARE_IN_BOX = 0.5  # of a sighting that shows another side of a landmark


class Association:
    """Pairs each sighting with at most one landmark, and each landmark with at most one sighting.

    `missing` are landmarks that have left their places, and may turn up elsewhere.
    """

    def __init__(self, seen: Comparison, missing: list[Landmark]) -> None:
        self.sighting_of: dict[Landmark, Sighting] = {}
        self.moved: list[Landmark] = []
        self.unpaired = list(seen.view.sightings)
        self.seen = seen

        self._pair_by_overlap()
        self._set_fringes_aside()
        self._pair_moved(missing)
        self._pair_other_sides()
        self._pair_pieces()
        self._pair_relabelled()

    @property
    def unseen(self) -> list[Landmark]:
        return [one for one in self.seen.nearby if one not in self.sighting_of]

    def claims_on(self, landmark: Landmark) -> tuple[Bools, Bools]:
        """Its points that lie on its own sighting, and those that lie on others of its class."""
        own = np.zeros(len(landmark.points), bool)
        taken = own.copy()
        for overlap in self.seen.overlaps_of[landmark]:
            if overlap.sighting is self.sighting_of.get(landmark):
                own |= overlap.on_sighting
            else:
                taken |= overlap.on_sighting
        return own, taken

    def unclaimed_points(self, sighting: Sighting) -> Floats:
        """Those that lie on no landmark of its class but its own. A spot has only one owner."""
        is_free = np.ones(len(sighting.points), bool)
        for overlap in self.seen.overlaps_of[sighting]:
            if self.sighting_of.get(overlap.landmark) is not sighting:
                is_free &= ~overlap.on_landmark
        return sighting.points[is_free]

    def novelty(self, landmark: Landmark) -> int:
        """The points of its sighting that it lacks, and its own that are seen to be gone."""
        sighting = self.sighting_of[landmark]
        overlaps = [one for one in self.seen.overlaps_of[landmark] if one.sighting is sighting]
        known = sum(one.on_landmark.sum() for one in overlaps)
        return int(len(sighting.points) - known + self.seen.visibility[landmark].is_empty.sum())

    def is_new(self, sighting: Sighting) -> bool:
        return len(self.unclaimed_points(sighting)) > len(sighting.points) / 2

    def main_owner(self, sighting: Sighting) -> Landmark:
        """Of a sighting that lies on landmarks."""
        return max(self.seen.overlaps_of[sighting], key=lambda one: one.on_landmark.sum()).landmark

    def _pair_by_overlap(self) -> None:
        def agreement(overlap: Overlap) -> float:
            return overlap.on_landmark.mean() * self.seen.covered_share(overlap)

        for overlap in sorted(self.seen.overlaps, key=agreement, reverse=True):
            if overlap.on_landmark.mean() >= MIN_OVERLAP:
                self._pair(overlap.sighting, overlap.landmark)

    def _set_fringes_aside(self) -> None:
        """They may confirm an object, but neither make nor move one."""
        self.unpaired = [one for one in self.unpaired if not one.is_fringe]

    def _pair_moved(self, missing: list[Landmark]) -> None:
        """Something of its class and size has appeared near a place that it has left."""
        candidates = self.unseen + missing
        options = []
        for sighting in filter(self.is_new, self.unpaired):
            for landmark in candidates:
                distance = math.dist(sighting.centre, landmark.box.position)
                if distance < MAX_MOVE and self._may_have_moved(landmark, sighting, distance):
                    options.append((distance, sighting, landmark))
        for _, sighting, landmark in sorted(options, key=lambda option: option[0]):
            if self._pair(sighting, landmark):
                self.moved.append(landmark)

    def _may_have_moved(self, landmark: Landmark, sighting: Sighting, distance: float) -> bool:
        if not _is_alike(sighting, landmark):
            return False
        is_missing = landmark not in self.seen.visibility
        has_left = is_missing or self.seen.is_vacated(landmark)
        has_arrived = self.seen.arrived_share(sighting) > MIN_EMPTY_SHARE
        if distance > MAX_JUMP:
            elapsed = max(self.seen.view.time - landmark.last_seen, 0)
            return has_left and has_arrived and distance < MAX_JUMP + MAX_SPEED * elapsed
        if has_left:
            return True
        if self.seen.is_in_plain_view(landmark):
            return landmark.is_flat
        return has_arrived  # and hides its own old place

    def _pair_other_sides(self) -> None:
        """Seen from behind, or after a small jump, it shares its box but no surface."""
        for sighting in list(self.unpaired):
            for landmark in self.seen.touching[sighting]:
                outside = landmark.box.offsets(sighting.points).max(1)
                in_box = outside <= MARGIN_VOXELS * landmark.voxel_size
                if landmark.kind == sighting.kind and in_box.mean() >= MIN_SHARE_IN_BOX:
                    self._pair(sighting, landmark)

    def _pair_pieces(self) -> None:
        """One view shows a chair's back, and the next only its seat."""
        sure = [one for one in self.unseen if one.evidence.certainty >= MIN_CERTAINTY]
        for sighting in [one for one in self.unpaired if one.usual_size]:
            for landmark in sure:
                if landmark.kind == sighting.kind and sighting.is_stacked_with(landmark.core):
                    self._pair(sighting, landmark)

    def _pair_relabelled(self) -> None:
        for sighting in list(self.unpaired):
            for landmark in self.seen.touching[sighting]:
                if landmark.kind == sighting.kind or landmark in self.sighting_of:
                    continue
                overlap = self.seen.overlap(sighting, landmark)
                of_landmark = self.seen.covered_share(overlap)
                if min(overlap.on_landmark.mean(), of_landmark) >= MIN_RELABELLING_OVERLAP:
                    self._pair(sighting, landmark)

    def _pair(self, sighting: Sighting, landmark: Landmark) -> bool:
        """Returns whether both were still free."""
        if landmark in self.sighting_of or sighting not in self.unpaired:
            return False
        self.sighting_of[landmark] = sighting
        self.unpaired.remove(sighting)
        return True


def _is_alike(sighting: Sighting, landmark: Landmark) -> bool:
    smaller, larger = sorted([diagonal_of(sighting.points), landmark.box.diagonal])
    return sighting.kind == landmark.kind and larger <= MAX_SIZE_RATIO * smaller
