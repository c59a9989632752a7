"""Tells the arm's way back from a gesture: it retraces the gesture in reverse."""

from fewshot_core.arrays import Floats
from fewshot_core.gestures.card import Similarities
from fewshot_core.gestures.clips import TIME, VELOCITY


def in_reverse(clip: Floats) -> Floats:
    """An [N, 5] clip, played backwards."""
    backwards = clip[::-1].copy()
    backwards[:, VELOCITY] *= -1
    backwards[:, TIME] = clip[:, TIME].max() - backwards[:, TIME]
    return backwards


def retraces(
    embedding: Floats,
    forwards: Floats,
    backwards: Floats,
    similarities: Similarities,
    closely: bool = False,
) -> bool:
    """`forwards` and `backwards` are the embeddings of a gesture and of the same in reverse."""
    usual = similarities.usual_repetition
    least = similarities.least_repetition
    similarity = float(embedding @ backwards)
    # A clap looks the same in reverse, and the next one is no return.
    lead = similarity - float(embedding @ forwards)
    return similarity >= (usual if closely else least) and lead >= (usual - least) / 2
