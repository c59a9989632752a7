"""The plain reference for gestures: the shipped weights in eager PyTorch, on a sliding window."""

from collections import deque

import numpy as np
import torch
from safetensors.torch import load_file

from fewshot_core.arrays import Floats
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import as_seen, batched, in_steps, moving_points
from fewshot_core.networks.gesture_embedder import Embedder
from fewshot_core.runtime.model_folder import ModelFolder

WINDOW = 3.0  # seconds


class PlainRecognizer:
    """Encodes the last WINDOW seconds for every frame."""

    def __init__(self, folder: ModelFolder[GestureCard], prototypes: Floats) -> None:
        self._embedder = Embedder().eval()
        self._embedder.load_state_dict(load_file(folder.path / "weights.safetensors"))
        self._prototypes = prototypes
        self._window = deque[tuple[float, Floats]]()

    def push(self, time: float, points: Floats) -> Floats | None:
        """The similarity to each prototype, if anything has moved."""
        moving = moving_points(points)
        self._window.append((time, np.column_stack([moving, np.full(len(moving), time)])))
        while not time - WINDOW < self._window[0][0] <= time:
            self._window.popleft()
        clip = np.concatenate([frame for _, frame in self._window])
        if not len(clip):
            return None
        return self._prototypes @ self.embed(clip)

    @torch.no_grad()
    def embed(self, clip: Floats) -> Floats:
        inputs = batched([in_steps(as_seen(clip))])
        embeddings, _ = self._embedder(*map(torch.from_numpy, inputs.values()))
        return embeddings[0].numpy()
