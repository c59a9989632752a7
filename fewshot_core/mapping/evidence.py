"""Whether a landmark is real, and of which class: the tally of the views of its place."""

from dataclasses import dataclass, field

MIN_SIGHTINGS = 2.0  # summed confidence before an object is reported: three fair views
CONFIRMING_SHARE = 0.5  # of the views of its place that must show it, for it to be reported
WITHDRAWING_SHARE = 0.35  # below which it is no longer reported
REFUTING_SHARE = 0.1  # below which it is dropped
MAX_WEIGHT = 40.0  # views; older ones fade
DOUBTED_WEIGHT = 2.0  # views; the next few outweigh it, but not one alone


@dataclass
class LandmarkEvidence:
    sightings: float = 0.0  # their confidences, summed
    hits: float = 0.0  # the weights of the views that showed it
    misses: float = 0.0  # and of those that showed its place without it
    certainty: float = 0.0  # the mean confidence of the hits
    votes: dict[int, float] = field(default_factory=dict)  # the hits, by kind
    is_confirmed: bool = False

    @property
    def kind(self) -> int:
        return max(self.votes, key=self.votes.__getitem__)

    @property
    def confidence(self) -> float:
        return self.certainty * self.votes[self.kind] / (self.hits + self.misses)

    @property
    def is_refuted(self) -> bool:
        return self._share < REFUTING_SHARE

    def add_hit(self, kind: int, confidence: float, weight: float, is_enough: bool) -> None:
        """`is_enough` confirms it without waiting for further sightings."""
        self._fade()
        self.sightings += confidence
        self.hits += weight
        self.certainty += (confidence - self.certainty) * weight / self.hits
        self.votes[kind] = self.votes.get(kind, 0.0) + weight
        if self._share >= CONFIRMING_SHARE and (is_enough or self.sightings >= MIN_SIGHTINGS):
            self.is_confirmed = True

    def add_miss(self, weight: float) -> None:
        """It takes less to stay reported than to become so, or objects would flicker."""
        self._fade()
        self.misses += weight
        if self._share < WITHDRAWING_SHARE or self.sightings < MIN_SIGHTINGS:
            self.is_confirmed = False

    def doubt(self) -> None:
        """Lets the next few views decide."""
        self._scale(min(1.0, DOUBTED_WEIGHT / (self.hits + self.misses)))

    def join(self, kind: int, into: int) -> None:
        if kind in self.votes:
            self.votes[into] = self.votes.get(into, 0.0) + self.votes.pop(kind)

    @property
    def _share(self) -> float:
        return self.hits / (self.hits + self.misses)

    def _fade(self) -> None:
        self._scale(min(1.0, MAX_WEIGHT / (self.hits + self.misses + 1)))

    def _scale(self, factor: float) -> None:
        self.hits *= factor
        self.misses *= factor
        self.votes = {kind: factor * votes for kind, votes in self.votes.items()}
