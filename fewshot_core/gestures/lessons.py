"""Learns a gesture from someone who repeats it, live or in a recording."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.gestures.candidates import Candidate
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.gestures.recognizer import GestureRecognizer
from fewshot_core.library.store import checked_name

MIN_POINTS = 30  # fewer are a twitch
MIN_DURATION = 0.35  # seconds; shorter is a twitch
MAX_TRAVEL = 0.9  # metres in the course of a gesture, or from the last repetition


class GestureLesson:
    """Set it as a pipeline's `lesson`. `repetitions` is how many to wait for; None takes all."""

    def __init__(
        self, recognizer: GestureRecognizer, name: str, repetitions: int | None = None
    ) -> None:
        self.name = checked_name(name)
        self._recognizer = recognizer
        self._wanted = repetitions
        self._repetitions: list[Candidate] = []

    @property
    def seen(self) -> int:
        return len(self._repetitions)

    @property
    def is_complete(self) -> bool:
        return self._wanted is not None and self.seen >= self._wanted

    def watch(self, candidates: list[Candidate]) -> None:
        for candidate in candidates:
            if not self.is_complete and candidate.is_over and self._is_repetition(candidate):
                self._repetitions.append(candidate)

    def finish(self) -> str:
        """Store the gesture and say what was learned, or raise InputError and store nothing."""
        if not self.seen or (self._wanted and not self.is_complete):
            raise InputError(
                "No gesture shows, so nothing was stored. Stand 1 to 4 m before the radar, and"
                " keep still for a second between repetitions."
            )
        advice = self._recognizer.teach(self.name, *(one.clip() for one in self._repetitions))
        return " ".join([f"Learned {self.name!r} from {self.seen} repetitions.", *advice])

    def _is_repetition(self, candidate: Candidate) -> bool:
        if candidate.duration < MIN_DURATION or len(candidate.points) < MIN_POINTS:
            return False
        if self._repetitions:
            shift = candidate.position() - self._repetitions[-1].position()
            if np.linalg.norm(shift[:2]) > MAX_TRAVEL:
                return False
        return candidate.travel() < MAX_TRAVEL


def teach_from_recording(
    recognizer: GestureRecognizer,
    name: str,
    frames: Iterable[tuple[float, Floats]],
    aligner: GravityAligner | None = None,
) -> str:
    lesson = GestureLesson(recognizer, name)
    pipeline = GesturePipeline(recognizer, aligner)
    pipeline.lesson = lesson
    deque(pipeline.play(frames), maxlen=0)
    return lesson.finish()
