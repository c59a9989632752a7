"""Times the stages of a pipeline."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """The stage has just ended."""
        now = time.perf_counter()
        self.laps[stage], self._last = now - self._last, now
