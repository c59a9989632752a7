"""Fits the numbers in a scan model's card that decide labels and objects.

Training ends with it. To fit a folder's card again:

python -m fewshot_core.training.scans.calibration FOLDER DATA
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, cast

import numpy as np
import typer
from scipy.special import expit

from fewshot_core import Segmentation, Segmenter
from fewshot_core.arrays import Floats, Ints
from fewshot_core.library.store import TaughtClass
from fewshot_core.runtime.model_folder import ModelFolder, write_card
from fewshot_core.scenes.lidar.card import Decision, ScanCard
from fewshot_core.scenes.lidar.classifier import ScanClass, classify
from fewshot_core.scenes.lidar.encoder import CellFeatures, Scan
from fewshot_core.scenes.lidar.model import LidarModel
from fewshot_core.scenes.lidar.objects import label_cells
from fewshot_core.simulate.lidar.scanning import CLASSES, simulate_scan
from fewshot_core.training.scenes.datasets import open_scenes
from fewshot_core.training.scenes.evaluation import MIN_POINTS, EpisodeDrawer, Overlaps, SceneScorer
from fewshot_core.training.scenes.samples import Scenes

CANDIDATES = [
    Decision(threshold=threshold, object_margin=margin, fewest_points=points)
    for threshold, margin, points in product((0.2, 0.3, 0.4, 0.5), (0, 0.1, 0.2, 0.3), (5, 10, 20))
]
SHOTS = 3
EPISODES = 6
IOU_SLACK = 1.0  # points of mIoU that are given up for better objects; two draws differ by as much
POINT_STRIDE = 10  # of those that are scored
SIMULATED_SCANS = 6
SIMULATED_COLUMNS = 512


class _SimulatedScans:
    """For a recipe that names no validation scans. Training does not use such small seeds."""

    def __init__(self, patterns: list[str]) -> None:
        self.classes = ["unlabelled", *CLASSES]
        self.names = [str(seed) for seed in range(SIMULATED_SCANS)]
        self._scans = [
            simulate_scan("street", patterns[seed % len(patterns)], seed, columns=SIMULATED_COLUMNS)
            for seed in range(SIMULATED_SCANS)
        ]

    def place(self, name: str) -> str:
        return name

    def load(self, name: str) -> tuple[Floats, Ints]:
        scan = self._scans[int(name)]
        return scan.cloud, scan.labels + 1


@dataclass(frozen=True)
class _Trial:
    """Some taught classes in one scan."""

    scan: Scan
    cells: CellFeatures
    probabilities: Floats  # [M, C]
    classes: dict[TaughtClass, ScanClass]
    truth: Ints  # of each valid point


def calibrate(folder: Path, data: Path) -> None:
    card = ModelFolder(ScanCard, folder).card
    scans = _validation_scans(card.recipe, data)
    scores = {decision: _Score(decision, scans.classes) for decision in CANDIDATES}
    for trial in _trials(Segmenter(folder, sensor="lidar"), scans, card):
        for score in scores.values():
            score.add(trial)

    best_miou = max(score.miou() for score in scores.values())
    good = [one for one in CANDIDATES if scores[one].miou() >= best_miou - IOU_SLACK]
    card.decision = max(good, key=lambda one: scores[one].right_less_false_objects)
    write_card(folder, card)


class _Score:
    def __init__(self, decision: Decision, classes: list[str]) -> None:
        self.right_less_false_objects = 0
        self._decision = decision
        self._classes = classes
        self._overlaps = Overlaps(classes)

    def add(self, trial: _Trial) -> None:
        thresholds = np.full(len(trial.classes), self._decision.threshold)
        found = label_cells(
            trial.scan, trial.cells, trial.probabilities, self._decision, trial.classes, thresholds
        )
        cell = trial.scan.pyramid.cells.of_finer
        scored = cell[::POINT_STRIDE]
        labels = Segmentation(found.labels[scored], found.confidence[scored], tuple(trial.classes))
        self._overlaps.add(labels, trial.truth[::POINT_STRIDE])

        in_object = np.flatnonzero((found.instances > 0)[cell])
        true_labels = np.array([0, *(self._classes.index(one.name) for one in trial.classes)])
        is_right = true_labels[found.labels[cell[in_object]]] == trial.truth[in_object]
        votes = np.bincount(found.instances[cell[in_object]], np.where(is_right, 1, -1))
        self.right_less_false_objects += int(np.sign(votes).sum())

    def miou(self) -> float:
        return self._overlaps.percentages()["miou"]


def _validation_scans(recipe: dict[str, Any], data: Path) -> Scenes:
    if recipe["validation"] is None:
        return _SimulatedScans(list(recipe["patterns"]))
    return open_scenes(recipe["validation_layout"], data / recipe["validation"])


def _trials(segmenter: Segmenter, scans: Scenes, card: ScanCard) -> Iterator[_Trial]:
    """All classes at once, and each alone, as then no rival takes its false labels away."""
    encoder = cast(LidarModel, segmenter.known.model).encoder
    names = card.recipe["validation_classes"]
    draw = EpisodeDrawer(scans, names, SHOTS, MIN_POINTS["scans"], card.seed)
    episodes = [episode for _ in range(EPISODES) for episode in draw.by_place()]
    for episode in episodes[:EPISODES]:
        SceneScorer(scans).teach(segmenter, episode)
        classes: Any = segmenter.known.learned()
        for cloud, labels in map(scans.load, episode.queries if classes else ()):
            scan = Scan.of(cloud)
            logits, cells = classify(scan, list(classes.values()), encoder)
            probabilities = expit(logits)
            truth = labels[scan.valid]
            yield _Trial(scan, cells, probabilities, classes, truth)
            for column, taught in enumerate(classes):
                alone = {taught: classes[taught]}
                yield _Trial(scan, cells, probabilities[:, [column]], alone, truth)


if __name__ == "__main__":
    typer.run(calibrate)
