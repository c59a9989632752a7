"""The network that ships: the encoder's vector joined with its features of each phase.

The phases lie before the layers that the loss shapes most, and so carry over better to gestures
that were never trained on.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.gestures.clips import PHASES
from fewshot_core.networks.gesture_encoder import WIDTH, Encoder
from fewshot_core.networks.whitening import within_class_whitening

VECTOR_SHARE = 0.15  # of the cosine between two embeddings
WHITENED_WIDTH = 64
WHITENING_SOFTNESS = 0.2


class Embedder(nn.Module):
    """Takes `gestures.clips.batched`. Gives unit embeddings, and logits of intent."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, encoder: Encoder | None = None, vector_share: float = VECTOR_SHARE) -> None:
        super().__init__()
        self.encoder = encoder or Encoder()
        self.vector_share = vector_share
        self.register_buffer("mean", torch.zeros(PHASES, WIDTH))
        self.register_buffer("whitening", torch.eye(WIDTH, WHITENED_WIDTH))

    def fit_whitening(self, tracks: Tensor) -> None:
        """`tracks` are [classes, clips, PHASES, WIDTH]. Each phase of a class counts as a class."""
        self.mean.copy_(tracks.mean((0, 1)))
        centred = (tracks - self.mean).flatten(0, 2)
        classes = list(tracks.transpose(1, 2).flatten(0, 1))
        self.whitening.copy_(
            within_class_whitening(centred, classes, WHITENED_WIDTH, WHITENING_SOFTNESS)
        )

    def forward(
        self, points: Tensor, following: Tensor, summary: Tensor, phases: Tensor
    ) -> tuple[Tensor, Tensor]:
        vectors, tracks, intent = self.encoder(points, following, summary, phases)
        whitened = F.normalize((tracks - self.mean) @ self.whitening, dim=2).flatten(1)
        phase_share = (1 - self.vector_share) / PHASES
        parts = [self.vector_share**0.5 * vectors, phase_share**0.5 * whitened]
        return torch.cat(parts, 1), intent
