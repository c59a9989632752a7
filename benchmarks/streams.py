"""Recordings that are spotted once, so that many lessons and thresholds can be tried on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot_core import GestureRecognizer
from fewshot_core.arrays import Floats
from fewshot_core.gestures.candidates import Candidate
from fewshot_core.gestures.clips import checked_clip
from fewshot_core.gestures.events import EventDetector
from fewshot_core.gestures.matching import EncodedClip, Gesture
from fewshot_core.training.gestures.recordings import LabelledRecording
from fewshot_core.training.gestures.streams import spotted_in

SHOTS = 5
RECORDINGS_PLAYED = 2  # of each person and gesture
GRACE = 1.5  # seconds after a repetition in which an event belongs to it
MODELS = Path(__file__).parent / "models"
FOLDS = {
    "A": ["push", "pull", "circle", "lift", "clap"],
    "B": ["up", "down", "z", "knock", "yawn"],
}


class ReplayRecognizer(GestureRecognizer):
    """It encodes each clip only once, and is handed its gestures ready learned."""

    def __init__(self, model: Path | None) -> None:
        super().__init__(model, backend="cpu")
        self.known: dict[str, Gesture] = {}
        self._encoded: dict[bytes, EncodedClip] = {}
        self._encode_anew = self.encoder
        self.encoder = self._encode_once

    def gestures(self) -> dict[str, Gesture]:
        return self.known

    def _encode_once(self, moving: Floats) -> EncodedClip:
        key = moving.tobytes()
        if key not in self._encoded:
            self._encoded[key] = self._encode_anew(moving)
        return self._encoded[key]


@dataclass(eq=False)
class Stream:
    recording: LabelledRecording

    @cached_property
    def spotted(self) -> list[list[Candidate]]:
        """The same for every model."""
        return spotted_in(self.recording, _any_recognizer())

    def repetition_at(self, time: float) -> int | None:
        """The repetition to which an event at this time belongs."""
        starts, ends = self.recording.spans.T * self.recording.period
        index = int(np.searchsorted(starts, time, "right")) - 1
        return index if index >= 0 and time <= ends[index] + GRACE else None


@dataclass(frozen=True)
class Episode:
    lessons: dict[str, list[Floats]]  # one person's clips, each gesture's from one recording
    streams: list[Stream]  # some of that person's other recordings

    def taught(self, recognizer: ReplayRecognizer) -> dict[str, Gesture]:
        return {
            name: Gesture.taught([recognizer.encode(checked_clip(clip)) for clip in clips])
            for name, clips in self.lessons.items()
        }


def episodes(streams: Sequence[Stream], names: Sequence[str], seed: int) -> Iterator[Episode]:
    """One for each person who made all of these gestures."""
    rng = np.random.default_rng(seed)
    by_person: dict[int, dict[str | None, list[Stream]]] = defaultdict(lambda: defaultdict(list))
    for index in rng.permutation(len(streams)):
        recording = streams[index].recording
        if len(recording.spans) >= SHOTS:
            by_person[recording.person][recording.gesture].append(streams[index])
    for own in by_person.values():
        if own.keys() >= set(names):
            lessons = {name: _examples_from(own[name].pop(), rng) for name in names}
            played = [stream for some in own.values() for stream in some[:RECORDINGS_PLAYED]]
            yield Episode(lessons, played)


def _examples_from(stream: Stream, rng: np.random.Generator) -> list[Floats]:
    recording = stream.recording
    return [recording.between(*span) for span in rng.permutation(recording.spans)[:SHOTS]]


@cache
def _any_recognizer() -> GestureRecognizer:
    return GestureRecognizer(backend="cpu")


class Report(NamedTuple):
    time: float  # of the frame at which the event came
    name: str


class Outcome(NamedTuple):
    made: str | None
    is_taught: bool
    reported: list[str]


def replay(recognizer: ReplayRecognizer, stream: Stream) -> list[Report]:
    detector = EventDetector(recognizer)
    return [
        Report(candidates[0].time, event.name)
        for candidates in stream.spotted
        for event in detector.detect(candidates)
    ]


class Tally:
    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []  # one for each repetition
        self._delays: list[float] = []
        self._between_repetitions = 0
        self._false_events = 0
        self._everyday_hours = 0.0

    def add(self, recognizer: ReplayRecognizer, stream: Stream) -> None:
        reports = replay(recognizer, stream)
        if stream.recording.gesture:
            self._add_repetitions(stream, stream.recording.gesture in recognizer.known, reports)
        else:
            self._false_events += len(reports)
            self._everyday_hours += stream.recording.duration / 3600

    def figures(self) -> dict[str, float]:
        taught = [outcome for outcome in self.outcomes if outcome.is_taught]
        untaught = [bool(outcome.reported) for outcome in self.outcomes if not outcome.is_taught]
        figures = {
            "once": 100 * np.mean([one.reported == [one.made] for one in taught]),
            "wrong": 100 * np.mean([one.reported not in ([], [one.made]) for one in taught]),
            "untaught": 100 * np.mean(untaught or [False]),
            "between": 100 * self._between_repetitions / max(len(self.outcomes), 1),
            "false_an_hour": self._false_events / (self._everyday_hours or 1),
            "delay_ms": 1000 * np.median(self._delays or [np.nan]),
        }
        return {name: float(value) for name, value in figures.items()}

    def _add_repetitions(self, stream: Stream, is_taught: bool, reports: list[Report]) -> None:
        recording = stream.recording
        by_repetition = defaultdict(list)
        for report in reports:
            by_repetition[stream.repetition_at(report.time)].append(report)
        self._between_repetitions += len(by_repetition[None])
        for index, (_, last_frame) in enumerate(recording.spans):
            own = by_repetition[index]
            names = [report.name for report in own]
            self.outcomes.append(Outcome(recording.gesture, is_taught, names))
            if names == [recording.gesture]:
                self._delays.append(own[0].time - last_frame * recording.period)
