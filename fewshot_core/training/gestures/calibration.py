"""Fits a model's confidence, and measures the scale of its similarities, on validation people.

Users teach gestures that the encoder never trained on, and those match less closely than the
trained ones. So the lessons here teach new gestures, which are derived from the recorded ones.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.gestures.candidates import Candidate
from fewshot_core.gestures.card import (
    ConfidenceModels,
    Evidence,
    GestureCard,
    LogisticModel,
    Similarities,
)
from fewshot_core.gestures.encoded_candidate import Recognizer
from fewshot_core.gestures.matcher import Matcher
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.gestures.prototypes import EncodedClip, Gesture
from fewshot_core.gestures.recognizer import GestureRecognizer
from fewshot_core.runtime.model_folder import ModelFolder, write_card
from fewshot_core.training.gestures.classes import HALVES, usable
from fewshot_core.training.gestures.config import Thresholds
from fewshot_core.training.gestures.derive import Symmetry, part, with_both_arms
from fewshot_core.training.gestures.recordings import LabelledRecording

LESSONS = 240
SHOTS = (1, 2, 5, 5)
GESTURES_IN_LESSON = 5
QUERIES = 40  # in a lesson, of each kind: taught gestures, untaught ones and everyday motion
DERIVED_CLIPS = 8  # of a recording, for each derivation
FAR_AWAY = np.array([100, 0, 0, 0, 0], np.float32)  # from where `as_seen` leaves a clip as it is

EVERYDAY_WEIGHT = 10.0  # a robot sees far more everyday motion than recordings hold
READY_MADE_EVERYDAY_WEIGHT = 50.0  # these are on without anyone having asked for them
CROWDING_WEIGHT = -4.5  # it cannot be fitted, as each recording shows one person
SHORTFALL_WEIGHT = -30.0  # nor can this: it rejects new motions, and all untaught ones are known
WEIGHT_DECAY = 1e-5
LEAST_REPETITION_SHARE = 0.56  # of the usual similarity; 2 to 5% of true repetitions fall below
CONFUSABLE_PERCENT = 99  # of the pairs of different gestures lie below

_NO_WEIGHTS = Evidence(**dict.fromkeys(Evidence.model_fields, 0.0))
_NO_MODEL = LogisticModel(weights=_NO_WEIGHTS, threshold=1.0)
UNCALIBRATED = {  # what a card says until `calibrate` has run the model
    "similarities": Similarities(usual_repetition=0, least_repetition=0, confusable=1),
    "confidence": ConfidenceModels(taught=_NO_MODEL, ready_made=_NO_MODEL),
}

Derivation = Callable[[Floats], Floats]
Item = TypeVar("Item")


class LabelledMatch(NamedTuple):
    evidence: Evidence
    is_right: bool
    weight: float = 1.0


@dataclass(eq=False)
class EncodedTake:
    """The repetitions in one recording, as they were made or as a derived gesture."""

    recording: LabelledRecording
    name: str
    clips: list[EncodedClip]


@dataclass(frozen=True)
class TrialLesson:
    taught: dict[str, Gesture]
    queries: list[tuple[str, EncodedClip]]  # from the teacher's other recordings, with their names


def calibrate(
    model: Path, recordings: Sequence[LabelledRecording], thresholds: Thresholds, seed: int
) -> None:
    """Rewrites the model's card. Recordings without a gesture are everyday motion."""
    rng = np.random.default_rng(seed)
    recognizer = GestureRecognizer(model, backend="cpu")
    matcher = recognizer.matcher
    gestures = [one for one in recordings if one.gesture and len(one.spans)]
    recorded = [_take(recognizer, one, str(one.gesture), usable(one.clips())) for one in gestures]
    derived = list(_derived_takes(recognizer, gestures, rng))
    everyday = _everyday_clips(recognizer, [one for one in recordings if not one.gesture])
    lessons = _draw_lessons(derived, recorded, rng)

    matcher.similarities = measure_similarities(lessons)
    taught = fit_weights(list(_taught_samples(matcher, lessons, everyday, rng)))
    taught = taught.model_copy(update={"shortfall": SHORTFALL_WEIGHT})
    ready_made = taught
    if matcher.ready_made:
        ready_made = fit_weights(list(_ready_made_samples(matcher, recorded, everyday)))

    card = ModelFolder(GestureCard, model).card
    card.similarities = matcher.similarities
    card.confidence = ConfidenceModels(
        taught=LogisticModel(weights=taught, threshold=thresholds.taught),
        ready_made=LogisticModel(weights=ready_made, threshold=thresholds.ready_made),
    )
    write_card(model, card)


def fit_weights(samples: Sequence[LabelledMatch]) -> Evidence:
    """Logistic regression of "the best match is right" on its evidence."""
    alone = [sample for sample in samples if not sample.evidence.crowding]
    terms = np.array([sample.evidence.values() for sample in alone])
    terms[:, list(Evidence.model_fields).index("shortfall")] = 0
    signs = np.array([1 if sample.is_right else -1 for sample in alone])
    shares = np.array([sample.weight for sample in alone])
    shares /= shares.sum()

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (terms @ weights)
        loss = shares @ np.logaddexp(0, -margins) + WEIGHT_DECAY * weights @ weights
        gradient = -(shares * signs * expit(-margins)) @ terms + 2 * WEIGHT_DECAY * weights
        return loss, gradient

    fitted = minimize(loss_and_gradient, np.zeros(terms.shape[1]), jac=True).x.round(2)
    weights = dict(zip(Evidence.model_fields, fitted, strict=True))
    return Evidence(**weights | {"crowding": CROWDING_WEIGHT})


def measure_similarities(lessons: Sequence[TrialLesson]) -> Similarities:
    taught = [gesture.examples for lesson in lessons for gesture in lesson.taught.values()]
    repeated = [examples for examples in taught if examples is not None and len(examples) > 1]
    pairs = [first @ second for examples in repeated for first, second in combinations(examples, 2)]
    between_gestures = [
        first.similarity(second.prototypes[0])
        for lesson in lessons
        for first, second in combinations(lesson.taught.values(), 2)
    ]
    usual = float(np.mean(pairs))
    confusable = np.percentile(between_gestures or [usual], CONFUSABLE_PERCENT)
    return Similarities(
        usual_repetition=round(usual, 3),
        least_repetition=round(LEAST_REPETITION_SHARE * usual, 3),
        confusable=round(max(float(confusable), usual), 3),
    )


def _take(
    recognizer: GestureRecognizer, recording: LabelledRecording, name: str, seen: list[Floats]
) -> EncodedTake:
    return EncodedTake(recording, name, [recognizer.encode(clip + FAR_AWAY) for clip in seen])


def _derived_takes(
    recognizer: GestureRecognizer, recordings: list[LabelledRecording], rng: np.random.Generator
) -> Iterator[EncodedTake]:
    derivations: list[Derivation] = [
        Symmetry(backwards=True),
        Symmetry(inside_out=True),
        Symmetry(quarter_turns=1),
        Symmetry(quarter_turns=2),
        partial(with_both_arms, rng=rng),
        lambda clip: part(clip, *HALVES[0]),
    ]
    for recording in recordings:
        seen = usable(recording.clips()[:DERIVED_CLIPS])
        for number, derive in enumerate(derivations):
            name = f"{recording.gesture} {number}"
            yield _take(recognizer, recording, name, [derive(clip) for clip in seen])


def _everyday_clips(
    recognizer: GestureRecognizer, recordings: list[LabelledRecording]
) -> list[EncodedClip]:
    spotted = [frame for one in recordings for frame in spotted_in(one, recognizer)]
    distinct = {(one.motion, one.end): one for frame in spotted for one in frame}
    return [
        recognizer.encode(candidate.clip(), candidate.crowding)
        for candidate in distinct.values()
        if candidate.has_gesture_size
    ]


def _draw_lessons(
    derived: list[EncodedTake], recorded: list[EncodedTake], rng: np.random.Generator
) -> list[TrialLesson]:
    recordings = Counter((take.recording.person, take.name) for take in derived if take.clips)
    repeatable = [
        take for take in derived if take.clips and recordings[take.recording.person, take.name] > 1
    ]
    if not repeatable:
        raise InputError(
            "The confidence is fitted on people who made a gesture in two recordings, and"
            " `validation` has none. Add such recordings."
        )
    teachers = sorted({take.recording.person for take in repeatable})
    lessons = []
    for shots in np.resize(SHOTS, LESSONS):
        teacher = rng.choice(teachers)
        teachable = [take for take in repeatable if take.recording.person == teacher]
        untaught = [take for take in recorded if take.recording.person == teacher]
        lessons.append(_draw_lesson(teachable, untaught, shots, rng))
    return lessons


def _draw_lesson(
    teachable: list[EncodedTake], untaught: list[EncodedTake], shots: int, rng: np.random.Generator
) -> TrialLesson:
    by_name = {take.name: take for take in _some(teachable, len(teachable), rng)}
    shown = _some(list(by_name.values()), GESTURES_IN_LESSON, rng)
    taught = {take.name: Gesture.taught(_some(take.clips, shots, rng)) for take in shown}
    used = {take.recording for take in shown}
    queries = []
    for takes in ([take for take in teachable if take.name in taught], untaught):
        unused = [take for take in takes if take.recording not in used]
        queries += _some(
            [(take.name, clip) for take in unused for clip in take.clips], QUERIES, rng
        )
    return TrialLesson(taught, queries)


def _taught_samples(
    matcher: Matcher,
    lessons: list[TrialLesson],
    everyday: list[EncodedClip],
    rng: np.random.Generator,
) -> Iterator[LabelledMatch]:
    for lesson in lessons:
        for name, clip in lesson.queries:
            match = matcher.best(clip, lesson.taught)
            yield LabelledMatch(match.evidence, match.name == name)
        for clip in _some(everyday, QUERIES, rng):
            yield LabelledMatch(matcher.best(clip, lesson.taught).evidence, False, EVERYDAY_WEIGHT)


def _ready_made_samples(
    matcher: Matcher, recorded: list[EncodedTake], everyday: list[EncodedClip]
) -> Iterator[LabelledMatch]:
    for take in recorded:
        for clip in take.clips:
            match = matcher.best(clip, matcher.ready_made)
            yield LabelledMatch(match.evidence, match.name == take.name)
    for clip in everyday:
        match = matcher.best(clip, matcher.ready_made)
        yield LabelledMatch(match.evidence, False, READY_MADE_EVERYDAY_WEIGHT)


def _some(items: list[Item], count: int, rng: np.random.Generator) -> list[Item]:
    """So many at random, or all of them in a random order."""
    return [items[index] for index in rng.permutation(len(items))[:count]]


class _Collector:
    """Stands in for a lesson, as that is shown every candidate."""

    held_pose = None

    def __init__(self) -> None:
        self.clutter: list[str] = []
        self.spotted: list[list[Candidate]] = []

    def watch(self, candidates: list[Candidate]) -> None:
        if candidates:
            self.spotted.append(candidates)


def spotted_in(recording: LabelledRecording, recognizer: Recognizer) -> list[list[Candidate]]:
    """The candidates of each frame that has any."""
    collector = _Collector()
    pipeline = GesturePipeline(recognizer)
    pipeline.lesson = collector
    deque(pipeline.play(recording.frames()), maxlen=0)
    return collector.spotted
