"""Compares a performance with the known gestures, and says how sure the match is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.motion import REST

BRIEF_PAUSE = 0.29  # seconds
PASSER_BY = 1.1  # the crowding that one causes; the closer match of a taught gesture can afford to overlook it
TOO_ALIKE = 0.72
USUAL_TIGHTNESS = 0.72  # similarity between two performances by one person


@dataclass(frozen=True)
class EncodedClip:
    embedding: Floats  # of unit length
    intent: float  # the logit of "made on purpose"
    duration: float
    crowding: float = 0.0


@dataclass(frozen=True)
class Gesture:
    prototypes: Floats  # [K, D] of unit length: one for a taught gesture, one for each style of a ready-made one
    duration: float
    examples: Floats | None = None  # [n, D], if it was taught

    @classmethod
    def taught(cls, performances: Sequence[EncodedClip]) -> "Gesture":
        examples = np.stack([performance.embedding for performance in performances])
        duration = float(np.median([performance.duration for performance in performances]))
        return cls(unit(examples.mean(0, keepdims=True)), duration, examples)

    @property
    def is_taught(self) -> bool:
        return self.examples is not None

    @property
    def kind(self) -> str:
        return "ready_made" if self.examples is None else "taught"

    def similarity(self, embedding: Floats) -> float:
        return float((self.prototypes @ embedding).max())

    def resembles(self, other: "Gesture") -> bool:
        return bool((self.prototypes @ other.prototypes.T).max() > TOO_ALIKE)

    @property
    def tightness(self) -> float:
        """How alike the examples are, drawn towards the usual while they are few."""
        count = 0 if self.examples is None else len(self.examples)
        pairs = (
            0.0 if self.examples is None else float(np.square(self.examples.sum(0)).sum()) - count
        )
        return (pairs + 4 * USUAL_TIGHTNESS) / (count * (count - 1) + 4)


def contenders(gestures: dict[str, Gesture], performance: EncodedClip) -> dict[str, Gesture]:
    """Ready-made gestures give way when the nearest gesture is a taught one, or resembles one."""
    taught = {name: gesture for name, gesture in gestures.items() if gesture.examples is not None}
    nearest = max(gestures.values(), key=lambda gesture: gesture.similarity(performance.embedding))
    return taught if any(map(nearest.resembles, taught.values())) else gestures


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def evidence(
    performance: EncodedClip, gesture: Gesture, rivals: Sequence[Gesture], cohort: Floats
) -> dict[str, float]:
    """The terms of a confidence. `cohort` holds the prototypes of all ready-made gestures, switched on or not."""
    similarity = gesture.similarity(performance.embedding)
    rival = max((other.similarity(performance.embedding) for other in rivals), default=0.0)
    terms = {
        "bias": 1.0,
        "similarity": similarity,
        "lead": float(np.clip(similarity - rival, -1, 0.2)),
        "aimless": float(np.logaddexp(0, -performance.intent)),
        "crowding": performance.crowding,
        "retiming": abs(float(np.log((performance.duration + 0.2) / (gesture.duration + 0.2)))),
    }
    if gesture.examples is not None:
        terms["crowding"] = max(performance.crowding - PASSER_BY, 0.0)
        terms["tightness"] = gesture.tightness
        terms["nearest"] = float((gesture.examples @ performance.embedding).max())
        # How much more it is like some other known gesture than the examples are.
        terms["foreign"] = float(
            (cohort @ (performance.embedding - gesture.examples.mean(0))).max(initial=0)
        )
    return {f"{gesture.kind}.{name}": value for name, value in terms.items()}


def confidence(terms: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return float(
        0.5 + 0.5 * np.tanh(sum(weights[name] * value for name, value in terms.items()) / 2)
    )


def needed(threshold: float, pause: float, weights: Mapping[str, float]) -> float:
    """The confidence for an event. A short pause may be part of a longer gesture, so it takes a surer match."""
    caution = (
        0 if pause > REST else weights["caution.brief" if pause < BRIEF_PAUSE else "caution.pause"]
    )
    return threshold + caution * (1 - threshold)
