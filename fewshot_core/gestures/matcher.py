"""Names an encoded clip: the nearest of the known gestures, and how sure that match is."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from fewshot_core.arrays import Floats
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

Gestures = Mapping[str, Gesture]


@dataclass(frozen=True)
class Match:
    name: str
    confidence: float
    threshold: float  # the model's own, for this kind of gesture
    evidence: Evidence

    @property
    def surplus(self) -> float:
        return self.confidence - self.threshold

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
        styles = [gesture.prototypes for gesture in self.ready_made.values()]
        self._cohort = np.concatenate(styles) if styles else None
        self._lookalikes = WeakKeyDictionary[Gesture, str | None]()

    def combined(self, ready_made: Gestures, taught: Gestures) -> dict[str, Gesture]:
        """A taught gesture replaces the ready-made one of its name, and succeeds its lookalike."""
        gestures = dict(ready_made)
        for name, gesture in taught.items():
            lookalike = self._lookalike(gesture) if ready_made else None
            gestures[name] = (
                replace(gesture, succeeds=lookalike) if lookalike in ready_made else gesture
            )
        return gestures

    def best(self, clip: EncodedClip, gestures: Gestures) -> Match:
        """What a ready-made gesture that gave way would have matched, its successor does."""
        giving_way = self.giving_way(gestures)
        contenders = {name: one for name, one in gestures.items() if name not in giving_way}
        own = self._nearest(clip, contenders)
        inherited = self._inherited_match(clip, contenders)
        if inherited and inherited.surplus > own.surplus:
            return inherited
        return own

    def rank(self, clip: EncodedClip, gestures: Gestures) -> list[Match]:
        """Every gesture, the most similar first."""
        names = _nearest_first(clip, gestures)
        return [self._match(clip, name, gestures, names) for name in names]

    def are_confusable(self, first: Gesture, second: Gesture) -> bool:
        return bool((first.prototypes @ second.prototypes.T).max() > self.similarities.confusable)

    def giving_way(self, gestures: Gestures) -> dict[str, str]:
        """The ready-made gestures that give way, each with the taught one that succeeds it."""
        return {
            gesture.succeeds: name
            for name, gesture in gestures.items()
            if gesture.succeeds in gestures and not gestures[gesture.succeeds].is_taught
        }

    def _lookalike(self, taught: Gesture) -> str | None:
        """The ready-made gesture that most of the examples would be reported as."""
        if taught not in self._lookalikes:
            assert taught.examples is not None
            clips = [EncodedClip(one, math.inf, taught.duration) for one in taught.examples]
            matches = [self._nearest(clip, self.ready_made) for clip in clips]
            votes = Counter(match.name for match in matches if match.surplus >= 0)
            majority = [name for name, count in votes.items() if count > len(clips) / 2]
            self._lookalikes[taught] = majority[0] if majority else None
        return self._lookalikes[taught]

    def _inherited_match(self, clip: EncodedClip, gestures: Gestures) -> Match | None:
        """A few examples show one person's way; the ready-made gesture knows many people's."""
        successions = Counter(gesture.succeeds for gesture in gestures.values())
        inherited = {
            name: self.ready_made[gesture.succeeds]
            for name, gesture in gestures.items()
            if gesture.succeeds and successions[gesture.succeeds] == 1
        }
        if not inherited:
            return None
        match = self._nearest(clip, {**gestures, **inherited})
        return match if match.name in inherited else None

    def _nearest(self, clip: EncodedClip, gestures: Gestures) -> Match:
        names = _nearest_first(clip, gestures)
        return self._match(clip, names[0], gestures, names)

    def _match(self, clip: EncodedClip, name: str, gestures: Gestures, ranking: list[str]) -> Match:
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
        from_examples = {
            "crowding": max(clip.crowding - PASSER_BY_CROWDING, 0.0),
            "example_agreement": self._agreement(gesture.examples),
            "nearest_example": float((gesture.examples @ clip.embedding).max()),
            "cohort_excess": self._cohort_excess(clip, gesture.examples),
        }
        return evidence.model_copy(update=from_examples)

    def _cohort_excess(self, clip: EncodedClip, examples: Floats) -> float:
        """The cohort is every ready-made gesture, switched on or not."""
        if self._cohort is None:
            return 0.0
        departure = clip.embedding - examples.mean(0)
        return float((self._cohort @ departure).max(initial=0))

    def _agreement(self, examples: Floats) -> float:
        """The mean cosine between two examples, pulled towards the usual while they are few."""
        count = len(examples)
        total = float(np.square(examples.sum(0)).sum()) - count
        prior = PRIOR_PAIRS * self.similarities.usual_repetition
        return (total + prior) / (count * (count - 1) + PRIOR_PAIRS)


def _nearest_first(clip: EncodedClip, gestures: Gestures) -> list[str]:
    return sorted(gestures, key=lambda name: -gestures[name].similarity(clip.embedding))


def _read_ready_made(folder: ModelFolder[GestureCard]) -> dict[str, Gesture]:
    arrays = folder.arrays("ready_made")
    rows = zip(arrays["names"], arrays["styles"], arrays["durations"], strict=True)
    return {
        str(name): Gesture(unit(styles.astype(np.float32)), float(duration))
        for name, styles, duration in rows
    }
