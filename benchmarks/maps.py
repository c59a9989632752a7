"""The map on real recordings: a walk through a room, and streets. Each command prints JSON."""

import json
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer
from PIL import Image
from scans import RealScans
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from fewshot_core import Segmentation, Segmenter, SemanticMap
from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.geometry.box import box_around
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.grid import grid_keys, group_keys
from fewshot_core.geometry.poses import transform
from fewshot_core.mapping.tracker import Tracker
from fewshot_core.scenes.lidar.instances import cluster
from fewshot_core.scenes.objects import NamedBox

FURNITURE_REACH = 0.4  # metres along the floor, between a thing and its object
CAR_REACH = 2.0  # metres; a box holds only the sides that were seen
CAR_GAP = 0.5  # metres between the points of one car
CAR_CELL = 0.2  # metres
MAX_CAR_LENGTH = 5.5  # metres; a longer cluster is a car that drives, or several that touch
MIN_CAR_POINTS = 30  # in every scan of its place
SCAN_PERIOD = 0.1  # seconds

app = typer.Typer(help=__doc__)


class Thing(NamedTuple):
    name: str
    at: Sequence[float]  # x and y


class Trial:
    """Feeds a map, and notes which id each true thing has after each view."""

    def __init__(self, things: list[Thing], reach: float) -> None:
        self.world = SemanticMap()
        self.matches: dict[int, int] = {}  # now: an id for each thing's index
        self.ids = defaultdict[int, list[int]](list)
        self.shares: list[float] = []  # of labelling's CPU time, that each update took
        self.seconds: list[float] = []
        self._things = things
        self._reach = reach

    def add(
        self, segmenter: Segmenter, t: float, cloud: Floats, fixed: Floats, sensor: Floats
    ) -> Segmentation:
        began = time.process_time()
        found = segmenter.segment(cloud)
        labelled = time.process_time()
        self.world.update(t, fixed, found, sensor)
        objects = self.world.objects
        self.seconds.append(time.process_time() - labelled)
        self.shares.append(self.seconds[-1] / (labelled - began))

        self.matches = self.match({one.id: one for one in objects})
        for thing, object_id in self.matches.items():
            self.ids[thing].append(object_id)
        return found

    def match(self, objects: Mapping[int, NamedBox]) -> dict[int, int]:
        pairs = [
            (math.dist(one.position[:2], thing.at), number, object_id)
            for number, thing in enumerate(self._things)
            for object_id, one in objects.items()
            if one.name == thing.name
        ]
        matches: dict[int, int] = {}
        for distance, number, object_id in sorted(pairs):
            if distance < self._reach and object_id not in matches.values():
                matches.setdefault(number, object_id)
        return matches


@app.command()
def walk(folder: Path) -> None:
    """RGB-D frames with poses. Each class is taught by one click."""
    index = json.loads((folder / "walk.json").read_text())
    segmenter = Segmenter(threads=1)
    for lesson in index["lessons"]:
        cloud, sensor = _frame(folder, index, lesson["frame"])
        segmenter.teach_click(lesson["name"], cloud, lesson["click"], eye=sensor)

    things = [Thing(one["name"], one["at"]) for one in index["things"]]
    trial = Trial(things, FURNITURE_REACH)
    tracker = Tracker()
    tracked = []
    for name, about in index["frames"].items():
        cloud, sensor = _frame(folder, index, name)
        found = trial.add(segmenter, about["stamp"], cloud, cloud, sensor)
        tracked.append(_track(tracker, found, np.array(about["pose"]), trial))
    kept = [now[one] == then[one] for then, now in pairwise(tracked) for one in then.keys() & now]
    _report(
        things=len(things),
        found=len(trial.matches),
        extra=len(trial.world.objects) - len(trial.matches),
        id_changes=sum(int(np.count_nonzero(np.diff(ids))) for ids in trial.ids.values()),
        ids_kept_without_a_map=np.mean(kept),
        update_ms=1000 * np.median(trial.seconds),
        share_of_labelling=np.median(trial.shares),
    )


@app.command()
def streets(taught: Path, asked: Path) -> None:
    """Ten consecutive scans of each place. Classes are taught from one scan of each of `taught`."""
    segmenter = Segmenter(threads=1)
    examples = RealScans(taught)
    for names in examples.places.values():
        examples.teach(segmenter, names[0])

    scans = RealScans(asked)
    cars = Counter[str]()
    overlaps = {"single": _Overlaps(), "mapped": _Overlaps()}
    trials = []
    for names in scans.places.values():
        views = list(_scans_of(scans, names))
        parked = _parked_cars(views, scans.classes.index("car"))
        trial = Trial(parked, CAR_REACH)
        for number, (cloud, fixed, sensor, labels) in enumerate(views):
            found = trial.add(segmenter, number * SCAN_PERIOD, cloud, fixed, sensor)
            single = np.array([0, *(one.label for one in found.classes)])[found.labels]
            for kind, said in [
                ("single", single),
                ("mapped", trial.world.labels_at(fixed, single)),
            ]:
                for one in found.classes:
                    is_true = labels == scans.classes.index(one.name)
                    overlaps[kind].add(one.name, (said == one.label) & (labels > 0), is_true)
        cars["parked"] += len(parked)
        cars["found"] += len(trial.matches)
        cars["with_one_id"] += sum(len(set(trial.ids[car])) == 1 for car in trial.matches)
        cars["in_map"] += len(trial.world.find("car"))
        cars["false"] += _false_cars(trial.world, views, scans.classes.index("car"))
        trials.append(trial)
    _report(
        **cars,
        **{f"miou_{kind}": one.mean() for kind, one in overlaps.items()},
        update_ms=1000 * np.median([trial.seconds for trial in trials]),
        share_of_labelling=np.median([trial.shares for trial in trials]),
    )


class _Scan(NamedTuple):
    cloud: Floats  # level, around the sensor
    fixed: Floats  # the same points in the place's frame
    sensor: Floats
    labels: Ints


class _Overlaps:
    def __init__(self) -> None:
        self._both = Counter[str]()
        self._either = Counter[str]()
        self._present = set[str]()

    def add(self, name: str, marked: Bools, truth: Bools) -> None:
        self._both[name] += (marked & truth).sum()
        self._either[name] += (marked | truth).sum()
        if truth.any():
            self._present.add(name)

    def mean(self) -> float:
        ious = [self._both[name] / self._either[name] for name in self._present]
        return 100 * float(np.mean(ious))


def _frame(folder: Path, index: dict[str, Any], name: str) -> tuple[Floats, Floats]:
    """The cloud in the walk's frame, and the camera's position."""
    pose = np.array(index["frames"][name]["pose"])
    depth = np.array(Image.open(folder / f"{name}.depth.png")) / 1000
    xyz = transform(pose, Camera(**index["camera"]).unproject(depth))
    colours = np.array(Image.open(folder / f"{name}.jpg")) / 255
    return np.dstack([xyz, colours]).astype(np.float32), pose[:3, 3]


def _track(tracker: Tracker, found: Segmentation, pose: Floats, trial: Trial) -> dict[int, int]:
    """The id of each thing in view, from a tracker that is not told where the camera is."""
    turn = Rotation.from_euler("z", -math.atan2(pose[1, 2], pose[0, 2]))
    on_floor = pose[:3, 3] * [1, 1, 0]
    around = [replace(one, position=turn.apply(one.position - on_floor)) for one in found.objects]
    return trial.match(dict(zip(tracker.update(around), found.objects, strict=True)))


def _scans_of(scans: RealScans, names: list[str]) -> Iterator[_Scan]:
    for name in names:
        cloud, labels = scans.load(name)
        pose = np.array(scans.about[name]["pose"])
        up = np.array([0, 0, scans.about[name]["height"]])
        yield _Scan(cloud, transform(pose, cloud[:, :3] - up) + up, pose[:3, 3] + up, labels)


def _parked_cars(views: list[_Scan], label: int) -> list[Thing]:
    """Clusters of the true car points of all scans."""
    seen = [view.fixed[view.labels == label] for view in views]
    points = np.concatenate(seen)
    if not len(points):
        return []
    scan_of_point = np.repeat(range(len(seen)), [len(some) for some in seen])
    cell, member = group_keys(grid_keys(points.T, CAR_CELL))
    car_of_point = cluster(points[member], CAR_GAP)[cell]
    cars = []
    for car in np.unique(car_of_point):
        counts = np.bincount(scan_of_point[car_of_point == car], minlength=len(seen))
        centre, size, _ = box_around(points[car_of_point == car])
        if counts.min() >= MIN_CAR_POINTS and size.max() <= MAX_CAR_LENGTH:
            cars.append(Thing("car", centre[:2].tolist()))
    return cars


def _false_cars(world: SemanticMap, views: list[_Scan], label: int) -> int:
    """Those of which most points lie on no true car."""
    truth = KDTree(np.concatenate([view.fixed[view.labels == label] for view in views]))
    distances = [truth.query(one.points)[0] for one in world.find("car")]
    return sum(bool(np.median(some) > CAR_CELL) for some in distances)


def _report(**figures: Any) -> None:
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    app()
