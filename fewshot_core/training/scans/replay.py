"""Simulating is slower than learning, so workers simulate while recent batches are shown again."""

from collections import deque
from concurrent.futures import Executor, Future

import torch
from numpy.random import Generator
from torch import Tensor

from fewshot_core.training.loop import device
from fewshot_core.training.scans.samples import Batch, ScanSource

KEPT_BATCHES = 300
FEWEST_REPLAYS = 5  # steps for each new batch


class ReplayBuffer:
    def __init__(self, source: ScanSource, scans: int, workers: Executor, ahead: int) -> None:
        """A batch has this many `scans`, and `ahead` batches are under way at a time."""
        self.simulated = 0  # batches
        self._source = source
        self._scans = scans
        self._workers = workers
        self._ahead = ahead
        self._draws = 0
        self._kept: deque[dict[str, Tensor]] = deque(maxlen=KEPT_BATCHES)
        self._coming: deque[Future[Batch]] = deque()

    def draw(self, rng: Generator) -> dict[str, Tensor]:
        """New batches are seeded by the step's `rng`, so a resumed run does not repeat them."""
        while len(self._coming) < self._ahead:
            seed = [int(rng.integers(2**62))]
            self._coming.append(self._workers.submit(self._source.batch, self._scans, seed))
        self._draws += 1
        is_due = self._draws >= FEWEST_REPLAYS and self._coming[0].done()
        if self._kept and not is_due:
            return self._kept[rng.integers(len(self._kept))]
        arrays = self._coming.popleft().result()
        self.simulated += 1
        self._kept.append(
            {name: torch.from_numpy(one).to(device()) for name, one in arrays.items()}
        )
        self._draws = 0
        return self._kept[-1]
