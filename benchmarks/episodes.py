"""Few-shot accuracy from embeddings that are computed once."""

from collections.abc import Sequence

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.matching import unit
from fewshot_core.training.gestures.recordings import Recording

EPISODES = 400


def accuracy(
    recordings: Sequence[Recording],
    examples: Sequence[Floats],
    queries: Sequence[Floats],
    ways: int = 5,
) -> Floats:
    """Percent right with five examples, for the teacher's other recordings and for other people.

    `examples` and `queries` hold each recording's [clips, D] embeddings, as they are taught and as they are asked.
    """
    rng, right = np.random.default_rng(0), (list[float](), list[float]())
    people = np.array([one.person for one in recordings])
    gestures = np.array([one.gesture for one in recordings])
    enough = np.array([len(embeddings) >= 5 for embeddings in examples])
    for _ in range(EPISODES):
        teacher, names = rng.choice(people), rng.permutation(np.unique(gestures))[:ways]
        takes = [
            np.flatnonzero(enough & (people == teacher) & (gestures == name)) for name in names
        ]
        if not all(map(len, takes)):
            continue
        taught = [rng.choice(some) for some in takes]
        prototypes = unit(
            np.stack([rng.permutation(examples[take])[:5].mean(0) for take in taught])
        )
        for label, name in enumerate(names):
            for take in np.flatnonzero(
                (gestures == name) & enough & (np.arange(len(recordings)) != taught[label])
            ).tolist():
                right[int(people[take] != teacher)].append(
                    float(np.mean((queries[take] @ prototypes.T).argmax(1) == label))
                )
    return 100 * np.array([np.mean(shares) for shares in right])
