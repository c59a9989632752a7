"""Labelled radar recordings in an .npz file; docs/training.md gives its arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.errors import InputError


@dataclass(frozen=True, eq=False)
class LabelledRecording:
    """One person who repeats one gesture, or who goes about their day."""

    person: int
    gesture: str | None
    period: float  # seconds between frames
    frame: Ints  # [N] of each point
    points: Floats  # [N, 4]
    spans: Ints  # [C, 2] first and last frame of each repetition

    @property
    def duration(self) -> float:
        return float(self.frame[-1] * self.period)

    def between(self, first: int, last: int) -> Floats:
        start, end = np.searchsorted(self.frame, [first, last + 1])
        times = (self.frame[start:end] - first) * self.period
        return np.column_stack([self.points[start:end], times]).astype(np.float32)

    def frames(self, rest: float = 0.0) -> Iterator[tuple[float, Floats]]:
        """Each frame's time and points, the empty ones too, and `rest` seconds more of those."""
        count = self.frame[-1] + 1 + round(rest / self.period)
        edges = np.searchsorted(self.frame, np.arange(count + 1))
        for number, (start, end) in enumerate(pairwise(edges)):
            yield number * self.period, self.points[start:end]

    def clips(self) -> list[Floats]:
        return [self.between(first, last) for first, last in self.spans]


def read_recordings(path: Path) -> list[LabelledRecording]:
    with reading(path) as arrays:
        return [_recording(arrays, number) for number in range(len(arrays["label"]))]


@contextmanager
def reading(path: Path) -> Iterator[dict[str, Array]]:
    try:
        yield dict(np.load(path))
    except (OSError, ValueError, TypeError, LookupError, BadZipFile) as error:
        raise InputError(
            f"Cannot read recordings from {path}: {error!r}. docs/training.md gives the format."
        ) from error


def _recording(arrays: dict[str, Array], number: int) -> LabelledRecording:
    own = slice(*arrays["recording_start"][number : number + 2])
    label = arrays["label"][number]
    clips = arrays["clips"].reshape(-1, 3)
    return LabelledRecording(
        person=int(arrays["person"][number]),
        gesture=str(arrays["classes"][label]) if label >= 0 else None,
        period=float(arrays["frame_period"]),
        frame=arrays["frame"][own].astype(np.int64),
        points=arrays["points"][own].astype(np.float32),
        spans=clips[clips[:, 0] == number, 1:],
    )
