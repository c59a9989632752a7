"""The card of a gesture model: the numbers by which its embeddings become names."""

from pydantic import BaseModel
from scipy.special import expit

from fewshot_core.gestures.example_kinds import SensorKind
from fewshot_core.runtime.card import Card, Kind


class Similarities(BaseModel, frozen=True):
    """Cosines that give a scale to this encoder's embeddings."""

    usual_repetition: float  # between two repetitions by one person
    least_repetition: float  # a repetition below it, to the mean of the others, disagrees with them
    confusable: float  # two gestures whose prototypes exceed it are mistaken for each other

    @property
    def alike(self) -> float:
        """Two motions that reach it are probably the same gesture."""
        return (self.usual_repetition + self.least_repetition) / 2


class Evidence(BaseModel, frozen=True):
    """What speaks for or against a match. The logistic model's weights have the same fields."""

    bias: float = 1.0
    similarity: float  # cosine to the gesture's nearest prototype
    margin: float  # by which the gesture leads the next best
    everyday: float  # -log of the encoder's chance that the motion is deliberate
    crowding: float  # log of how much more moves elsewhere than here
    duration_mismatch: float  # log of the ratio of the longer duration to the shorter
    # These compare with the examples, so a ready-made gesture has none.
    example_agreement: float = 0.0  # mean cosine between two examples
    nearest_example: float = 0.0  # cosine to it
    cohort_similarity: float = 0.0  # to the nearest ready-made gesture, beyond a chance likeness
    shortfall: float = 0.0  # of the similarity, below what so alike examples lead one to expect

    def values(self) -> list[float]:
        return list(vars(self).values())


class LogisticModel(BaseModel, frozen=True):
    """The chance that a match names its gesture rightly."""

    weights: Evidence
    threshold: float  # the least confidence of an event, unless the user sets another

    def confidence(self, evidence: Evidence) -> float:
        terms = zip(self.weights.values(), evidence.values(), strict=True)
        return float(expit(sum(weight * value for weight, value in terms)))


class ConfidenceModels(BaseModel, frozen=True):
    taught: LogisticModel
    ready_made: LogisticModel


class GestureCard(Card):
    kind: Kind = "gestures"
    sensor: SensorKind = "radar"
    similarities: Similarities
    confidence: ConfidenceModels
