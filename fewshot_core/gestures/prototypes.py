"""What is compared when a gesture is named: an encoded clip, and the gestures that are known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Floats


@dataclass(frozen=True)
class EncodedClip:
    embedding: Floats  # of unit length
    intent: float  # the logit of "made on purpose"
    duration: float  # seconds
    crowding: float = 0.0


@dataclass(frozen=True, eq=False)
class Gesture:
    prototypes: Floats  # [K, D] unit vectors: one if taught, else one for each style of making it
    duration: float  # seconds
    examples: Floats | None = None  # [n, D], if it was taught
    alias_of: str | None = None  # the ready-made gesture that is reported under this one's name

    @classmethod
    def taught(cls, clips: Sequence[EncodedClip]) -> "Gesture":
        examples = np.stack([clip.embedding for clip in clips])
        duration = float(np.median([clip.duration for clip in clips]))
        return cls(unit(examples.mean(0, keepdims=True)), duration, examples)

    @property
    def is_taught(self) -> bool:
        return self.examples is not None

    def similarity(self, embedding: Floats) -> float:
        return float((self.prototypes @ embedding).max())


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
