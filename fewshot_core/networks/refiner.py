"""Makes the encoders' features more alike within a class, before any class is taught.

It is fitted, not trained: maps trained on episodes did better on their own classes and worse on
new ones.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.graphs import gather, propagate
from fewshot_core.networks.whitening import within_class_whitening

MAX_WIDTH = 128  # channels
WHITENING_SOFTNESS = 2.0
AFFINITY_SHARPNESS = 8.0  # of the softmax over neighbours' cosines
SMOOTHING_STEPS = 4
CODEBOOK_ENTRIES = 384
CODEBOOK_SHARPNESS = 14.0  # of the softmax over the entries' cosines
CODEBOOK_PULL = 1.5  # the codebook's weight, beside 1 for the voxel's own feature
K_MEANS_ROUNDS = 8


class Refiner(nn.Module):
    """Whitens features, smooths them over the graph, and pulls them towards a k-means codebook."""

    whitening: Tensor
    vocabulary: Tensor  # the codebook, by its name in the weights file

    def __init__(self, gains: Tensor) -> None:
        """`gains` weigh the input channels."""
        super().__init__()
        self._gains = gains
        self.width = min(len(gains), MAX_WIDTH)
        self.register_buffer("whitening", torch.eye(len(gains), self.width))
        self.register_buffer("vocabulary", torch.zeros(CODEBOOK_ENTRIES, self.width))

    @torch.no_grad()
    def fit(self, voxels: Tensor, classes: list[Tensor]) -> None:
        """From shuffled voxels of the training scenes, and those of each training class."""
        gains = self._gains.to(voxels.device)
        weighted_classes = [members * gains for members in classes]
        whitening = within_class_whitening(
            voxels * gains, weighted_classes, self.width, WHITENING_SOFTNESS
        )
        self.whitening.copy_(gains[:, None] * whitening)
        self.vocabulary.copy_(_spherical_k_means(F.normalize(voxels @ self.whitening)))

    def forward(self, features: Tensor, graph: Tensor) -> tuple[Tensor, Tensor]:
        """Unit [B, N, width] features, and the [B, N, k] affinity of the graph's edges."""
        whitened = F.normalize(features @ self.whitening, dim=2)
        edge_logits = AFFINITY_SHARPNESS * gather(whitened, graph) @ whitened[..., None]
        affinity = edge_logits[..., 0].softmax(2)
        smoothed = F.normalize(propagate(whitened, graph, affinity, SMOOTHING_STEPS), dim=2)
        # Near a codebook entry, one example stands for more of its class.
        assignment = (CODEBOOK_SHARPNESS * smoothed @ self.vocabulary.T).softmax(2)
        quantised = assignment @ self.vocabulary
        return F.normalize(smoothed + CODEBOOK_PULL * quantised, dim=2), affinity


def _spherical_k_means(vectors: Tensor) -> Tensor:
    means = vectors[:CODEBOOK_ENTRIES]
    for _ in range(K_MEANS_ROUNDS):
        closest = (vectors @ means.T).argmax(1)
        means = F.normalize(means.index_add(0, closest, vectors))
    return means
