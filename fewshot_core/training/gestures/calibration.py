"""Fits a model's confidence, and measures the scale of its similarities, on validation people."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.gestures.card import GestureCard, Similarities
from fewshot_core.gestures.confidence import ConfidenceModels, Evidence, LogisticModel
from fewshot_core.gestures.matching import Gesture, unit
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.training.export import write_card
from fewshot_core.training.gestures.config import Thresholds
from fewshot_core.training.gestures.recordings import LabelledRecording
from fewshot_core.training.gestures.streams import Episode, ReplayRecognizer, Stream, episodes

SHOTS = (1, 2, 5, 5)
DRAWS = 3  # of lessons, for each of SHOTS
TAUGHT_SHARE = 0.5  # of the gestures; the others are played untaught
EVERYDAY_WEIGHT = 5.0  # a robot sees far more everyday motion than recordings hold
WEIGHT_DECAY = 1e-5
DISAGREEING_PERCENT = 2  # of true repetitions, which were mostly cut badly
CONFUSABLE_PERCENT = 99  # of the pairs of different gestures lie below

_NO_WEIGHTS = Evidence(**dict.fromkeys(Evidence.model_fields, 0.0))
_NO_MODEL = LogisticModel(weights=_NO_WEIGHTS, threshold=1.0)
UNCALIBRATED = {  # what a card says until `calibrate` has run the model
    "similarities": Similarities(usual_repetition=0, least_repetition=0, confusable=1),
    "confidence": ConfidenceModels(taught=_NO_MODEL, ready_made=_NO_MODEL),
}


class Sample(NamedTuple):
    evidence: Evidence
    is_right: bool
    weight: float


def calibrate(
    model: Path, recordings: Sequence[LabelledRecording], thresholds: Thresholds, seed: int
) -> None:
    """Rewrites the model's card. Recordings without repetitions are everyday motion."""
    recognizer = ReplayRecognizer(model)
    streams = [Stream.of(recording, recognizer) for recording in recordings]
    gestures = [stream for stream in streams if stream.repetitions]
    everyday = [stream for stream in streams if not stream.repetitions]
    lessons = draw_episodes(gestures, np.random.default_rng(seed))

    card = ModelFolder(GestureCard, model).card
    card.similarities = recognizer.matcher.similarities = measure_similarities(lessons)
    taught = fit_weights(recognizer, lessons, everyday)
    ready_made = taught
    if recognizer.matcher.ready_made:
        untaught = Episode(recognizer.matcher.ready_made, gestures)
        ready_made = fit_weights(recognizer, [untaught], everyday)
    card.confidence = ConfidenceModels(
        taught=LogisticModel(weights=taught, threshold=thresholds.taught),
        ready_made=LogisticModel(weights=ready_made, threshold=thresholds.ready_made),
    )
    write_card(model, card)


def draw_episodes(streams: Sequence[Stream], rng: np.random.Generator) -> list[Episode]:
    names = sorted({str(stream.recording.gesture) for stream in streams})
    count = max(round(TAUGHT_SHARE * len(names)), 1)
    drawn = [
        episode
        for shots in SHOTS * DRAWS
        for episode in episodes(streams, rng.permutation(names)[:count].tolist(), shots, rng)
        if episode.streams
    ]
    if not drawn:
        raise InputError(
            "The confidence is fitted on people who made each gesture in two recordings, and"
            " `validation` has none. Add such recordings."
        )
    return drawn


def fit_weights(
    recognizer: ReplayRecognizer, drawn: Sequence[Episode], everyday: Sequence[Stream]
) -> Evidence:
    """Logistic regression of "the best match is right" on its evidence."""
    samples = [
        sample
        for episode in drawn
        for stream in (*episode.streams, *everyday)
        for sample in _samples(recognizer, episode.taught, stream)
    ]
    terms = np.array([sample.evidence.values() for sample in samples])
    signs = np.array([1 if sample.is_right else -1 for sample in samples])
    shares = np.array([sample.weight for sample in samples])
    shares /= shares.sum()

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (terms @ weights)
        loss = shares @ np.logaddexp(0, -margins) + WEIGHT_DECAY * weights @ weights
        gradient = -(shares * signs * expit(-margins)) @ terms + 2 * WEIGHT_DECAY * weights
        return loss, gradient

    fitted = minimize(loss_and_gradient, np.zeros(terms.shape[1]), jac=True).x.round(2)
    return Evidence(**dict(zip(Evidence.model_fields, fitted, strict=True)))


def measure_similarities(drawn: Sequence[Episode]) -> Similarities:
    lessons = [gesture.examples for episode in drawn for gesture in episode.taught.values()]
    repeated = [examples for examples in lessons if examples is not None and len(examples) > 1]
    pairs = [first @ second for examples in repeated for first, second in combinations(examples, 2)]
    to_the_others = [(unit(examples.sum(0) - examples) * examples).sum(1) for examples in repeated]
    between_gestures = [
        first.similarity(second.prototypes[0])
        for episode in drawn
        for first, second in combinations(episode.taught.values(), 2)
    ]
    usual = float(np.mean(pairs))
    least = np.percentile(np.concatenate(to_the_others), DISAGREEING_PERCENT)
    confusable = np.percentile(between_gestures or [usual], CONFUSABLE_PERCENT)
    return Similarities(
        usual_repetition=round(usual, 3),
        least_repetition=round(float(least), 3),
        confusable=round(float(confusable), 3),
    )


def _samples(
    recognizer: ReplayRecognizer, gestures: dict[str, Gesture], stream: Stream
) -> Iterator[Sample]:
    """Whole repetitions, and whatever is spotted in everyday motion."""
    made = stream.recording.gesture if stream.repetitions else None
    for candidate in (candidate for frame in stream.spotted for candidate in frame):
        is_repetition = candidate.is_over and stream.repetition_at(candidate.time) is not None
        if is_repetition or not made:
            encoded = recognizer.encode(candidate.clip(), candidate.crowding)
            match = recognizer.matcher.best(encoded, gestures)
            yield Sample(match.evidence, match.name == made, 1.0 if made else EVERYDAY_WEIGHT)
