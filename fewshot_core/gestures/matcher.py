"""Names an encoded clip: the nearest of the known gestures, and how sure that match is."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.confidence import Evidence, LogisticModel
from fewshot_core.gestures.matching import EncodedClip, Gesture, unit
from fewshot_core.runtime.model_folder import ModelFolder

LARGEST_MARGIN = 0.2  # cosine; a wider lead over the next gesture adds no certainty
DURATION_SLACK = 0.2  # seconds; a frame more or less must not count on a short gesture
PASSER_BY_CROWDING = 1.1  # a taught gesture's closer match can afford to overlook this much
PRIOR_PAIRS = 4  # the usual agreement counts as this many pairs of examples

BRIEF_PAUSE = 0.29  # seconds
BRIEF_PAUSE_CAUTION = 0.7  # share of the way from the threshold to certainty
PAUSE_CAUTION = 0.3


@dataclass(frozen=True)
class Match:
    name: str
    confidence: float
    threshold: float  # the model's own, for this kind of gesture
    evidence: Evidence

    def is_sure(self, pause: float, motion_is_over: bool, threshold: float | None = None) -> bool:
        """A short pause may be part of a longer gesture, so it takes a surer match."""
        threshold = threshold or self.threshold
        if motion_is_over:
            return self.confidence >= threshold
        caution = BRIEF_PAUSE_CAUTION if pause < BRIEF_PAUSE else PAUSE_CAUTION
        return self.confidence >= threshold + caution * (1 - threshold)


class Matcher:
    def __init__(self, folder: ModelFolder[GestureCard]) -> None:
        self.ready_made = _read_ready_made(folder)
        self.similarities = folder.card.similarities
        self.confidence = folder.card.confidence
        self._cohort = [gesture.prototypes for gesture in self.ready_made.values()]

    def best(self, clip: EncodedClip, gestures: Mapping[str, Gesture]) -> Match:
        contenders = self._contenders(clip, gestures)
        names = _nearest_first(clip, contenders)
        return self._match(clip, names[0], contenders, names)

    def rank(self, clip: EncodedClip, gestures: Mapping[str, Gesture]) -> list[Match]:
        """Every gesture, the most similar first."""
        names = _nearest_first(clip, gestures)
        return [self._match(clip, name, gestures, names) for name in names]

    def are_confusable(self, first: Gesture, second: Gesture) -> bool:
        return bool((first.prototypes @ second.prototypes.T).max() > self.similarities.confusable)

    def giving_way(self, gestures: Mapping[str, Gesture]) -> dict[str, str]:
        """The ready-made gestures that give way, each with the taught one that it gives way to."""
        return {
            name: taught_name
            for name, gesture in gestures.items()
            for taught_name, taught in gestures.items()
            if taught.is_taught and not gesture.is_taught and self.are_confusable(gesture, taught)
        }

    def _contenders(
        self, clip: EncodedClip, gestures: Mapping[str, Gesture]
    ) -> Mapping[str, Gesture]:
        taught = {name: gesture for name, gesture in gestures.items() if gesture.is_taught}
        nearest = gestures[_nearest_first(clip, gestures)[0]]
        if any(self.are_confusable(nearest, gesture) for gesture in taught.values()):
            return taught
        return gestures

    def _match(
        self, clip: EncodedClip, name: str, gestures: Mapping[str, Gesture], ranking: list[str]
    ) -> Match:
        gesture = gestures[name]
        rivals = [gestures[other] for other in ranking[:2] if other != name]
        evidence = self._evidence(clip, gesture, rivals)
        model = self._model_for(gesture)
        return Match(name, model.confidence(evidence), model.threshold, evidence)

    def _model_for(self, gesture: Gesture) -> LogisticModel:
        return self.confidence.taught if gesture.is_taught else self.confidence.ready_made

    def _evidence(self, clip: EncodedClip, gesture: Gesture, rivals: list[Gesture]) -> Evidence:
        similarity = gesture.similarity(clip.embedding)
        rival_similarity = max((rival.similarity(clip.embedding) for rival in rivals), default=0.0)
        duration_ratio = (clip.duration + DURATION_SLACK) / (gesture.duration + DURATION_SLACK)
        evidence = Evidence(
            similarity=similarity,
            margin=min(similarity - rival_similarity, LARGEST_MARGIN),
            everyday=np.logaddexp(0, -clip.intent),
            crowding=clip.crowding,
            duration_mismatch=abs(math.log(duration_ratio)),
        )
        if gesture.examples is None:
            return evidence
        departure = clip.embedding - gesture.examples.mean(0)
        from_examples = {
            "crowding": max(clip.crowding - PASSER_BY_CROWDING, 0.0),
            "example_agreement": self._agreement(gesture.examples),
            "nearest_example": float((gesture.examples @ clip.embedding).max()),
            "cohort_excess": max([0.0, *(float((one @ departure).max()) for one in self._cohort)]),
        }
        return evidence.model_copy(update=from_examples)

    def _agreement(self, examples: np.ndarray) -> float:
        """The mean cosine between two examples, pulled towards the usual while they are few."""
        count = len(examples)
        total = float(np.square(examples.sum(0)).sum()) - count
        prior = PRIOR_PAIRS * self.similarities.usual_repetition
        return (total + prior) / (count * (count - 1) + PRIOR_PAIRS)


def _nearest_first(clip: EncodedClip, gestures: Mapping[str, Gesture]) -> list[str]:
    return sorted(gestures, key=lambda name: -gestures[name].similarity(clip.embedding))


def _read_ready_made(folder: ModelFolder[GestureCard]) -> dict[str, Gesture]:
    arrays = folder.arrays("ready_made")
    rows = zip(arrays["names"], arrays["styles"], arrays["durations"], strict=True)
    return {
        str(name): Gesture(unit(styles.astype(np.float32)), float(duration))
        for name, styles, duration in rows
    }
