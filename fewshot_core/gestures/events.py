"""Decides which candidates are reported as gestures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakKeyDictionary

from fewshot_core.arrays import Floats
from fewshot_core.gestures.candidates import Candidate
from fewshot_core.gestures.matcher import Match, Matcher
from fewshot_core.gestures.matching import EncodedClip, Gesture
from fewshot_core.gestures.motion import Motion


@dataclass(frozen=True)
class GestureEvent:
    name: str
    confidence: float
    time: float  # at which the gesture ended, on the frames' clock
    duration: float
    position: tuple[float, float, float]  # of the performer, in the frames' axes
    performer: int = 0


class Recognizer(Protocol):
    """What a stream needs of a `GestureRecognizer`. Nothing here learns."""

    sensor: str
    matcher: Matcher
    threshold: float | None

    def gestures(self) -> dict[str, Gesture]: ...

    def encode(self, moving: Floats, crowding: float = 0.0) -> EncodedClip: ...


Observer = Callable[[Candidate, EncodedClip, Match], None]


@dataclass
class _Judgement:
    end: float  # of the motion when it was judged
    encoded: EncodedClip
    match: Match
    reported: bool = False


class EventDetector:
    """`observer` is shown every candidate that is judged, whether it is reported or not."""

    def __init__(self, recognizer: Recognizer, observer: Observer | None = None) -> None:
        self.observer = observer
        self.wake = ""
        self._recognizer = recognizer
        self._judgements = WeakKeyDictionary[Motion, _Judgement]()

    def detect(self, candidates: list[Candidate]) -> list[GestureEvent]:
        """Take the candidates of one frame."""
        events = [self._judge(candidate) for candidate in candidates]
        return [event for event in events if event]

    def _judge(self, candidate: Candidate) -> GestureEvent | None:
        gestures = self._recognizer.gestures()
        judgement = self._judgements.get(candidate.motion)
        if not gestures or (judgement and judgement.reported):
            return None
        if judgement is None or judgement.end != candidate.end:
            encoded = self._recognizer.encode(candidate.clip(), candidate.crowding)
            match = self._recognizer.matcher.best(encoded, gestures)
            judgement = _Judgement(candidate.end, encoded, match)
            self._judgements[candidate.motion] = judgement

        match = judgement.match
        if self.observer:
            self.observer(candidate, judgement.encoded, match)
        if not match.is_sure(candidate.pause, candidate.is_over, self._recognizer.threshold):
            return None
        judgement.reported = True
        x, y, z = candidate.position().tolist()
        return GestureEvent(
            match.name, match.confidence, candidate.end, candidate.duration, (x, y, z)
        )
