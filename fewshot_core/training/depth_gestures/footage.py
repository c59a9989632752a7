"""Simulated takes, class by class. They are slow to film, so they are kept on disk in reels."""

import os
import zlib
from dataclasses import dataclass
from itertools import groupby
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.depth.clips import without_long_holds
from fewshot_core.training.depth_gestures.simulated import Motions, Take, takes_of

TAKES_PER_REEL = 300  # a run that is stopped loses no more
MIN_TAKES = 2  # of a class


@dataclass(frozen=True)
class Footage:
    name: str  # it seeds the randomness
    motions: Motions
    classes: int
    takes: int  # of each class
    is_gesture: bool = True
    has_teacher: bool = False  # who makes all takes of a class, in one place

    def read(self, work: Path) -> list[list[Take]]:
        """Films whatever is not yet in the folder `work`."""
        length = max(TAKES_PER_REEL // self.takes, 1)
        reels = {}
        for start in range(0, self.classes, length):
            numbers = range(start, min(start + length, self.classes))
            reels[work / f"{self.name}-{self.takes}-{start}-{numbers.stop}.npz"] = numbers
        missing = [reel for reel in reels.items() if not reel[0].exists()]
        if missing:
            work.mkdir(parents=True, exist_ok=True)
            with get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
                pool.starmap(self._film, missing, chunksize=1)
        return [takes for path in reels for takes in _read_reel(path) if len(takes) >= MIN_TAKES]

    def _film(self, path: Path, numbers: range) -> None:
        takes: list[Take] = []
        labels = []
        for number in numbers:
            rng = np.random.default_rng([zlib.crc32(self.name.encode()), number])
            performance = self.motions(number, rng)
            filmed = takes_of(performance, self.takes, self.is_gesture, self.has_teacher, rng)
            takes += filmed
            labels += [number] * len(filmed)
        unfinished = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(
            unfinished,
            points=np.concatenate([take.points for take in takes]),
            joints=np.concatenate([take.joints for take in takes]),
            ends=np.cumsum([len(take.points) for take in takes]),
            labels=labels,
        )
        unfinished.replace(path)


def _shortened(points: Floats, joints: Floats) -> Take:
    kept = without_long_holds(points)
    return Take(points[kept], joints[kept])


def _read_reel(path: Path) -> list[list[Take]]:
    with np.load(path) as reel:
        cuts = reel["ends"][:-1]
        points = np.split(reel["points"].astype(np.float32), cuts)
        takes = map(_shortened, points, np.split(reel["joints"].astype(np.float32), cuts))
        return [[next(takes) for _ in same] for _, same in groupby(reel["labels"])]
