"""The chance that a match names its gesture rightly: a logistic model, which training fits."""

from pydantic import BaseModel
from scipy.special import expit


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
    weights: Evidence
    threshold: float  # the least confidence of an event, unless the user sets another

    def confidence(self, evidence: Evidence) -> float:
        terms = zip(self.weights.values(), evidence.values(), strict=True)
        return float(expit(sum(weight * value for weight, value in terms)))


class ConfidenceModels(BaseModel, frozen=True):
    taught: LogisticModel
    ready_made: LogisticModel
