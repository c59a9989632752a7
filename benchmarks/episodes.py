"""Few-shot accuracy from embeddings that are computed once."""

from collections.abc import Callable, Sequence

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.matching import EncodedClip, Gesture
from fewshot_core.training.gestures.recordings import LabelledRecording

EPISODES = 400
SHOTS = 5


def prototypes_of(*gestures: Gesture) -> Floats:
    return np.concatenate([gesture.prototypes for gesture in gestures])


def accuracy(
    recordings: Sequence[LabelledRecording],
    examples: Sequence[Floats],
    queries: Sequence[Floats],
    ways: int = 5,
    fit_classifier: Callable[..., Floats] = prototypes_of,
) -> Floats:
    """Percent right, for the teacher's other recordings and for other people.

    `examples` and `queries` hold each recording's [clips, D] embeddings, as taught and as asked.
    """
    rng = np.random.default_rng(0)
    people = np.array([recording.person for recording in recordings])
    gestures = np.array([recording.gesture for recording in recordings])
    long_enough = np.array([len(embeddings) >= SHOTS for embeddings in examples])
    same_person: list[float] = []
    other_person: list[float] = []
    for _ in range(EPISODES):
        teacher = rng.choice(people)
        names = rng.permutation(np.unique(gestures))[:ways]
        made = [np.flatnonzero(long_enough & (gestures == name)) for name in names]
        by_teacher = [some[people[some] == teacher] for some in made]
        if not all(map(len, by_teacher)):
            continue
        lessons = [rng.choice(some) for some in by_teacher]
        shown = [rng.permutation(examples[lesson])[:SHOTS] for lesson in lessons]
        taught = [Gesture.taught([EncodedClip(one, 0, 0) for one in some]) for some in shown]
        weights = fit_classifier(*taught)
        for label, lesson in enumerate(lessons):
            for query in np.setdiff1d(made[label], lesson).tolist():
                answers = (queries[query] @ weights.T).argmax(1)
                shares = same_person if people[query] == teacher else other_person
                shares.append(float(np.mean(answers == label)))
    return 100 * np.array([np.mean(same_person), np.mean(other_person)])
