"""What the map knows of one object: points of its surface, and the evidence that it is real."""

from copy import copy, deepcopy
from dataclasses import dataclass, field

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.geometry.box import Box, box_around
from fewshot_core.geometry.grid import voxels_of
from fewshot_core.geometry.projection import z_buffer
from fewshot_core.library.store import TaughtClass
from fewshot_core.mapping.evidence import LandmarkEvidence
from fewshot_core.mapping.nearest_returns import Visibility
from fewshot_core.mapping.observation import Observation
from fewshot_core.mapping.sightings import Sighting
from fewshot_core.scenes.objects import NamedBox

MAX_POINTS = 1500  # beyond that, its voxels double in size
MAX_SUPPORT = 20.0  # views; so that a point which has changed is outvoted in time
WELL_SEEN_SUPPORT = 5.0  # the median, from which a point needs two views to count for the box
UNLABELLED_PENALTY = 0.5  # for a point that a view left out of the object; views often do
REPEATED_VIEW_WEIGHT = 0.2  # a view from the same spot mostly repeats the same mistakes
NEW_VIEW_RADIANS = 0.1  # the change of viewpoint, as the object sees it, that makes a view new
MAX_EROSION = 0.3  # of its points, seen through within a short time; then it has been moved
EROSION_KEPT = 0.9  # from one sighting to the next
MAX_FLAT_HEIGHT = 0.15  # metres
MAX_FLAT_DIAGONAL = 0.6  # metres
MARGIN_VOXELS = 2  # around it, within which a sighting may be of it
NOWHERE = np.full(3, np.inf)


@dataclass(eq=False)
class Landmark:
    id: int
    voxel_size: float  # metres
    points: Floats  # [N, 3] one for each voxel
    support: Floats  # [N] views that had the point in this object, less those that did not
    evidence: LandmarkEvidence = field(default_factory=LandmarkEvidence)
    last_seen: float = 0.0
    floor: float = 0.0  # the z of the floor from which it was last seen
    empty_since: float | None = None  # while its place is seen to be empty

    def __post_init__(self) -> None:
        self._erosion = 0.0
        self._rivals: frozenset[int] = frozenset()  # kinds taught since it was last seen
        self._seen_from = NOWHERE
        self._judged_from = NOWHERE  # the last viewpoint that counted in full
        self._fit_box()

    @property
    def kind(self) -> int:
        return self.evidence.kind

    @property
    def is_flat(self) -> bool:
        """Like a book, which stands out from its table by less than a sensor's error."""
        return self.box.size[2] < MAX_FLAT_HEIGHT and self.box.diagonal < MAX_FLAT_DIAGONAL

    @property
    def is_moving(self) -> bool:
        """Its old points that are hidden would stay behind as a trail."""
        return self._erosion > MAX_EROSION

    def was_seen_from(self, sensor: Floats) -> bool:
        return self._is_same_viewpoint(sensor, self._seen_from)

    def note_sighting(self, view: Observation, sighting: Sighting, is_enough: bool) -> None:
        """A view with reused labels says where it is, but no more of whether it is real."""
        if not (view.is_reused and self.evidence.hits):
            self._count_sighting(view, sighting, is_enough)
        self.last_seen = view.time
        self.floor = view.floor
        self.empty_since = None
        self._seen_from = view.sensor

    def note_miss(self, view: Observation, visible_share: float) -> None:
        self.evidence.add_miss(visible_share * self._weight_of(view))

    def note_teaching(self, kinds: frozenset[int]) -> None:
        """Teaching dates the views of its own class. Another class must first claim it."""
        if self.kind in kinds:
            self._doubt()
        self._rivals = self._rivals | kinds

    def snapshot(self) -> "Landmark":
        """Its arrays are shared, as they are replaced and never changed."""
        landmark = copy(self)
        landmark.evidence = deepcopy(self.evidence)
        return landmark

    def grow(self, visibility: Visibility, own: Bools, taken: Bools, new_points: Floats) -> None:
        """`own` are its points that its sighting has, and `taken` those that another one has."""
        change = np.select([own, taken, visibility.is_filled], [1, -1, -UNLABELLED_PENALTY])
        support = (self.support + change).clip(max=MAX_SUPPORT)
        is_gone = visibility.is_empty & ~own
        support[is_gone] = (support[is_gone] - 1).clip(max=1)  # seen through twice, it goes
        self._erosion = EROSION_KEPT * self._erosion + is_gone.mean()
        points = np.concatenate([self.points, new_points])
        self._reshape(points, np.concatenate([support, np.ones(len(new_points))]))

    def confirm(self, own: Bools) -> None:
        """A sighting that has these of its points, and tells nothing new of its shape."""
        self.support = (self.support + own).clip(max=MAX_SUPPORT)

    def cede(self, taken: Bools) -> None:
        """These of its points were seen as part of another object."""
        self._reshape(self.points, self.support - taken)

    def share_in(self, other: "Landmark") -> float:
        """Of its points, those in the other's box."""
        outside = other.box.offsets(self.core).max(1)
        return float((outside <= other.voxel_size).mean())

    def absorb(self, other: "Landmark") -> None:
        self.voxel_size = max(self.voxel_size, other.voxel_size)
        points = np.concatenate([self.points, other.points])
        self._reshape(points, np.concatenate([self.support, other.support]))

    def move_to(self, sighting: Sighting) -> None:
        """It may have turned too, so its shape is learned again."""
        self._erosion = 0.0
        self.voxel_size = sighting.voxel_size
        self._reshape(sighting.points, np.ones(len(sighting.points)))

    def _count_sighting(self, view: Observation, sighting: Sighting, is_enough: bool) -> None:
        if sighting.kind in self._rivals:
            self._doubt()
        self._rivals = frozenset()
        confidence = sighting.confidence * (1 - sighting.fringe_share)
        self.evidence.add_hit(sighting.kind, confidence, self._weight_of(view), is_enough)

    def _doubt(self) -> None:
        self.evidence.doubt()
        self._judged_from = NOWHERE

    def _weight_of(self, view: Observation) -> float:
        if self._is_same_viewpoint(view.sensor, self._judged_from):
            return REPEATED_VIEW_WEIGHT
        self._judged_from = view.sensor
        return 1.0

    def _is_same_viewpoint(self, sensor: Floats, other: Floats) -> bool:
        sensor_range = np.linalg.norm(sensor - self.box.position)
        return bool(np.linalg.norm(sensor - other) < NEW_VIEW_RADIANS * sensor_range)

    def _reshape(self, points: Floats, support: Floats) -> None:
        self.points = points[support > 0]
        self.support = support[support > 0]
        if len(self.points):
            self._thin_out()
            self._fit_box()

    def _thin_out(self) -> None:
        """Keeps the best supported point of each voxel."""
        voxel, member = voxels_of(self.points, self.voxel_size)
        best = z_buffer(voxel, -self.support, len(member), stable=True)
        self.points = self.points[best]
        self.support = self.support[best]
        if len(self.points) > MAX_POINTS:
            self.voxel_size *= 2
            self._thin_out()

    def _fit_box(self) -> None:
        """The core leaves out the points that only one of its many views gave it."""
        is_well_seen = np.median(self.support) >= WELL_SEEN_SUPPORT
        self.core = self.points[self.support > 1] if is_well_seen else self.points
        self.box = Box(*box_around(self.core))
        margin = MARGIN_VOXELS * self.voxel_size
        self.bounds = (self.points.min(0) - margin, self.points.max(0) + margin)


@dataclass(frozen=True)
class MapObject(NamedBox):
    """Its box is in the fixed frame, and holds all that has been seen of it."""

    id: int  # it lasts, and no other object gets it
    last_seen: float  # the time of the last view that showed it
    points: Floats = field(repr=False)  # [N, 3] of its surface
    floor: float = field(repr=False)  # the z of the floor from which it was last seen

    @classmethod
    def of(cls, landmark: Landmark, taught: TaughtClass) -> "MapObject":
        points = landmark.core.view()
        points.flags.writeable = False  # a copy of each object's would be too slow
        return cls(
            name=taught.name,
            label=taught.label,
            confidence=landmark.evidence.confidence,
            position=landmark.box.position.copy(),
            size=landmark.box.size.copy(),
            yaw=landmark.box.yaw,
            id=landmark.id,
            last_seen=landmark.last_seen,
            points=points,
            floor=landmark.floor,
        )
