"""Scores a gesture model on labelled recordings, through its public interface."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fewshot_core import GestureRecognizer
from fewshot_core.errors import InputError
from fewshot_core.training.gestures.recordings import Recording

QUERIES = 3  # for each gesture, person and episode


def score_gestures(
    recognizer: GestureRecognizer,
    recordings: Sequence[Recording],
    names: Sequence[str],
    shots: int,
    episodes: int,
    seed: int,
) -> dict[str, float]:
    """Accuracy in percent, on clips from recordings that were not taught: the teacher's own, and other people's."""
    takes: dict[tuple[int, str], list[Recording]] = defaultdict(list)
    for recording in recordings:
        if recording.gesture and len(recording.spans) >= shots:
            takes[recording.person, recording.gesture].append(recording)
    names = names or sorted({name for _, name in takes})
    people = sorted(
        {person for person, _ in takes if all((person, name) in takes for name in names)}
    )
    if not people:
        raise InputError(
            f"Nobody has a recording of {shots} clips of each of {', '.join(names)}. Ask for fewer."
        )

    rng, right = np.random.default_rng(seed), defaultdict(list)
    for teacher in people * episodes:
        lesson = {
            name: takes[teacher, name][rng.integers(len(takes[teacher, name]))] for name in names
        }
        for name, recording in lesson.items():
            recognizer.teach(
                name,
                *(recording.between(*span) for span in rng.permutation(recording.spans)[:shots]),
            )
        for name in names:
            own = [recording for recording in takes[teacher, name] if recording is not lesson[name]]
            others = [
                recording
                for person in people
                if person != teacher
                for recording in takes[person, name]
            ]
            for key, pool in {"same_person": own, "other_person": others}.items():
                for index in rng.integers(len(pool), size=QUERIES) if pool else []:
                    right[key].append(
                        recognizer.rank(pool[index].between(*rng.choice(pool[index].spans)))[0][0]
                        == name
                    )
        for name in names:
            recognizer.forget(name)
    if not right:
        raise InputError(
            "Each gesture has only one recording, which is taught. Add a second to be recognised."
        )
    return {key: round(100 * float(np.mean(values)), 1) for key, values in right.items()}
