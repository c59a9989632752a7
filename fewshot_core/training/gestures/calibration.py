"""Fits a model's confidence, and measures the scale of its similarities, for either sensor."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fewshot_core.fitting import fit_logistic
from fewshot_core.gestures.card import ConfidenceModels, Evidence, LogisticModel, Similarities
from fewshot_core.gestures.matcher import Matcher
from fewshot_core.gestures.prototypes import EncodedClip, Gesture
from fewshot_core.training.gestures.config import Calibration

SHRINKAGE = 2e-5
NEWTON_STEPS = 30  # right and wrong matches lie far apart, so the weights grow large
LEAST_REPETITION_SHARE = 0.56  # of the usual similarity; 2 to 5% of true repetitions fall below
CONFUSABLE_PERCENT = 99  # of the pairs of different gestures lie below
FITTED = [name for name in Evidence.model_fields if name not in ("bias", "crowding", "shortfall")]

_NO_WEIGHTS = Evidence(**dict.fromkeys(Evidence.model_fields, 0.0))
_NO_MODEL = LogisticModel(weights=_NO_WEIGHTS, threshold=1.0)
UNCALIBRATED = {  # what a card says until the model has been run
    "similarities": Similarities(usual_repetition=0, least_repetition=0, confusable=1),
    "confidence": ConfidenceModels(taught=_NO_MODEL, ready_made=_NO_MODEL),
}


class Query(NamedTuple):
    name: str  # "" for everyday motion
    clip: EncodedClip
    weight: float = 1.0


class Trial(NamedTuple):
    gestures: Mapping[str, Gesture]
    queries: list[Query]


@dataclass(frozen=True)
class Trials:
    """Of people and gestures that the encoder has not seen."""

    lessons: list[Trial]
    for_ready_made: list[Query]


def measure_similarities(lessons: Sequence[Trial]) -> Similarities:
    taught = [gesture.examples for lesson in lessons for gesture in lesson.gestures.values()]
    repeated = [examples for examples in taught if examples is not None and len(examples) > 1]
    pairs = [first @ second for examples in repeated for first, second in combinations(examples, 2)]
    between_gestures = [
        first.similarity(second.prototypes[0])
        for lesson in lessons
        for first, second in combinations(lesson.gestures.values(), 2)
    ]
    usual = float(np.mean(pairs))
    confusable = np.percentile(between_gestures or [usual], CONFUSABLE_PERCENT)
    return Similarities(
        usual_repetition=round(usual, 3),
        least_repetition=round(LEAST_REPETITION_SHARE * usual, 3),
        confusable=round(max(float(confusable), usual), 3),
    )


def fit_confidence(matcher: Matcher, trials: Trials, stated: Calibration) -> ConfidenceModels:
    taught = _fit_weights(matcher, trials.lessons)
    taught |= {"crowding": stated.crowding_weight, "shortfall": stated.shortfall_weight}
    ready_made = taught
    if matcher.ready_made:
        ready_made = _fit_weights(matcher, [Trial(matcher.ready_made, trials.for_ready_made)])
        ready_made["crowding"] = stated.crowding_weight
        ready_made["bias"] = round(ready_made["bias"] + stated.ready_made_bias, 2)
    thresholds = stated.thresholds
    return ConfidenceModels(
        taught=LogisticModel(weights=Evidence(**taught), threshold=thresholds.taught),
        ready_made=LogisticModel(weights=Evidence(**ready_made), threshold=thresholds.ready_made),
    )


def _fit_weights(matcher: Matcher, trials: Iterable[Trial]) -> dict[str, float]:
    """Logistic regression of "the best match is right" on its evidence."""
    rows = []
    for gestures, queries in trials:
        for query in queries:
            match = matcher.best(query.clip, gestures)
            if not match.evidence.crowding:
                terms = [getattr(match.evidence, name) for name in FITTED]
                rows.append([match.name == query.name, query.weight, *terms])
    table = np.array(rows)
    is_right, weights = table[:, :2].T
    fitted = fit_logistic(table[:, 2:], is_right, weights / weights.sum(), SHRINKAGE, NEWTON_STEPS)
    return dict(zip([*FITTED, "bias"], fitted.round(2).tolist(), strict=True))
