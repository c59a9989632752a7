"""Recordings cut into motions and embedded once, so that many lessons and thresholds can be tried on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from fewshot_core import GestureRecognizer
from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import checked_clip
from fewshot_core.gestures.matching import EncodedClip, Gesture, confidence, needed
from fewshot_core.gestures.motion import Motion
from fewshot_core.training.gestures.recordings import Recording

MODELS = Path(__file__).parent / "models"
FOLDS = {"A": ["push", "pull", "circle", "lift", "clap"], "B": ["up", "down", "z", "knock", "yawn"]}
GRACE = 1.5  # seconds after a clip in which an event belongs to it


@dataclass(frozen=True)
class Check:
    """A moment at which the recogniser would judge a motion."""

    time: float
    pause: float
    motion: Motion
    performance: EncodedClip


@dataclass(frozen=True, eq=False)
class Stream:
    recording: Recording
    checks: list[Check]
    clips: list[EncodedClip]

    def clip_at(self, time: float) -> int | None:
        spans = self.recording.spans * self.recording.period
        index = int(np.searchsorted(spans[:, 0], time, "right")) - 1
        return index if index >= 0 and time <= spans[index, 1] + GRACE else None


def frames_of(recording: Recording) -> Iterator[tuple[float, Floats]]:
    edges = np.searchsorted(
        recording.frame, np.arange(recording.frame[-1] + round(3 / recording.period))
    )
    for number, (start, end) in enumerate(pairwise(edges)):
        yield number * recording.period, recording.points[start:end]


def watch(recognizer: GestureRecognizer, recording: Recording) -> Stream:
    recognizer.spotter.reset()
    checks, seen = [], dict[tuple[Motion, float], EncodedClip]()
    for time, points in frames_of(recording):
        for motion in recognizer.spot(time, points):
            if (motion, motion.end) not in seen:
                seen[motion, motion.end] = recognizer.encode(motion.clip(), motion.crowding())
            checks.append(Check(time, time - motion.end, motion, seen[motion, motion.end]))
    return Stream(
        recording, checks, [recognizer.encode(checked_clip(clip)) for clip in recording.clips()]
    )


def lessons(
    streams: Sequence[Stream], names: Sequence[str], shots: int, rng: np.random.Generator
) -> Iterator[tuple[dict[str, Gesture], list[Stream]]]:
    """For each person: gestures taught from one recording each, and that person's other recordings."""
    takes: dict[int, dict[str | None, list[Stream]]] = defaultdict(lambda: defaultdict(list))
    for stream in streams:
        if len(stream.clips) >= 5:
            takes[stream.recording.person][stream.recording.gesture].append(stream)
    for own in (own for own in takes.values() if set(names) <= own.keys()):
        taught = {name: own[name][rng.integers(len(own[name]))] for name in names}
        chosen = {
            name: [one.clips[i] for i in rng.permutation(len(one.clips))[:shots]]
            for name, one in taught.items()
        }
        others = [
            stream for some in own.values() for stream in some if stream not in taught.values()
        ]
        yield {name: Gesture.taught(examples) for name, examples in chosen.items()}, others


def verdicts(
    recognizer: GestureRecognizer, gestures: dict[str, Gesture], stream: Stream
) -> list[tuple[Check, str, dict[str, float]]]:
    distinct = {id(check.performance): check.performance for check in stream.checks}
    best = {
        key: next(recognizer.weigh(performance, gestures)) for key, performance in distinct.items()
    }
    return [(check, *best[id(check.performance)]) for check in stream.checks]


def events(
    judged: list[tuple[Check, str, dict[str, float]]], weights: dict[str, float], threshold: float
) -> list[tuple[float, str]]:
    """What `push` reports, with these weights and this threshold."""
    first: dict[Motion, tuple[float, str]] = {}
    for check, name, terms in judged:
        if check.motion not in first and confidence(terms, weights) >= needed(
            threshold, check.pause, weights
        ):
            first[check.motion] = check.time, name
    return list(first.values())


class Tally:
    """Counts as the stream scorer does."""

    def __init__(self) -> None:
        self.outcomes: list[
            tuple[str | None, bool, list[str]]
        ] = []  # the gesture made, whether it is taught, what was said
        self._delays, self._strays, self._alarms, self._hours = list[float](), 0, 0, 0.0

    def add(self, stream: Stream, taught: bool, heard: list[tuple[float, str]]) -> None:
        recording = stream.recording
        if not stream.clips:
            self._alarms = self._alarms + len(heard)
            self._hours = self._hours + recording.frame[-1] * recording.period / 3600
            return
        by_clip = defaultdict(list)
        for time, name in heard:
            by_clip[stream.clip_at(time)].append((time, name))
        self._strays += len(by_clip[None])
        for index, (_, last) in enumerate(recording.spans):
            self.outcomes.append(
                (recording.gesture, taught, said := [name for _, name in by_clip[index]])
            )
            self._delays += (
                [by_clip[index][0][0] - last * recording.period]
                if said == [recording.gesture]
                else []
            )

    def figures(self) -> dict[str, float]:
        known = [(name, said) for name, taught, said in self.outcomes if taught]
        figures = {
            "once": 100 * np.mean([said == [name] for name, said in known]),
            "wrong": 100 * np.mean([said not in ([], [name]) for name, said in known]),
            "untaught": 100
            * np.mean([bool(said) for _, taught, said in self.outcomes if not taught] or [False]),
            "between": 100 * self._strays / len(self.outcomes),
            "false_an_hour": self._alarms / (self._hours or 1),
            "delay_ms": 1000 * np.median(self._delays or [np.nan]),
        }
        return {name: round(float(value), 1) for name, value in figures.items()}
