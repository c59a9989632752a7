"""The card of a gesture model."""

from pydantic import BaseModel

from fewshot_core.gestures.confidence import ConfidenceModels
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


class GestureCard(Card):
    kind: Kind = "gestures"
    sensor: SensorKind = "radar"
    similarities: Similarities
    confidence: ConfidenceModels
