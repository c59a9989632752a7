"""Scores a gesture model on labelled recordings, through its public interface."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fewshot_core import GestureRecognizer
from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.training.gestures.recordings import LabelledRecording

QUERIES = 3  # for each gesture, kind of performer and episode


def score_gestures(
    recognizer: GestureRecognizer,
    recordings: Sequence[LabelledRecording],
    names: Sequence[str],
    shots: int,
    episodes: int,
    seed: int,
) -> dict[str, float]:
    """Percent right on clips of recordings that were not taught: the teacher's, and others'."""
    long_enough = [one for one in recordings if one.gesture and len(one.spans) >= shots]
    names = names or sorted({str(one.gesture) for one in long_enough})
    chosen = [one for one in long_enough if one.gesture in names]
    teachers = _people_who_made_all(chosen, names)
    if not teachers:
        raise InputError(
            f"Nobody has a recording of {shots} clips of each of {', '.join(names)}. Ask for fewer."
        )

    rng = np.random.default_rng(seed)
    outcomes = defaultdict(list)
    for teacher in teachers * episodes:
        lessons = [_draw(chosen, teacher, name, rng) for name in names]
        for name, lesson in zip(names, lessons, strict=True):
            spans = rng.permutation(lesson.spans)[:shots]
            recognizer.teach(name, *(lesson.between(*span) for span in spans))
        for lesson in lessons:
            for performer, clip in _queries(chosen, lesson, rng):
                best, _ = recognizer.rank(clip)[0]
                outcomes[performer].append(best == lesson.gesture)
        for name in names:
            recognizer.forget(name)
    if not outcomes:
        raise InputError(
            "Each gesture has only one recording, which is taught. Add a second to be recognised."
        )
    return {key: round(100 * float(np.mean(right)), 1) for key, right in outcomes.items()}


def _people_who_made_all(recordings: list[LabelledRecording], names: Sequence[str]) -> list[int]:
    made = defaultdict(set)
    for recording in recordings:
        made[recording.person].add(recording.gesture)
    return sorted(person for person, gestures in made.items() if gestures >= set(names))


def _draw(
    recordings: list[LabelledRecording], person: int, name: str, rng: np.random.Generator
) -> LabelledRecording:
    own = [one for one in recordings if one.person == person and one.gesture == name]
    return own[rng.integers(len(own))]


def _queries(
    recordings: list[LabelledRecording], lesson: LabelledRecording, rng: np.random.Generator
) -> Iterator[tuple[str, Floats]]:
    pools = defaultdict(list)
    for recording in recordings:
        if recording.gesture == lesson.gesture and recording is not lesson:
            is_teacher = recording.person == lesson.person
            pools["same_person" if is_teacher else "other_person"].append(recording)
    for performer, pool in pools.items():
        for index in rng.integers(len(pool), size=QUERIES):
            yield performer, pool[index].between(*rng.choice(pool[index].spans))
