"""Replays spotted recordings through the event detector, and counts as the stream scorer does."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot_core.gestures.events import EventDetector
from fewshot_core.training.gestures.streams import ReplayRecognizer, Stream

MODELS = Path(__file__).parent / "models"
FOLDS = {
    "A": ["push", "pull", "circle", "lift", "clap"],
    "B": ["up", "down", "z", "knock", "yawn"],
}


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
        if stream.repetitions:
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
            "between": 100 * self._between_repetitions / len(self.outcomes),
            "false_an_hour": self._false_events / (self._everyday_hours or 1),
            "delay_ms": 1000 * np.median(self._delays or [np.nan]),
        }
        return {name: round(float(value), 1) for name, value in figures.items()}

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
