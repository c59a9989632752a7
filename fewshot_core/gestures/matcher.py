"""Names an encoded clip: the nearest of the known gestures, and how sure that match is."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.fitting import fit_ridge
from fewshot_core.gestures.card import Evidence, GestureCard, Matching
from fewshot_core.gestures.prototypes import EncodedClip, Gesture, unit
from fewshot_core.runtime.model_folder import ModelFolder

MAX_CACHED_CLASSIFIERS = 64
MAX_RIDGE_EXAMPLES = 20  # of a gesture, spread evenly over all that it has
BRIEF_PAUSE = 0.29  # seconds

Gestures = Mapping[str, Gesture]
Scores = dict[str, float]  # by gesture


class _Place(NamedTuple):
    """A gesture's place in a ranking."""

    name: str
    similarity: float
    margin: float


@dataclass(frozen=True)
class Match:
    name: str
    confidence: float
    threshold: float  # the model's own, for this kind of gesture
    taught_threshold: float  # the model's own for taught gestures
    evidence: Evidence
    matching: Matching

    @property
    def surplus(self) -> float:
        return self.confidence - self.threshold

    def is_sure(self, pause: float, motion_is_over: bool, threshold: float | None = None) -> bool:
        """A short pause may be part of a longer gesture, so it takes a surer match."""
        threshold = self._least_confidence(threshold)
        if motion_is_over:
            return self.confidence >= threshold
        is_brief = pause < BRIEF_PAUSE
        caution = self.matching.brief_pause_caution if is_brief else self.matching.pause_caution
        return self.confidence >= threshold + caution * (1 - threshold)

    def _least_confidence(self, chosen: float | None) -> float:
        """A user's threshold is that of taught gestures. Others never move the opposite way."""
        if not chosen or chosen == self.taught_threshold:
            return self.threshold
        if chosen < self.taught_threshold:
            return min(chosen, self.threshold)
        return max(chosen, self.threshold)


class Matcher:
    """The cohort is every ready-made gesture, switched on or not: motions that were not taught."""

    def __init__(self, folder: ModelFolder[GestureCard]) -> None:
        self.ready_made = _read_ready_made(folder)
        self.similarities = folder.card.similarities
        self.matching = folder.card.matching
        self.confidence = folder.card.confidence
        self._as_aliases = WeakKeyDictionary[Gesture, Gesture | None]()
        fit = partial(_fit_classifier, self.matching.ridge_penalty)
        self.fit_classifier = lru_cache(MAX_CACHED_CLASSIFIERS)(fit)

    def combined(self, ready_made: Gestures, taught: Gestures) -> dict[str, Gesture]:
        """A taught gesture replaces the ready-made one of its name, and is an alias of its like."""
        gestures = {**ready_made, **taught}
        if not ready_made:
            return gestures
        for name, gesture in taught.items():
            alias = self._as_alias(gesture)
            if alias and alias.alias_of in ready_made:
                gestures[name] = alias
        return gestures

    def best(self, clip: EncodedClip, gestures: Gestures) -> Match:
        """What a ready-made gesture would have matched, its alias does."""
        aliases = self.aliases(gestures)
        contenders = {name: one for name, one in gestures.items() if name not in aliases}
        own = self._nearest(clip, contenders)
        inherited = self._inherited_match(clip, contenders)
        if inherited and inherited.surplus > own.surplus:
            return inherited
        return own

    def rank(self, clip: EncodedClip, gestures: Gestures) -> list[Match]:
        """Every gesture, the best first."""
        ranking = self._ranking(clip, gestures)
        cohort = _similarities(clip, self.ready_made)
        return [self._match(clip, place, gestures[place.name], cohort) for place in ranking]

    def are_confusable(self, first: Gesture, second: Gesture) -> bool:
        return bool((first.prototypes @ second.prototypes.T).max() > self.similarities.confusable)

    def aliases(self, gestures: Gestures) -> dict[str, str]:
        """For a ready-made gesture, the name of the taught one that is reported in its place."""
        ready_made = {name for name, gesture in gestures.items() if not gesture.is_taught}
        return {
            gesture.alias_of: name
            for name, gesture in gestures.items()
            if gesture.alias_of and gesture.alias_of in ready_made
        }

    def _as_alias(self, taught: Gesture) -> Gesture | None:
        """Of the ready-made gesture that most of the examples would be reported as, if any."""
        if taught not in self._as_aliases:
            assert taught.examples is not None
            clips = [EncodedClip(one, math.inf, taught.duration) for one in taught.examples]
            matches = [self._nearest(clip, self.ready_made) for clip in clips]
            votes = Counter(match.name for match in matches if match.surplus >= 0)
            self._as_aliases[taught] = None
            for name, count in votes.items():
                if count > len(clips) / 2:
                    self._as_aliases[taught] = replace(taught, alias_of=name)
        return self._as_aliases[taught]

    def _inherited_match(self, clip: EncodedClip, gestures: Gestures) -> Match | None:
        """A few examples show one person's way; the ready-made gesture knows many people's."""
        alias_counts = Counter(gesture.alias_of for gesture in gestures.values())
        inherited = {
            name: self.ready_made[gesture.alias_of]
            for name, gesture in gestures.items()
            if gesture.alias_of and alias_counts[gesture.alias_of] == 1
        }
        if not inherited:
            return None
        match = self._nearest(clip, {**gestures, **inherited})
        return match if match.name in inherited else None

    def _nearest(self, clip: EncodedClip, gestures: Gestures) -> Match:
        first = self._ranking(clip, gestures)[0]
        return self._match(clip, first, gestures[first.name], _similarities(clip, self.ready_made))

    def _ranking(self, clip: EncodedClip, gestures: Gestures) -> list[_Place]:
        """By similarity; then the nearest taught gestures swap places by their ridge scores."""
        similarities = _similarities(clip, gestures)
        ranking = _places(similarities, similarities)
        taught = [number for number, one in enumerate(ranking) if gestures[one.name].is_taught]
        finalists = taught[: self.matching.ridge_finalists]
        if len(finalists) < 2:
            return ranking
        names = sorted(ranking[number].name for number in finalists)
        scores = self.fit_classifier(*(gestures[name] for name in names)) @ clip.embedding
        reordered = _places(dict(zip(names, scores.tolist(), strict=True)), similarities)
        for number, place in zip(finalists, reordered, strict=True):
            ranking[number] = place
        return ranking

    def _match(self, clip: EncodedClip, place: _Place, gesture: Gesture, cohort: Scores) -> Match:
        stated = self.matching
        slack = stated.duration_slack
        duration_ratio = (clip.duration + slack) / (gesture.duration + slack)
        cohort_similarity = self._nearest_other(place.name, gesture, cohort)
        evidence = Evidence(
            similarity=place.similarity,
            margin=min(place.margin, stated.largest_margin),
            everyday=np.logaddexp(0, -clip.intent),
            crowding=clip.crowding,
            duration_mismatch=abs(math.log(duration_ratio)),
        )
        if gesture.examples is None:
            model = self.confidence.ready_made
            # One that is switched off is still a rival, or it would be reported as this one.
            update = {"margin": min(evidence.margin, place.similarity - cohort_similarity)}
        else:
            model = self.confidence.taught
            agreement = self._agreement(gesture.examples)
            update = {
                "crowding": max(clip.crowding - stated.passer_by_crowding, 0.0),
                "example_agreement": agreement,
                "shortfall": max(stated.expected_agreement * agreement - place.similarity, 0.0),
                "nearest_example": float((gesture.examples @ clip.embedding).max()),
                "cohort_similarity": max(cohort_similarity - self.similarities.alike, 0.0),
            }
        evidence = evidence.model_copy(update=update)
        taught_threshold = self.confidence.taught.threshold
        confidence = model.confidence(evidence)
        return Match(place.name, confidence, model.threshold, taught_threshold, evidence, stated)

    def _nearest_other(self, name: str, gesture: Gesture, cohort: Scores) -> float:
        """The highest similarity in the cohort, without the gesture itself or what it replaces."""
        others = [
            similarity
            for other, similarity in cohort.items()
            if other not in (name, gesture.alias_of) and self.ready_made[other] is not gesture
        ]
        return max(others, default=0.0)

    def _agreement(self, examples: Floats) -> float:
        """The mean cosine between two examples, pulled towards the usual while they are few."""
        count = len(examples)
        total = float(np.square(examples.sum(0)).sum()) - count
        pairs = self.matching.prior_pairs
        prior = pairs * self.similarities.usual_repetition
        return (total + prior) / (count * (count - 1) + pairs)


def _similarities(clip: EncodedClip, gestures: Gestures) -> Scores:
    return {name: gesture.similarity(clip.embedding) for name, gesture in gestures.items()}


def _places(scores: Scores, similarities: Scores) -> list[_Place]:
    """The highest score first. Each margin is over the best of the others."""
    names = sorted(scores, key=scores.__getitem__, reverse=True)
    places = []
    for name in names:
        rival_score = max((scores[rival] for rival in names[:2] if rival != name), default=0.0)
        places.append(_Place(name, similarities[name], scores[name] - rival_score))
    return places


def _read_ready_made(folder: ModelFolder[GestureCard]) -> dict[str, Gesture]:
    arrays = folder.arrays("ready_made")
    rows = zip(arrays["names"], arrays["styles"], arrays["durations"], strict=True)
    return {
        str(name): Gesture(unit(styles.astype(np.float32)), float(duration))
        for name, styles, duration in rows
    }


def _fit_classifier(penalty: float, *taught: Gesture) -> Floats:
    """[K, D] weights. They tell gestures apart by what differs, and not by all that they show."""
    examples = [gesture.examples for gesture in taught if gesture.examples is not None]
    chosen = [some[:: (len(some) - 1) // MAX_RIDGE_EXAMPLES + 1] for some in examples]
    counts = [len(some) for some in chosen]
    rows = np.vstack(chosen)
    targets = np.repeat(np.eye(len(chosen)), counts, axis=0)
    coefficients = fit_ridge(rows @ rows.T, targets, penalty * np.repeat(counts, counts))
    return (coefficients.T @ rows).astype(np.float32)
