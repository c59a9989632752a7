"""What to tell someone who has just taught a gesture."""

from collections.abc import Mapping

import numpy as np

from fewshot_core.gestures.matching import Gesture, unit

ENOUGH_EXAMPLES = 3
DISAGREES_BELOW, TOO_ALIKE_ABOVE = 0.4, 0.8


def advise(name: str, gestures: Mapping[str, Gesture]) -> list[str]:
    gesture, advice = gestures[name], []
    assert gesture.examples is not None
    if len(gesture.examples) < ENOUGH_EXAMPLES:
        advice.append(f"Show {name!r} {ENOUGH_EXAMPLES} to 5 times in all, so that it is recognised reliably.")
    if len(gesture.examples) > 1:
        agreement = (unit(gesture.examples.sum(0) - gesture.examples) * gesture.examples).sum(1)
        if agreement.min() < DISAGREES_BELOW:
            odd = len(agreement) - int(np.argmin(agreement[::-1].round(4)))
            advice.append(f"Example {odd} of {name!r} disagrees with the others. Forget it and teach it again.")
    for other, rival in gestures.items():
        if other != name and rival.similarity(gesture.prototypes[0]) > TOO_ALIKE_ABOVE:
            remedy = "Make one of them differently" if rival.examples is not None else "Switch that ready-made one off"
            advice.append(f"{name!r} is very like {other!r}, and they may be confused. {remedy}.")
    return advice
