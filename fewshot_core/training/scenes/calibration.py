"""Fits the numbers in a scene model's card: what a surface looks like, and how evidence adds up.

Training ends with it. To fit a folder's card again:

python -m fewshot_core.training.scenes.calibration FOLDER DATA
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import typer
from scipy.special import logit

from fewshot_core.arrays import Floats, Ints
from fewshot_core.errors import InputError
from fewshot_core.fitting import fit_logistic
from fewshot_core.geometry.grid import averaging
from fewshot_core.library.store import TaughtClass
from fewshot_core.runtime.model_folder import ModelFolder, write_card
from fewshot_core.scenes.camera.card import SceneCard, Vote
from fewshot_core.scenes.camera.classifier import CameraClass, Matches
from fewshot_core.scenes.camera.encoders import Modality
from fewshot_core.scenes.camera.learning import CameraExample
from fewshot_core.scenes.camera.model import CameraModel
from fewshot_core.scenes.camera.partition import Partition
from fewshot_core.scenes.camera.patches import STREAM_PATCHES
from fewshot_core.scenes.examples import Statement
from fewshot_core.scenes.inputs import USUAL_EYE, has_return
from fewshot_core.scenes.nature import Nature
from fewshot_core.training.scenes.datasets import open_scenes
from fewshot_core.training.scenes.samples import MIN_CLASS_SHARE, Scenes

SURFACE_VIEWS = 80
SURFACE_SHRINKAGE = 1e-4
EXAMPLE_VIEWS = 60
QUERY_VIEWS = 80
SHOTS = (1, 2, 5)
WAYS = (1, 1, 3, 10)  # classes that are taught at once
VOTE_SHRINKAGE = 1e-6
CUTS = np.arange(-3, 1, 0.05)  # logits from which a supervoxel is labelled
IOU_SLACK = 0.005  # that is given up for fewer false labels
THRESHOLD = 0.33  # the bias is set for it, so a user's threshold means the same with any model
EYE = np.array(USUAL_EYE)


@dataclass(frozen=True)
class _Lesson:
    label: int
    places: set[str]
    learned: CameraClass


@dataclass(frozen=True)
class _Trial:
    """One taught class in one view."""

    lesson: int
    evidence: Floats  # [S, E]
    inside: Floats  # [S] points of the class
    labelled: Floats  # [S] points with any true label


def calibrate(folder: Path, data: Path) -> None:
    card = ModelFolder(SceneCard, folder).card
    rng = np.random.default_rng(card.seed)
    training = open_scenes(card.recipe["layout"], data / card.recipe["folder"])
    card.surfaces = _fit_surfaces(CameraModel(folder, "auto", 0), training, card, rng)
    write_card(folder, card)

    held_out = card.recipe["validation"] or card.recipe["folder"]
    validation = open_scenes(card.recipe["layout"], data / held_out)
    card.votes = _fit_votes(CameraModel(folder, "auto", 0), validation, card, rng)
    write_card(folder, card)


def _fit_surfaces(
    model: CameraModel, scenes: Scenes, card: SceneCard, rng: np.random.Generator
) -> dict[str, list[float]]:
    """On the supervoxels of trained classes. Each class of a view weighs the same."""
    is_trained = np.isin(scenes.classes, card.trained_classes)
    is_surface = np.isin(scenes.classes, card.recipe["surface_classes"])
    rows: dict[Modality, list[Floats]] = {modality: [] for modality in Modality}
    for _, cloud, labels in _some_views(scenes, SURFACE_VIEWS, rng):
        view = model.learner.read(cloud, EYE)
        points = _points_by_class(view.partition, labels, len(scenes.classes))
        label = points.argmax(1)
        sizes = np.sqrt(points.max(1)) * is_trained[label]
        weights = sizes / np.bincount(label, sizes)[label].clip(1)
        for modality, features in view.features.items():
            pooled = view.partition.pooled(features)
            rows[modality].append(np.column_stack([pooled, is_surface[label], weights]))

    surfaces = {}
    for modality in filter(rows.get, rows):
        *columns, targets, weights = np.concatenate(rows[modality]).T
        fit = fit_logistic(
            np.transpose(columns), targets, weights / weights.sum(), SURFACE_SHRINKAGE
        )
        surfaces[modality.key] = fit.round(3).tolist()
    return surfaces


def _fit_votes(
    model: CameraModel, scenes: Scenes, card: SceneCard, rng: np.random.Generator
) -> dict[str, Vote]:
    lessons = _teach(model, scenes, card, rng)
    trials: dict[Modality, list[_Trial]] = {modality: [] for modality in Modality}
    for name, cloud, labels in _some_views(scenes, QUERY_VIEWS, rng):
        strangers = {
            n: one for n, one in enumerate(lessons) if scenes.place(name) not in one.places
        }
        for modality, partition, matches in _match(model, cloud, strangers):
            points = _points_by_class(partition, labels, len(scenes.classes))
            trials[modality] += _trials(matches, points, strangers, rng)
    if not trials[Modality.SHAPE]:
        raise InputError("No trained class shows in two places of the validation scenes. Add some.")
    return {modality.key: _vote(some) for modality, some in trials.items() if some}


def _teach(
    model: CameraModel, scenes: Scenes, card: SceneCard, rng: np.random.Generator
) -> list[_Lesson]:
    """Each trained class, from each number of SHOTS."""
    trained = np.flatnonzero(np.isin(scenes.classes, card.trained_classes)).tolist()
    examples: dict[int, list[tuple[str, CameraExample]]] = {label: [] for label in trained}
    for name, cloud, labels in _some_views(scenes, EXAMPLE_VIEWS, rng):
        shares = np.bincount(labels, minlength=len(scenes.classes)) / len(labels)
        wanted = [label for label, some in examples.items() if len(some) < sum(SHOTS)]
        shown = [label for label in wanted if shares[label] >= MIN_CLASS_SHARE]
        if not shown:
            continue
        view = model.learner.read(cloud, EYE)
        for label in shown:
            example = model.learner.mark(view, labels == label, Statement())
            examples[label].append((scenes.place(name), example))

    lessons = []
    for label, of_class in examples.items():
        for shots in (count for count in SHOTS if count <= len(of_class)):
            chosen = [of_class[number] for number in rng.permutation(len(of_class))[:shots]]
            learned = model.learn([example for _, example in chosen], [], Nature.KIND)
            lessons.append(_Lesson(label, {place for place, _ in chosen}, learned))
    return lessons


def _match(
    model: CameraModel, cloud: Floats, lessons: dict[int, _Lesson]
) -> Iterator[tuple[Modality, Partition, Matches]]:
    """The view in each modality, as a stream's would be read."""
    classes = {TaughtClass("", number, ()): one.learned for number, one in lessons.items()}
    for modality in Modality if classes else ():
        shown = cloud[..., :3] if modality is Modality.SHAPE else cloud
        scene = model.encoders.prepare(shown, EYE, STREAM_PATCHES)
        if scene and scene.richest >= modality:
            scene = replace(scene, richest=modality)
            view = model.classifier.extract_features(scene, classes)
            partition = model.partitioner.cut(scene, view.picture, EYE)
            of_head = model.classifier.voxel_logits(view, classes)
            yield modality, partition, model.classifier.match(view, of_head, partition, classes)


def _trials(
    matches: Matches, points: Floats, lessons: dict[int, _Lesson], rng: np.random.Generator
) -> Iterator[_Trial]:
    """Each lesson, beside some of other classes. A class that barely shows is left out."""
    labels = np.array([one.label for one in lessons.values()])
    for column, (number, lesson) in enumerate(lessons.items()):
        inside = points[:, lesson.label]
        if 0 < inside.sum() < MIN_CLASS_SHARE * points.sum():
            continue
        others = rng.permutation(np.flatnonzero(labels != lesson.label))[: rng.choice(WAYS) - 1]
        together = matches.of(np.r_[column, others])
        evidence = together.evidence(np.ones(1 + len(others), bool))[:, 0]
        yield _Trial(number, evidence, inside, points[:, 1:].sum(1))


def _vote(trials: list[_Trial]) -> Vote:
    """Weighted as mIoU is: each lesson the same, and half of its views without its class."""
    lesson = np.array([one.lesson for one in trials])
    found = np.array([one.inside.sum() for one in trials])
    side = 2 * lesson + (found > 0)
    of_trial = 1 / np.bincount(side)[side]
    of_lesson = np.bincount(lesson, of_trial * found)
    of_trial *= np.divide(1, of_lesson, out=np.zeros_like(of_lesson), where=of_lesson > 0)[lesson]

    trial = np.repeat(np.arange(len(trials)), [len(one.inside) for one in trials])
    evidence = np.concatenate([one.evidence for one in trials])
    inside = of_trial[trial] * np.concatenate([one.inside for one in trials])
    weights = of_trial[trial] * np.concatenate([one.labelled for one in trials])
    targets = inside / weights.clip(1e-12)
    fit = fit_logistic(evidence, targets, weights / weights.sum(), VOTE_SHRINKAGE)
    logits = evidence @ fit[:-1] + fit[-1]

    def mean_iou(cut: float) -> float:
        both = np.bincount(lesson[trial], inside * (logits >= cut))
        either = np.bincount(lesson[trial], np.where(logits >= cut, weights, inside))
        return float(np.mean(both[either > 0] / either[either > 0]))

    ious = np.array([mean_iou(cut) for cut in CUTS])
    fit[-1] += logit(THRESHOLD) - CUTS[ious >= ious.max() - IOU_SLACK].max()
    return Vote(**dict(zip(Vote.model_fields, [*fit.round(3).tolist(), THRESHOLD], strict=True)))


def _some_views(
    scenes: Scenes, most: int, rng: np.random.Generator
) -> Iterator[tuple[str, Floats, Ints]]:
    """Each with its name, and the labels of the points that have a return."""
    for name in rng.permutation(scenes.names)[:most].tolist():
        cloud, labels = scenes.load(name)
        yield name, cloud, labels[has_return(cloud)]


def _points_by_class(partition: Partition, labels: Ints, classes: int) -> Floats:
    """[S, classes]."""
    shares = averaging(partition.supervoxel_of_cell[partition.cells.of_point], labels, classes)
    return shares.toarray() * partition.points_in_supervoxel[:, None]


if __name__ == "__main__":
    typer.run(calibrate)
