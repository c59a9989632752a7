"""Fits the confidence of a model for depth cameras, on simulated lessons."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_core.gestures.card import ConfidenceModels, Evidence, GestureCard, LogisticModel
from fewshot_core.gestures.matcher import Matcher
from fewshot_core.gestures.prototypes import EncodedClip, Gesture
from fewshot_core.runtime.model_folder import ModelFolder, write_card
from fewshot_core.training.gestures.calibration import (
    EVERYDAY_WEIGHT,
    LabelledMatch,
    TrialLesson,
    fit_weights,
    measure_similarities,
)
from fewshot_core.training.gestures.config import Thresholds

LESSONS = 150
SHOTS = (1, 3, 3)
GESTURES_IN_LESSON = 10
UNTAUGHT_QUERIES = 20  # in a lesson
REAL_PEOPLE_BIAS = 4.5  # logits; they lie farther from a simulated gesture than simulated people do

Classes = list[list[EncodedClip]]


@dataclass(frozen=True)
class Validation:
    gestures: Classes
    whole_body: Classes  # a bow or a lunge may be taught too
    ready_made: dict[str, list[EncodedClip]]


def calibrate(model: Path, validation: Validation, thresholds: Thresholds, seed: int) -> None:
    """Rewrites the model's card."""
    rng = np.random.default_rng(seed)
    folder = ModelFolder(GestureCard, model)
    matcher = Matcher(folder)
    classes = validation.gestures + validation.whole_body
    lessons = [_draw_lesson(classes, shots, rng) for shots in np.resize(SHOTS, LESSONS)]
    card = folder.card
    card.similarities = matcher.similarities = measure_similarities(lessons)

    taught = _fitted(_taught_samples(matcher, lessons))
    ready_made = taught
    if matcher.ready_made:
        fitted = _fitted(_ready_made_samples(matcher, validation))
        ready_made = fitted.model_copy(update={"bias": round(fitted.bias + REAL_PEOPLE_BIAS, 2)})
    card.confidence = ConfidenceModels(
        taught=LogisticModel(weights=taught, threshold=thresholds.taught),
        ready_made=LogisticModel(weights=ready_made, threshold=thresholds.ready_made),
    )
    write_card(model, card)


def _draw_lesson(classes: Classes, shots: int, rng: np.random.Generator) -> TrialLesson:
    taught: dict[str, Gesture] = {}
    queries = []
    for number in rng.permutation(len(classes))[: GESTURES_IN_LESSON + UNTAUGHT_QUERIES]:
        query, *examples = (classes[number][i] for i in rng.permutation(len(classes[number])))
        queries.append((str(number), query))
        if len(taught) < min(GESTURES_IN_LESSON, len(classes) // 2):
            taught[str(number)] = Gesture.taught(examples[:shots])
    return TrialLesson(taught, queries)


def _fitted(samples: Iterator[LabelledMatch]) -> Evidence:
    """A camera sees each person apart, so it does not matter how much moves elsewhere."""
    return fit_weights(list(samples)).model_copy(update={"crowding": 0.0})


def _taught_samples(matcher: Matcher, lessons: list[TrialLesson]) -> Iterator[LabelledMatch]:
    for lesson in lessons:
        for name, clip in lesson.queries:
            match = matcher.best(clip, lesson.taught)
            yield LabelledMatch(match.evidence, match.name == name)


def _ready_made_samples(matcher: Matcher, validation: Validation) -> Iterator[LabelledMatch]:
    for name, clips in validation.ready_made.items():
        for clip in clips:
            match = matcher.best(clip, matcher.ready_made)
            yield LabelledMatch(match.evidence, match.name == name)
    for classes, weight in [(validation.gestures, 1.0), (validation.whole_body, EVERYDAY_WEIGHT)]:
        for clip in (clip for clips in classes for clip in clips):
            yield LabelledMatch(matcher.best(clip, matcher.ready_made).evidence, False, weight)
