"""Scores for objects: their boxes, changed light, corrections, and many classes at once.

Examples and queries never share a place.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from fewshot_core import Segmentation, Segmenter
from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.errors import InputError
from fewshot_core.geometry.box import box_around
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.camera.card import SceneCard
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.selection import middle_of
from fewshot_core.training.scenes.views import Views

MODELS = Path(__file__).parent / "models"
THINGS = (
    "red_cereal_box muesli_box yellow_cereal_box tea_box dvd_box juice_carton crisp_tube"
    " biscuit_tin flowered_jar mug"
).split()
PRESENT_POINTS = 800  # of a class, from which a view holds it
QUERIES = 2  # with the class, and as many without
MATCHING_IOU = 0.5
CORRECTION_VIEWS = 6  # in which the largest false detection is looked for
FALSE_DETECTION_SHARE = 0.1  # of its points, at most, are of the class
LIGHTS = {  # gains of red, green and blue, in linear light
    "as recorded": (1.0, 1.0, 1.0),
    "a stop darker, 15% warmer": (0.575, 0.5, 0.425),
    "a stop brighter, 15% cooler": (1.7, 2.0, 2.3),
}
GAMMA = 2.2

app = typer.Typer(help=__doc__)


class Episode(NamedTuple):
    label: int
    examples: list[str]
    queries: list[str]
    spare: list[str]  # views from none of the queries' places


class Dataset:
    def __init__(self, folder: Path) -> None:
        self.views = Views(folder)
        self.load = cache(self._load)
        self._counts = {
            name: np.bincount(self.load(name)[1].ravel(), minlength=len(self.views.classes))
            for name in self.views.names
        }

    def _load(self, name: str) -> tuple[Floats, Ints]:
        cloud, labels = self.views.load(name)
        return cloud, labels * has_return(cloud)

    def holding(self, label: int, names: list[str]) -> list[str]:
        return [name for name in names if self._counts[name][label] >= PRESENT_POINTS]

    def episodes(self, classes: list[str], shots: int, rounds: int) -> Iterator[Episode]:
        rng = np.random.default_rng(0)
        for label in map(self.views.classes.index, classes * rounds):
            names = rng.permutation(self.views.names).tolist()
            without = [name for name in names if not self._counts[name][label]]
            queries = self.holding(label, names)[:QUERIES] + without[:QUERIES]
            taken = set(map(self.views.place, queries))
            spare = [name for name in names if self.views.place(name) not in taken]
            examples = self.holding(label, spare)[:shots]
            if examples:
                yield Episode(label, examples, queries, [v for v in spare if v not in examples])

    def teach(
        self, segmenter: Segmenter, label: int, examples: list[str], by_click: bool = False
    ) -> None:
        for cloud, labels in map(self.load, examples):
            mask = labels == label
            if by_click:
                segmenter.teach_click(str(label), cloud, cloud[middle_of(mask)][:3])
            else:
                segmenter.teach(str(label), cloud, mask)


class Tally:
    def __init__(self) -> None:
        self._intersections = Counter[int]()
        self._unions = Counter[int]()
        self._strays: list[float] = []

    def add(self, label: int, marked: Bools, labels: Ints) -> None:
        marked = marked[labels > 0]
        truth = labels[labels > 0] == label
        self._intersections[label] += int((marked & truth).sum())
        self._unions[label] += int((marked | truth).sum())
        if not truth.any():
            self._strays.append(marked.mean())

    def __str__(self) -> str:
        ious = [self._intersections[label] / union for label, union in self._unions.items()]
        return f"mIoU {100 * np.mean(ious):.1f}, marked where absent {np.mean(self._strays):.1%}"


@app.command()
def things(
    data: Path, split: str = "test", shots: int = 3, episodes: int = 4, click: bool = False
) -> None:
    """Particular objects in changed light, and their boxes against those of their true masks."""
    dataset = Dataset(data / "objects" / split)
    segmenter = Segmenter()
    tallies = {light: Tally() for light in LIGHTS}
    box_errors = []
    for episode in dataset.episodes(THINGS, shots, episodes):
        dataset.teach(segmenter, episode.label, episode.examples, click)
        for cloud, labels in map(dataset.load, episode.queries):
            for light, gains in LIGHTS.items():
                found = segmenter.segment(_relit(cloud, gains))
                tallies[light].add(episode.label, found.labels > 0, labels)
                if light == "as recorded":
                    box_errors += _box_errors(found, cloud, labels == episode.label)
        segmenter.forget(str(episode.label))
    for light, tally in tallies.items():
        print(f"{light}: {tally}")
    centre, sides = np.median(box_errors, axis=0)
    print(f"{len(box_errors)} boxes, median error: centre {100 * centre:.2f} cm, sides {sides:.1%}")


@app.command()
def corrections(data: Path, split: str = "test", shots: int = 1, episodes: int = 4) -> None:
    """Before and after a correction of the largest false detection in some other views."""
    _score_corrections(Segmenter(), Dataset(data / "objects" / split), THINGS, shots, episodes)
    rooms = Dataset(data / "views" / split)
    for folder, classes in folds():
        _score_corrections(Segmenter(folder), rooms, classes, shots, episodes)


@app.command()
def precision(data: Path, split: str = "test", shots: int = 5, queries: int = 60) -> None:
    """With the ten classes of a fold taught at once, the share of painted points that are right."""
    dataset = Dataset(data / "views" / split)
    names = np.random.default_rng(0).permutation(dataset.views.names).tolist()
    taken = set(map(dataset.views.place, names[:queries]))
    spare = [name for name in names if dataset.views.place(name) not in taken]
    for folder, classes in folds():
        segmenter = Segmenter(folder)
        for label in map(dataset.views.classes.index, classes):
            dataset.teach(segmenter, label, dataset.holding(label, spare)[:shots])
        label_of_class = np.array([0, *map(int, segmenter.classes)])
        right = []
        for cloud, labels in map(dataset.load, names[:queries]):
            said = label_of_class[segmenter.segment(cloud).labels]
            right.append((said == labels)[(said > 0) & (labels > 0)])
        print(f"{folder.name}: {np.concatenate(right).mean():.1%} of the painted points are right")


def folds() -> list[tuple[Path, list[str]]]:
    """Each fold's classes, with the model that never had them as targets."""
    classes = ModelFolder(SceneCard).card.recipe["folds"]
    return [(MODELS / f"scenes-without-{fold}", names) for fold, names in classes.items()]


def _relit(cloud: Floats, gains: tuple[float, float, float]) -> Floats:
    relit = cloud.copy()
    relit[..., 3:] = (cloud[..., 3:] * np.array(gains, np.float32) ** (1 / GAMMA)).clip(0, 1)
    return relit


def _box_errors(found: Segmentation, cloud: Floats, truth: Bools) -> list[tuple[float, float]]:
    """For each object that is the true one: metres between the centres, and the sides' error."""
    errors = []
    for number, one in enumerate(found.objects, 1):
        inside = found.instances == number
        if (inside & truth).sum() > MATCHING_IOU * (inside | truth).sum():
            centre, size, _ = box_around(cloud[truth][:, :3])
            side_errors = abs(np.sort(one.size) / np.sort(size) - 1)
            errors.append((float(np.linalg.norm(one.position - centre)), side_errors.mean()))
    return errors


def _score_corrections(
    segmenter: Segmenter, dataset: Dataset, classes: list[str], shots: int, episodes: int
) -> None:
    before = Tally()
    after = Tally()
    outcomes = Counter[str]()

    def ask(episode: Episode, tally: Tally) -> None:
        for cloud, labels in map(dataset.load, episode.queries):
            tally.add(episode.label, segmenter.segment(cloud).labels > 0, labels)

    for episode in dataset.episodes(classes, shots, episodes):
        dataset.teach(segmenter, episode.label, episode.examples)
        ask(episode, before)
        outcomes[_correct_the_worst(segmenter, dataset, episode)] += 1
        ask(episode, after)
        segmenter.forget(str(episode.label))
    print(f"{classes[0]} to {classes[-1]}: before, {before}; after, {after}; {dict(outcomes)}")


def _correct_the_worst(segmenter: Segmenter, dataset: Dataset, episode: Episode) -> str:
    false_detections = []
    for cloud, labels in map(dataset.load, episode.spare[:CORRECTION_VIEWS]):
        found = segmenter.segment(cloud)
        for number in np.unique(found.instances[found.labels > 0]):  # 0 is a surface
            marked = (found.instances == number) & (found.labels > 0) & (labels > 0)
            if marked.any() and (labels[marked] == episode.label).mean() < FALSE_DETECTION_SHARE:
                false_detections.append((cloud, marked & (labels != episode.label)))
    if not false_detections:
        return "nothing to correct"
    cloud, marked = max(false_detections, key=lambda detection: detection[1].sum())
    try:
        segmenter.teach_not(str(episode.label), cloud, marked)
    except InputError:
        return "refused"
    return "corrected"


if __name__ == "__main__":
    app()
