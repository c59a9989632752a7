"""Scores a scene model on labelled scenes, through its public interface."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from rich.console import Console
from rich.progress import track

from fewshot_core import Segmenter
from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.errors import InputError
from fewshot_core.scenes.inputs import has_return
from fewshot_core.training.scenes.samples import MIN_CLASS_SHARE, Scenes, on_rings

# As stored; unorganised; also colourless; also cut to a LiDAR's rings.
CloudForm = Literal["whole", "xyzrgb", "xyz", "rings"]
RING_SPACING = 1.33  # degrees, as on common 32-ring LiDARs
QUERIES_WITH_CLASS = 2  # in an episode
QUERIES_WITHOUT_CLASS = 2
TAUGHT_NAME = "class"


@dataclass
class _Tally:
    intersections: Counter[int] = field(default_factory=Counter)  # points, by label
    unions: Counter[int] = field(default_factory=Counter)
    marked_where_absent: list[float] = field(default_factory=list)  # shares of a query

    def add(self, label: int, marked: Bools, truth: Bools) -> None:
        self.intersections[label] += int((marked & truth).sum())
        self.unions[label] += int((marked | truth).sum())
        if len(truth) and not truth.any():
            self.marked_where_absent.append(float(marked.mean()))

    def percentages(self, class_names: Sequence[str]) -> dict[str, float]:
        scores = {
            class_names[label]: self.intersections[label] / union
            for label, union in sorted(self.unions.items())
            if union
        }
        if not scores:
            raise InputError(
                "No class shows in two places, so none can be both taught and asked for."
                " Add scenes."
            )
        scores["miou"] = float(np.mean(list(scores.values())))
        if self.marked_where_absent:
            scores["marked_where_absent"] = float(np.mean(self.marked_where_absent))
        return {name: round(100 * score, 1) for name, score in scores.items()}


def score_scenes(
    segmenter: Segmenter,
    scenes: Scenes,
    names: Sequence[str],
    reading: CloudForm,
    shots: int,
    episodes: int,
    seed: int,
) -> dict[str, float]:
    """IoU in percent. An episode teaches one class, and asks in other places."""
    unknown = set(names) - set(scenes.classes)
    if unknown:
        known = ", ".join(scenes.classes[1:])
        raise InputError(f"The scenes have no class {min(unknown)!r}. They have: {known}.")
    asked = [scenes.classes.index(name) for name in names or scenes.classes[1:]]
    shares = _class_shares(scenes)
    rng = np.random.default_rng(seed)
    tally = _Tally()
    for label in track(asked * episodes, "scoring", console=Console(stderr=True)):
        examples, queries = _draw_episode(scenes, shares[:, label], shots, rng)
        for name in examples:
            cloud, labels = _read(scenes, name, reading)
            if (labels == label).any():
                segmenter.teach(TAUGHT_NAME, cloud, labels == label)
        if TAUGHT_NAME not in segmenter.classes:
            continue
        for name in queries:
            cloud, labels = _read(scenes, name, reading)
            marked = segmenter.segment(cloud).labels > 0
            labelled = labels > 0
            tally.add(label, marked[labelled], truth=labels[labelled] == label)
        segmenter.forget(TAUGHT_NAME)
    return tally.percentages(scenes.classes)


def _class_shares(scenes: Scenes) -> Floats:
    """[scenes, classes]."""
    shares = []
    for name in scenes.names:
        _, labels = _read(scenes, name, "whole")
        shares.append(np.bincount(labels.ravel(), minlength=len(scenes.classes)) / labels.size)
    return np.stack(shares)


def _draw_episode(
    scenes: Scenes, shares: Floats, shots: int, rng: np.random.Generator
) -> tuple[list[str], list[str]]:
    """The names of its examples, and of its queries."""

    def shuffled(is_chosen: Bools) -> list[str]:
        return [scenes.names[index] for index in rng.permutation(np.flatnonzero(is_chosen))]

    with_class = shuffled(shares >= MIN_CLASS_SHARE)
    without_class = shuffled(shares == 0)
    if len(with_class) < 2:
        return [], []
    all_but_one = with_class[:-1]
    queries = all_but_one[:QUERIES_WITH_CLASS] + without_class[:QUERIES_WITHOUT_CLASS]
    query_places = {scenes.place(name) for name in queries}
    elsewhere = [name for name in with_class if scenes.place(name) not in query_places]
    return elsewhere[:shots], queries


def _read(scenes: Scenes, name: str, reading: CloudForm) -> tuple[Floats, Ints]:
    cloud, labels = scenes.load(name)
    valid = has_return(cloud)
    if reading == "whole":
        return cloud, labels * valid
    if reading == "xyzrgb":
        return cloud[valid], labels[valid]
    if reading == "rings":
        valid[valid] = on_rings(cloud[valid], RING_SPACING)
    return cloud[valid][:, :3], labels[valid]
