"""The map: views in one fixed frame go in, and objects with lasting ids come out."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Floats, Ints, as_floats
from fewshot_core.errors import InputError
from fewshot_core.library.store import TaughtClass, checked_name
from fewshot_core.mapping.classes import ClassTable
from fewshot_core.mapping.fusion import Fusion
from fewshot_core.mapping.goals import USUAL_ROBOT_RADIUS, Goal, goal_for
from fewshot_core.mapping.objects import MapObject
from fewshot_core.mapping.observation import checked_view, observe
from fewshot_core.mapping.storage import StoredMap, read_map, write_map
from fewshot_core.mapping.surroundings import UNSEEN, Surroundings
from fewshot_core.paths import check_new
from fewshot_core.scenes.examples import checked_point
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.segmentation import Segmentation

MAX_LATENESS = 0.5  # seconds by which one sensor's view may trail another's; more is a new start


class SemanticMap:
    """Fuses the views of cameras and LiDARs that were labelled with the classes of one library.

    `frame` names the fixed frame, so that a saved map is not loaded into another.
    """

    def __init__(self, frame: str = "") -> None:
        self.frame = frame.lstrip("/")
        self.sensor: Floats = np.zeros(3)  # where the latest view was taken
        self._classes = ClassTable()
        self._fusion = Fusion()
        self._surroundings = Surroundings()
        self._time = -math.inf

    @property
    def classes(self) -> list[TaughtClass]:
        return list(self._classes.in_force.values())

    @property
    def objects(self) -> list[MapObject]:
        """By id."""
        in_force = self._classes.in_force
        landmarks = [one for one in self._fusion.landmarks if one.evidence.is_confirmed]
        objects = [
            MapObject.of(one, in_force[one.kind]) for one in landmarks if one.kind in in_force
        ]
        return sorted(objects, key=lambda one: one.id)

    def update(
        self, t: float, cloud: ArrayLike, found: Segmentation, sensor: ArrayLike, floor: float = 0.0
    ) -> list[int]:
        """Add a view. Returns the id of each of `found.objects`; 0 for one that is not mapped.

        `cloud` and `sensor`, its position, are in the fixed frame, which has z up. `floor` is the
        z of the floor under the sensor. If `t` jumps back, the map starts afresh.
        """
        xyz, self.sensor = checked_view(t, cloud, found, sensor, floor)
        if t < self._time - MAX_LATENESS:
            self.clear()
        self._time = max(self._time, t)
        self.set_classes(found.classes)
        view = observe(t, xyz, found, self._classes.kinds_of(found.classes), self.sensor, floor)
        ids = {}
        if len(view.points):
            ids = self._fusion.update(view, set(self._classes.in_force))
            self._surroundings.update(view)
        return [ids.get(instance, 0) for instance in range(1, len(found.objects) + 1)]

    def update_from(self, t: float, view: LevelView, found: Segmentation) -> list[int]:
        """As `update`, for a pipeline's results. A view without a pose in the frame is left out."""
        if view.to_fixed is None:
            return [0] * len(found.objects)
        floor = float(view.to_fixed[2, 3] - view.pose[2, 3])
        cloud = view.cloud[..., :3]
        rise = np.array([0, 0, floor], cloud.dtype)
        return self.update(t, cloud + rise if floor else cloud, found, view.eye + rise, floor)

    def set_classes(self, classes: Iterable[TaughtClass]) -> None:
        """Apply what was taught, renamed or forgotten, without waiting for the next view."""
        if not self._classes.follow(classes):
            return
        self._surroundings.doubt()
        for landmark in list(self._fusion.landmarks):
            landmark.doubt()
            if self._classes.is_forgotten(landmark.kind):
                self._fusion.landmarks.discard(landmark)

    def clear(self) -> None:
        """Ids go on from where they were."""
        self._fusion = Fusion(self._fusion.last_id)
        self._surroundings = Surroundings()
        self._time = -math.inf

    def find(self, name: str = "", near: ArrayLike | None = None) -> list[MapObject]:
        """The objects of a class, or all; the nearest to a point, or to the sensor, first."""
        point = self._point_or_sensor(near)
        wanted = checked_name(name) if name else ""
        objects = [one for one in self.objects if wanted in ("", one.name)]
        return sorted(objects, key=lambda one: math.dist(one.position, point))

    def goal_for(
        self, target: MapObject, near: ArrayLike | None = None, radius: float = USUAL_ROBOT_RADIUS
    ) -> Goal | None:
        """Where a robot of this radius can face the object. None if no free floor was seen."""
        return goal_for(target, self._surroundings, self._point_or_sensor(near), radius)

    def labels_at(self, cloud: ArrayLike, otherwise: ArrayLike = 0) -> Ints:
        """The library's label that most views gave to each point's place, or else `otherwise`."""
        points = as_floats(cloud, "A cloud")
        if points.ndim < 2 or points.shape[-1] < 3:
            raise InputError(f"A cloud must have x, y and z. This is {list(points.shape)}.")
        is_valid = has_return(points)
        kinds = np.full(is_valid.shape, UNSEEN)
        kinds[is_valid] = self._surroundings.kinds_at(points[is_valid][:, :3].astype(float))
        return np.where(kinds == UNSEEN, otherwise, self._classes.labels_of(kinds))

    def surface_points(self) -> Floats:
        """[N, 3] of all that was seen, taught or not, one for each 15 cm voxel."""
        return self._surroundings.voxels()["point"]

    def save(self, path: str | Path, replace: bool = False) -> None:
        """With `replace`, the file may be an earlier map of this frame. No other is overwritten."""
        file = Path(path).expanduser()
        if replace and file.exists():
            self.load(file, self.frame)
        else:
            check_new(file)
        classes = self._classes.unclaimed | self._classes.in_force
        landmarks = list(self._fusion.landmarks)
        stored = StoredMap(self.frame, self._fusion.last_id, classes, landmarks, self._surroundings)
        write_map(file.resolve(), stored)

    @classmethod
    def load(cls, path: str | Path, frame: str | None = None) -> "SemanticMap":
        """With a `frame`, a map that was made in another is refused."""
        stored = read_map(Path(path).expanduser())
        if frame is not None and stored.frame != frame.lstrip("/"):
            raise InputError(
                f"The map {path} was made in the frame {stored.frame!r}, not in {frame!r}."
                " Use that as the fixed frame, or name another file."
            )
        world = cls(stored.frame)
        world._classes = ClassTable(stored.classes)
        world._surroundings = stored.surroundings
        world._fusion = Fusion(stored.last_id)
        for landmark in stored.landmarks:
            world._fusion.landmarks.put(landmark)
        return world

    def _point_or_sensor(self, point: ArrayLike | None) -> Floats:
        return self.sensor if point is None else checked_point(point, "The point")
