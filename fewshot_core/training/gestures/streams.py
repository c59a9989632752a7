"""Recordings that are spotted once, so that many lessons and thresholds can be tried on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.candidates import Candidate
from fewshot_core.gestures.clips import checked_clip
from fewshot_core.gestures.matching import EncodedClip, Gesture
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.gestures.recognizer import GestureRecognizer
from fewshot_core.training.gestures.recordings import LabelledRecording

GRACE = 1.5  # seconds after a repetition in which an event belongs to it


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
    repetitions: list[EncodedClip]  # as the recording's spans cut them
    spotted: list[list[Candidate]] = field(default_factory=list)  # in each frame that had any

    @classmethod
    def of(cls, recording: LabelledRecording, recognizer: GestureRecognizer) -> "Stream":
        clips = [checked_clip(clip) for clip in recording.clips()]
        stream = cls(recording, [recognizer.encode(clip) for clip in clips])
        pipeline = GesturePipeline(recognizer)
        pipeline.lesson = stream
        for _ in pipeline.play(recording.frames()):
            pass
        return stream

    def watch(self, candidates: list[Candidate]) -> None:
        if candidates:
            self.spotted.append(candidates)

    def repetition_at(self, time: float) -> int | None:
        """The repetition to which an event at this time belongs."""
        starts, ends = self.recording.spans.T * self.recording.period
        index = int(np.searchsorted(starts, time, "right")) - 1
        return index if index >= 0 and time <= ends[index] + GRACE else None


@dataclass(frozen=True)
class Episode:
    taught: dict[str, Gesture]  # by one person, each from one recording
    streams: list[Stream]  # that person's other recordings


def episodes(
    streams: Sequence[Stream], names: Sequence[str], shots: int, rng: np.random.Generator
) -> Iterator[Episode]:
    """One for each person who made all of these gestures."""
    by_person = defaultdict(list)
    for stream in streams:
        by_person[stream.recording.person].append(stream)
    for own in by_person.values():
        long_enough = [stream for stream in own if len(stream.repetitions) >= shots]
        choices = [[one for one in long_enough if one.recording.gesture == name] for name in names]
        if all(choices):
            lessons = [some[rng.integers(len(some))] for some in choices]
            gestures = [_taught_from(lesson, shots, rng) for lesson in lessons]
            others = [stream for stream in own if stream not in lessons]
            yield Episode(dict(zip(names, gestures, strict=True)), others)


def _taught_from(stream: Stream, shots: int, rng: np.random.Generator) -> Gesture:
    chosen = rng.permutation(len(stream.repetitions))[:shots]
    return Gesture.taught([stream.repetitions[index] for index in chosen])
