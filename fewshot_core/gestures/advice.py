"""What to tell someone who has just taught a gesture."""

from collections.abc import Mapping

import numpy as np

from fewshot_core.gestures.matching import Gesture, unit

ENOUGH_EXAMPLES = 3
DISAGREES_BELOW = 0.4


def advise(name: str, gestures: Mapping[str, Gesture]) -> list[str]:
    gesture, advice = gestures[name], []
    assert gesture.examples is not None
    if len(gesture.examples) < ENOUGH_EXAMPLES:
        advice.append(
            f"Show {name!r} {ENOUGH_EXAMPLES} to 5 times in all, so that it is recognised reliably."
        )
    if len(gesture.examples) > 1:
        agreement = (unit(gesture.examples.sum(0) - gesture.examples) * gesture.examples).sum(1)
        if agreement.min() < DISAGREES_BELOW:
            odd = len(agreement) - int(np.argmin(agreement[::-1].round(4)))
            advice.append(
                f"Example {odd} of {name!r} disagrees with the others. Forget it and teach it again."
            )
    for other, rival in gestures.items():
        if other != name and gesture.resembles(rival):
            outcome = (
                "which gives way to it"
                if rival.examples is None
                else "so make one of them differently"
            )
            advice.append(f"{name!r} is very like {other!r}, {outcome}.")
    return advice
