"""The network that ships: the encoder's vector joined with its features of each phase.

The phases lie before the layers that the loss shapes most, and so carry over better to gestures never trained on.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.gestures.clips import PHASES
from fewshot_core.networks.gesture_encoder import WIDTH, Encoder
from fewshot_core.networks.whitening import within_class_whitening

VECTOR_SHARE, PHASE_WIDTH = 0.4, 64


class Embedder(nn.Module):
    """`gestures.clips.batched` -> unit embeddings and logits of intent."""

    mean: Tensor
    whitening: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.register_buffer("mean", torch.zeros(PHASES, WIDTH))
        self.register_buffer("whitening", torch.eye(WIDTH, PHASE_WIDTH))

    def fit_whitening(self, tracks: Tensor) -> None:
        """`tracks` are [classes, clips, PHASES, WIDTH]."""
        self.mean.copy_(tracks.mean((0, 1)))
        phases_of_classes = list(tracks.transpose(1, 2).flatten(0, 1))
        self.whitening.copy_(
            within_class_whitening(
                (tracks - self.mean).flatten(0, 2), phases_of_classes, PHASE_WIDTH, 0.3
            )
        )

    def forward(
        self, points: Tensor, following: Tensor, summary: Tensor, phases: Tensor
    ) -> tuple[Tensor, Tensor]:
        vector, track, intent = self.encoder(points, following, summary, phases)
        track = F.normalize((track - self.mean) @ self.whitening, dim=2).flatten(1)
        return torch.cat(
            [VECTOR_SHARE**0.5 * vector, ((1 - VECTOR_SHARE) / PHASES) ** 0.5 * track], 1
        ), intent
