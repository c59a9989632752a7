"""Labelled radar recordings in an .npz file; docs/training.md gives its arrays."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.errors import InputError


@dataclass(frozen=True)
class Recording:
    person: int
    gesture: str | None
    period: float
    frame: Ints  # [N]
    points: Floats  # [N, 4]
    spans: Ints  # [C, 2] first and last frame of each performance

    def between(self, first: int, last: int) -> Floats:
        start, end = np.searchsorted(self.frame, [first, last + 1])
        return np.c_[self.points[start:end], (self.frame[start:end] - first) * self.period].astype(
            np.float32
        )

    def clips(self) -> list[Floats]:
        return [self.between(first, last) for first, last in self.spans]


def read_recordings(path: Path) -> list[Recording]:
    try:
        return _recordings(dict(np.load(path)))
    except (OSError, ValueError, TypeError, LookupError, BadZipFile) as error:
        raise InputError(
            f"Cannot read recordings from {path}: {error!r}. docs/training.md gives the format."
        ) from error


def _recordings(arrays: dict[str, Array]) -> list[Recording]:
    starts, clips = arrays["recording_start"], arrays["clips"].reshape(-1, 3)
    return [
        Recording(
            int(arrays["person"][number]),
            str(arrays["classes"][label]) if label >= 0 else None,
            float(arrays["frame_period"]),
            arrays["frame"][starts[number] : starts[number + 1]].astype(np.int64),
            arrays["points"][starts[number] : starts[number + 1]].astype(np.float32),
            clips[clips[:, 0] == number, 1:],
        )
        for number, label in enumerate(arrays["label"])
    ]
