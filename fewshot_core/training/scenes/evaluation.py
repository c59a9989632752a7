"""Scores a segmenter on labelled views or scans, through its public interface.

An episode teaches some classes, and asks for them in scenes of other places.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import process_time
from typing import Literal, NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import track
from scipy.spatial import KDTree

from fewshot_core import Segmentation, Segmenter
from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.errors import InputError
from fewshot_core.scenes.inputs import USUAL_EYE, has_return
from fewshot_core.scenes.selection import middle_of
from fewshot_core.training.scenes.samples import Scenes, on_rings
from fewshot_core.training.scenes.views import Views

# As stored; unorganised; also without colours or intensity; also cut to a LiDAR's rings.
CloudForm = Literal["whole", "xyzrgb", "xyz", "rings"]
RING_SPACING = 1.33  # degrees, as on common 32-ring LiDARs
MIN_POINTS = {"scenes": 800, "scans": 50}  # of a class, in a scene that holds it
QUERIES = 2  # for each class of an episode, and as many that hold none; or for each place
DRAWS = 20  # of an episode, as its queries may take all the places that hold a class
CLICK_CANDIDATES = 300
CLICK_SURROUNDINGS_M = 1.0


class Episode(NamedTuple):
    examples: dict[str, list[str]]  # for each class, the names of scenes
    queries: list[str]


class Overlaps:
    """Each class's intersection and union, summed over the labelled points of many scenes."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._intersections = Counter[str]()
        self._unions = Counter[str]()
        self._marked_where_absent: list[float] = []  # shares of a scene

    def add(self, found: Segmentation, labels: Ints) -> None:
        """`labels` index the classes, of which the first stands for unlabelled points."""
        said, truth = found.labels[labels > 0], labels[labels > 0]
        taught = [self._classes.index(one.name) for one in found.classes]
        for number, label in enumerate(taught, 1):
            name = self._classes[label]
            self._intersections[name] += int(np.sum((said == number) & (truth == label)))
            self._unions[name] += int(np.sum((said == number) | (truth == label)))
        if len(truth) and not np.isin(truth, taught).any():
            self._marked_where_absent.append(float(np.mean(said > 0)))

    def percentages(self) -> dict[str, float]:
        scores = {name: self._intersections[name] / self._unions[name] for name in +self._unions}
        if not scores:
            raise InputError(
                "No class shows in two places, so none can be both taught and asked for."
                " Add scenes."
            )
        scores["miou"] = float(np.mean(list(scores.values())))
        if self._marked_where_absent:
            scores["marked_where_absent"] = float(np.mean(self._marked_where_absent))
        return {name: 100 * score for name, score in scores.items()}


class EpisodeDrawer:
    """Of the classes in `names`, or of all. A scene with `min_points` of a class holds it."""

    def __init__(
        self, scenes: Scenes, names: Sequence[str], shots: int, min_points: int, seed: int
    ) -> None:
        unknown = set(names) - set(scenes.classes)
        if unknown:
            known = ", ".join(scenes.classes[1:])
            raise InputError(f"The scenes have no class {min(unknown)!r}. They have: {known}.")
        self._scenes = scenes
        self._names = list(names or scenes.classes[1:])
        self._shots = shots
        self._min_points = min_points
        self._rng = np.random.default_rng(seed)
        labels = (read(scenes, name)[1].ravel() for name in scenes.names)
        counts = [np.bincount(some, minlength=len(scenes.classes)) for some in labels]
        self._points = dict(zip(scenes.classes, np.transpose(counts), strict=True))

    def by_class(self, ways: int) -> Iterator[Episode]:
        """Every class once, `ways` at a time. Some queries hold none of them."""
        names = self._rng.permutation(self._names).tolist()
        for start in range(0, len(names), ways):
            for _ in range(DRAWS):
                episode = self._episode_of(names[start : start + ways])
                if all(episode.examples.values()):
                    yield episode
                    break

    def by_place(self) -> Iterator[Episode]:
        """Every place once, with all classes taught. It suits data with few places."""
        places = np.array([self._scenes.place(name) for name in self._scenes.names])
        taught = [name for name in self._names if len(self._one_a_place(name)) > 1]
        for place in np.unique(places):
            yield self._episode(taught, self._shuffled(places == place)[:QUERIES])

    def _episode_of(self, taught: list[str]) -> Episode:
        # One scene is always left to be an example.
        queries = [scene for name in taught for scene in self._holding(name)[1:][:QUERIES]]
        holds_none = np.all([self._points[name] == 0 for name in taught], axis=0)
        return self._episode(taught, queries + self._shuffled(holds_none)[:QUERIES])

    def _episode(self, taught: list[str], queries: list[str]) -> Episode:
        asked = {self._scenes.place(scene) for scene in queries}
        examples = {}
        for name in taught:
            elsewhere = [
                one for place, one in self._one_a_place(name).items() if place not in asked
            ]
            examples[name] = elsewhere[: self._shots]
        return Episode(examples, queries)

    def _one_a_place(self, name: str) -> dict[str, str]:
        return {self._scenes.place(scene): scene for scene in self._holding(name)}

    def _holding(self, name: str) -> list[str]:
        return self._shuffled(self._points[name] >= self._min_points)

    def _shuffled(self, is_chosen: Bools) -> list[str]:
        return self._rng.permutation(np.array(self._scenes.names)[is_chosen]).tolist()


@dataclass(frozen=True)
class SceneScorer:
    scenes: Scenes
    reading: CloudForm = "whole"
    click: bool = False  # one in each example, in place of its mask
    this_one: bool = False

    def score(self, segmenter: Segmenter, episodes: Sequence[Episode]) -> dict[str, float]:
        """Percentages, and the CPU time of a query."""
        overlaps = Overlaps(self.scenes.classes)
        seconds = []
        for episode in track(episodes, "scoring", console=Console(stderr=True)):
            self.teach(segmenter, episode)
            for name in episode.queries if segmenter.classes else ():
                cloud, labels = read(self.scenes, name, self.reading)
                began = process_time()
                found = segmenter.segment(cloud)
                seconds.append(process_time() - began)
                overlaps.add(found, labels)
        return overlaps.percentages() | {"median_ms": 1000 * float(np.median(seconds))}

    def teach(self, segmenter: Segmenter, episode: Episode) -> None:
        """In place of all that it knew."""
        for name in segmenter.classes:
            segmenter.forget(name)
        for name, examples in episode.examples.items():
            for scene in examples:
                self._teach_example(segmenter, name, scene)

    def _teach_example(self, segmenter: Segmenter, name: str, scene: str) -> None:
        cloud, labels = read(self.scenes, scene, self.reading)
        mask = labels == self.scenes.classes.index(name)
        if not mask.any():  # it lies between the rings
            return
        if self.click:
            eye = self.scenes.eye(scene) if isinstance(self.scenes, Views) else USUAL_EYE
            click = _careful_click(cloud[..., :3], mask)
            segmenter.teach_click(name, cloud, click, eye=eye, this_one=self.this_one)
        else:
            segmenter.teach(name, cloud, mask, this_one=self.this_one)


def read(scenes: Scenes, name: str, reading: CloudForm = "whole") -> tuple[Floats, Ints]:
    """The cloud, and its labels. Points without a return count as unlabelled."""
    cloud, labels = scenes.load(name)
    valid = has_return(cloud)
    if reading == "whole":
        return cloud, labels * valid
    if reading == "xyzrgb":
        return cloud[valid], labels[valid]
    if reading == "rings":
        valid[valid] = on_rings(cloud[valid], RING_SPACING)
    return cloud[valid][:, :3], labels[valid]


def _careful_click(xyz: Floats, mask: Bools) -> Floats:
    """Far from the mask's border in a picture; otherwise, amid much of it and little else."""
    if mask.ndim == 2:
        return xyz[middle_of(mask)]
    candidates = xyz[mask][:: 1 + mask.sum() // CLICK_CANDIDATES]

    def points_around(among: Bools) -> Ints:
        tree = KDTree(xyz[among], balanced_tree=False)
        return tree.query_ball_point(candidates, CLICK_SURROUNDINGS_M, return_length=True)

    others = ~mask & has_return(xyz)
    return candidates[np.argmax(points_around(mask) - 2 * points_around(others))]
