"""Makes the encoders' features more alike within a kind of thing, before any class is taught.

It is fitted, not trained: maps that the episodes trained did better on their own classes and worse on new ones.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.graphs import gather, propagate
from fewshot_core.networks.whitening import within_class_whitening

WIDEST, SOFTNESS = 128, 2.0
AFFINITY, SMOOTHING_STEPS = 8.0, 4
WORDS, WORD_SHARPNESS, PULL = 384, 14.0, 1.5


class Refiner(nn.Module):
    """[B, N, C] features and their graph -> unit [B, N, width] features, and the edges' [B, N, k] affinity."""

    whitening: Tensor
    vocabulary: Tensor

    def __init__(self, gains: Tensor) -> None:
        """`gains` weigh the input channels."""
        super().__init__()
        self._gains, self.width = gains, min(len(gains), WIDEST)
        self.register_buffer("whitening", torch.eye(len(gains), self.width))
        self.register_buffer("vocabulary", torch.zeros(WORDS, self.width))

    @torch.no_grad()
    def fit(self, voxels: Tensor, classes: list[Tensor]) -> None:
        """From shuffled voxels of the training scenes, and those of each training class."""
        gains = self._gains.to(voxels.device)
        whitening = within_class_whitening(
            voxels * gains, [members * gains for members in classes], self.width, SOFTNESS
        )
        self.whitening.copy_(gains[:, None] * whitening)
        self.vocabulary.copy_(_spherical_means(F.normalize(voxels @ self.whitening)))

    def forward(self, features: Tensor, graph: Tensor) -> tuple[Tensor, Tensor]:
        whitened = F.normalize(features @ self.whitening, dim=2)
        affinity = (AFFINITY * gather(whitened, graph) @ whitened[..., None])[..., 0].softmax(2)
        smoothed = F.normalize(propagate(whitened, graph, affinity, SMOOTHING_STEPS), dim=2)
        # Each voxel moves towards the typical looks that it resembles, so one example stands for more of its kind.
        typical = (WORD_SHARPNESS * smoothed @ self.vocabulary.T).softmax(2) @ self.vocabulary
        return F.normalize(smoothed + PULL * typical, dim=2), affinity


def _spherical_means(vectors: Tensor, rounds: int = 8) -> Tensor:
    means = vectors[:WORDS]
    for _ in range(rounds):
        means = F.normalize(means.index_add(0, (vectors @ means.T).argmax(1), vectors))
    return means
