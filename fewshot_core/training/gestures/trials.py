"""The trials on which a radar model's confidence is fitted, from recordings of other people.

Users teach gestures that the encoder never trained on, and those match less closely than the
trained ones. So the lessons here teach new gestures, which are derived from the recorded ones.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.gestures.candidates import Candidate
from fewshot_core.gestures.motion import Motion
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.gestures.prototypes import EncodedClip, Gesture
from fewshot_core.gestures.recognizer import GestureRecognizer
from fewshot_core.training.gestures.calibration import Query, Trial, Trials
from fewshot_core.training.gestures.classes import HALVES, usable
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

Derivation = Callable[[Floats], Floats]
Item = TypeVar("Item")


@dataclass(eq=False)
class EncodedTake:
    """The repetitions in one recording, as they were made or as a derived gesture."""

    recording: LabelledRecording
    name: str
    clips: list[EncodedClip]


class _Collector:
    """Stands in for a lesson, as that is shown every candidate."""

    held_pose = None

    def __init__(self) -> None:
        self.clutter: list[str] = []
        self.spotted: dict[tuple[Motion, float], Candidate] = {}  # a pause repeats its candidate

    def watch(self, candidates: list[Candidate]) -> None:
        self.spotted |= {(one.motion, one.end): one for one in candidates}


def recorded_trials(
    recognizer: GestureRecognizer, recordings: Sequence[LabelledRecording], seed: int
) -> Trials:
    """Recordings without a gesture are everyday motion."""
    rng = np.random.default_rng(seed)
    gestures = [one for one in recordings if one.gesture and len(one.spans)]
    recorded = [_take(recognizer, one, str(one.gesture), usable(one.clips())) for one in gestures]
    derived = list(_derived_takes(recognizer, gestures, rng))
    everyday = _everyday_clips(recognizer, [one for one in recordings if not one.gesture])

    lessons = _draw_lessons(derived, recorded, rng)
    for lesson in lessons:
        lesson.queries.extend(
            Query("", one, EVERYDAY_WEIGHT) for one in _some(everyday, QUERIES, rng)
        )
    for_ready_made = [Query(take.name, clip) for take in recorded for clip in take.clips]
    for_ready_made += [Query("", clip, READY_MADE_EVERYDAY_WEIGHT) for clip in everyday]
    return Trials(lessons, for_ready_made)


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
    collector = _Collector()
    for recording in recordings:
        pipeline = GesturePipeline(recognizer)
        pipeline.lesson = collector
        deque(pipeline.play(recording.frames()), maxlen=0)
    return [
        recognizer.encode(candidate.clip(), candidate.crowding)
        for candidate in collector.spotted.values()
        if candidate.has_gesture_size
    ]


def _draw_lessons(
    derived: list[EncodedTake], recorded: list[EncodedTake], rng: np.random.Generator
) -> list[Trial]:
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
) -> Trial:
    by_name = {take.name: take for take in _some(teachable, len(teachable), rng)}
    shown = _some(list(by_name.values()), GESTURES_IN_LESSON, rng)
    taught = {take.name: Gesture.taught(_some(take.clips, shots, rng)) for take in shown}
    used = {take.recording for take in shown}
    queries = []
    for takes in ([take for take in teachable if take.name in taught], untaught):
        unused = [take for take in takes if take.recording not in used]
        queries += _some(
            [Query(take.name, clip) for take in unused for clip in take.clips], QUERIES, rng
        )
    return Trial(taught, queries)


def _some(items: list[Item], count: int, rng: np.random.Generator) -> list[Item]:
    """So many at random, or all of them in a random order."""
    return [items[index] for index in rng.permutation(len(items))[:count]]
