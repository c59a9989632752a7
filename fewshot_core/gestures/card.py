"""The card of a gesture model: the numbers by which its embeddings become names."""

from pydantic import BaseModel, PositiveFloat, PositiveInt
from scipy.special import expit

from fewshot_core.gestures.example_kinds import SensorKind
from fewshot_core.runtime.card import Card, Kind
from fewshot_core.settings import Settings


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


class Matching(Settings):
    """What the recipe states. The confidence is fitted with these in force."""

    ridge_finalists: PositiveInt  # taught gestures between which a ridge classifier decides
    ridge_penalty: PositiveFloat  # for each example, so that gestures weigh the same however many
    largest_margin: float  # a wider lead over the next gesture adds no certainty
    duration_slack: PositiveFloat  # seconds; a frame more or less must not count on a short gesture
    passer_by_crowding: float  # a taught gesture's closer match can afford to overlook this much
    expected_agreement: float  # the share of the examples' own that a repetition nearly always has
    prior_pairs: PositiveFloat  # the usual agreement counts as this many pairs of examples
    pause_caution: float  # the share of the way from the threshold to certainty, in a pause
    brief_pause_caution: float  # the same, early in it


class GestureCard(Card):
    format: int = 3
    kind: Kind = "gestures"
    sensor: SensorKind = "radar"
    off_by_default: list[str]  # ready-made gestures that everyday motion sets off
    matching: Matching
    similarities: Similarities
    confidence: ConfidenceModels
