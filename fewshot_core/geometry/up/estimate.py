"""The likeliest way up in one cloud, from its shape, conventions and what else is known."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from fewshot_core.arrays import Floats
from fewshot_core.geometry.surfaces import Surfaces
from fewshot_core.geometry.up.candidates import candidate_ups
from fewshot_core.geometry.up.conventions import log_priors, nearest_axis, usual_attitude
from fewshot_core.geometry.up.scorer import card, score

SAME_WAY_COSINE = np.cos(np.radians(40))  # candidates this close differ in tilt, not in kind
MIN_CLEAR_CHANCE = 0.75
GIVEN_AXIS_ODDS = 1000.0  # no scene outweighs the user's word
GIVEN_AXIS_COSINE = np.cos(np.radians(60))  # a sensor may lean so far from the axis that is given


class Hint(NamedTuple):
    """What is known of up from elsewhere."""

    up: Floats
    odds: float  # the log prior of the directions near it; an upright sensor's is 0
    min_cosine: float = SAME_WAY_COSINE

    @classmethod
    def of(cls, reason: str, up: Floats) -> "Hint":
        """`reason` is one of the card's log-odds."""
        return cls(up, card().log_odds[reason])

    @classmethod
    def given(cls, axis: Floats) -> "Hint":
        return cls(axis, GIVEN_AXIS_ODDS, GIVEN_AXIS_COSINE)


class UpEstimate(NamedTuple):
    up: Floats
    chance: float  # that it is right
    runner_up: Floats
    floor_chance: float  # that the lowest broad plane is a floor and not furniture

    @property
    def is_clear(self) -> bool:
        return self.chance >= MIN_CLEAR_CHANCE


def estimate_up(cloud: Floats, surfaces: Surfaces, hint: Hint | None = None) -> UpEstimate:
    attitude = usual_attitude(cloud, surfaces)
    start = hint.up if hint else attitude.up
    ups = candidate_ups(surfaces.patches.normals, start[None])
    priors = log_priors(surfaces, attitude, ups)
    if hint:
        priors[ups @ hint.up > hint.min_cosine] = hint.odds
    scores = score(surfaces, ups)
    chances = softmax(priors + card().shape_weight * scores.up_logits)

    best = chances.argmax()
    is_same_way = ups @ ups[best] > SAME_WAY_COSINE
    runner_up = np.where(is_same_way, -1, chances).argmax()
    return UpEstimate(
        up=ups[best],
        chance=float(chances[is_same_way].sum()),
        runner_up=ups[runner_up],
        floor_chance=float(scores.floor_chances[best]),
    )


def ask_for_axis(estimate: UpEstimate) -> str:
    best = nearest_axis(estimate.up)
    return (
        f"It is not clear which way is up: most likely {best}, or else"
        f" {nearest_axis(estimate.runner_up)}. Say which, as in --up {best} (for a node,"
        f" up:={best}), or give a mount."
    )
