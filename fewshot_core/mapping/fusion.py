"""Keeps the landmarks up to date with each view: adds, reshapes, moves and removes them."""

from collections.abc import Iterable

import numpy as np

from fewshot_core.mapping.association import Association
from fewshot_core.mapping.classes import ClassChanges
from fewshot_core.mapping.comparison import Comparison
from fewshot_core.mapping.landmark import Landmark
from fewshot_core.mapping.landmark_index import LandmarkIndex
from fewshot_core.mapping.nearest_returns import NearestReturns
from fewshot_core.mapping.observation import Observation
from fewshot_core.mapping.sightings import Sighting
from fewshot_core.scenes.objects import LARGEST_OBJECT

EMPTY_SECONDS = 0.7  # for which a place must be seen empty; one bad view removes nothing
UNRECOGNISED_SECONDS = 1.4  # likewise for a flat object, whose place never looks empty
MIN_VISIBLE_SHARE = 0.2  # of a landmark, for a view that lacks it to count against it
MIN_JUMPED_SHARE = 0.5  # of a sighting, that lies where there was nothing a view ago
MISSING_SECONDS = 30.0  # for which an object that has left its place may turn up with its id
MAX_RESHAPED = 20  # landmarks in a view, those with most that is new; the others are only counted
MIN_ENCLOSED_SHARE = 0.85  # of a duplicate's points, in its original's box
MIN_FOOTPRINT_SHARE = 0.7  # of the original's; one of two neighbours has half at most
MAX_MISSING = 50
MIN_FIRST_VIEW_CONFIDENCE = 0.5  # from which the map's first view is believed on its own


class Fusion:
    def __init__(self, last_id: int = 0, landmarks: Iterable[Landmark] = ()) -> None:
        self.landmarks = LandmarkIndex()
        for landmark in landmarks:
            self.landmarks.put(landmark)
        self.last_id = last_id
        self._previous: NearestReturns | None = None
        self._missing: dict[Landmark, float] = {}  # when each was found to be gone

    def update(self, view: Observation, kinds: set[int]) -> dict[int, int]:
        """Returns the id of each of the view's instances. Only landmarks of `kinds` take part."""
        self._give_up_missing(view.time)
        nearby = [one for one in self.landmarks.within(*view.bounds) if one.kind in kinds]
        pairs = Association(Comparison(view, nearby, self._previous), list(self._missing))

        owners = {sighting: one for one, sighting in pairs.sighting_of.items()}
        for sighting in pairs.unpaired:
            owners[sighting] = self._place(view, sighting, pairs)
        for landmark in pairs.unseen:
            self._note_absence(view, landmark, pairs)
        for landmark in pairs.moved:
            self._missing.pop(landmark, None)
            landmark.move_to(pairs.sighting_of[landmark])
        if not view.is_reused:
            self._reshape_those_in_place(pairs)
        for landmark, sighting in pairs.sighting_of.items():
            self._note_sighting(view, landmark, sighting)
        survivors = self._merge_duplicates(pairs)
        self.landmarks.trim()

        self._previous = view.range_image
        return {
            instance: survivors.get(landmark, landmark).id
            for sighting, landmark in owners.items()
            for instance in sighting.instances
        }

    def follow(self, changes: ClassChanges) -> None:
        taught = frozenset(changes.taught)
        for landmark in [*self.landmarks, *self._missing]:
            for kind, into in changes.joined.items():
                landmark.evidence.join(kind, into)
            landmark.note_teaching(taught)

    def _place(self, view: Observation, sighting: Sighting, pairs: Association) -> Landmark:
        """A sighting without a landmark is a new object, unless it is a part of a known one."""
        if not pairs.is_new(sighting):
            return pairs.main_owner(sighting)
        self.last_id += 1
        points = pairs.unclaimed_points(sighting)
        landmark = Landmark(self.last_id, sighting.voxel_size, points, np.ones(len(points)))
        self._note_sighting(view, landmark, sighting)
        return landmark

    def _reshape_those_in_place(self, pairs: Association) -> None:
        in_place = [one for one in pairs.sighting_of if one not in pairs.moved]
        in_place.sort(key=pairs.novelty, reverse=True)
        for landmark in in_place[:MAX_RESHAPED]:
            self._reshape(landmark, pairs.sighting_of[landmark], pairs)
        for landmark in in_place[MAX_RESHAPED:]:
            landmark.confirm(pairs.claims_on(landmark)[0])

    def _reshape(self, landmark: Landmark, sighting: Sighting, pairs: Association) -> None:
        if landmark.kind == sighting.kind:
            own, taken = pairs.claims_on(landmark)
            new_points = pairs.unclaimed_points(sighting)
            landmark.voxel_size = max(landmark.voxel_size, sighting.voxel_size)
            landmark.grow(pairs.seen.visibility[landmark], own, taken, new_points)
            if landmark.is_moving or pairs.seen.arrived_share(sighting) > MIN_JUMPED_SHARE:
                landmark.move_to(sighting)

    def _note_sighting(self, view: Observation, landmark: Landmark, sighting: Sighting) -> None:
        is_enough = self._previous is None and sighting.confidence >= MIN_FIRST_VIEW_CONFIDENCE
        landmark.note_sighting(view, sighting, is_enough)
        self.landmarks.put(landmark)
        if not len(landmark.points):
            self.landmarks.discard(landmark)

    def _merge_duplicates(self, pairs: Association) -> dict[Landmark, Landmark]:
        """An object that was first seen in two parts. Returns the survivor of each that goes."""
        survivors = {}
        for landmark, sighting in pairs.sighting_of.items():
            for other in pairs.seen.touching[sighting]:
                exist = landmark in self.landmarks and other in self.landmarks
                if exist and other is not landmark and _are_one(landmark, other, sighting):
                    survivor, duplicate = sorted([landmark, other], key=_seniority)
                    survivor.absorb(duplicate)
                    self.landmarks.discard(duplicate)
                    self.landmarks.put(survivor)
                    survivors[duplicate] = survivor
        return survivors

    def _note_absence(self, view: Observation, landmark: Landmark, pairs: Association) -> None:
        seen = pairs.seen
        _, taken = pairs.claims_on(landmark)
        visible_share = (seen.visibility[landmark].is_filled | taken).mean()
        if seen.is_vacated(landmark):
            self._note_empty_place(view.time, landmark, EMPTY_SECONDS)
            return
        if visible_share < MIN_VISIBLE_SHARE:
            return
        should_be_seen = seen.is_in_plain_view(landmark) and landmark.was_seen_from(view.sensor)
        if should_be_seen and landmark.is_flat:
            self._note_empty_place(view.time, landmark, UNRECOGNISED_SECONDS)
        else:
            landmark.empty_since = None
        if view.is_reused:
            return

        landmark.note_miss(view, visible_share)
        if taken.any():
            landmark.cede(taken)
        if landmark.evidence.is_refuted or not len(landmark.points):
            self.landmarks.discard(landmark)
            self._missing.pop(landmark, None)

    def _note_empty_place(self, time: float, landmark: Landmark, timeout: float) -> None:
        if landmark.empty_since is None or landmark.empty_since > time:
            landmark.empty_since = time
        if time - landmark.empty_since >= timeout:
            self.landmarks.discard(landmark)
            if landmark.evidence.is_confirmed:
                self._missing[landmark] = time

    def _give_up_missing(self, time: float) -> None:
        latest = list(self._missing.items())[-MAX_MISSING:]
        self._missing = {one: since for one, since in latest if abs(time - since) < MISSING_SECONDS}


def _are_one(landmark: Landmark, other: Landmark, sighting: Sighting) -> bool:
    """A box that is wider than the examples may hold a neighbour, so that takes more evidence."""
    if landmark.kind != other.kind or other.share_in(landmark) < MIN_ENCLOSED_SHARE:
        return False
    usual = sighting.usual_size
    fits = usual is not None and landmark.box.size[:2].max() <= LARGEST_OBJECT * usual.width
    is_outvoted = not other.evidence.is_confirmed and landmark.evidence.is_confirmed
    fills_it = other.box.footprint >= MIN_FOOTPRINT_SHARE * landmark.box.footprint
    return bool(fits or is_outvoted or fills_it)


def _seniority(landmark: Landmark) -> tuple[bool, int]:
    return not landmark.evidence.is_confirmed, landmark.id
