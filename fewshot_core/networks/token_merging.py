"""Merges a vision transformer's like tokens, such as a wall's, so that later layers have fewer.

The idea is ToMe's (Bolya et al., 2023). It needs no training. Axes: N tokens, K of them kept.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

FEWEST_TOKENS = 144
GOLDEN_RATIO = 0.618034  # its multiples spread evenly between 0 and 1
NO_MATCH = -3.0  # takes a cosine below all others


class MergedTokens(NamedTuple):
    tokens: Tensor  # [K, C]
    sizes: Tensor  # [K] how many patches each stands for
    of_patch: Tensor  # [patches] each patch's token

    @classmethod
    def unmerged(cls, tokens: Tensor) -> "MergedTokens":
        own = torch.arange(tokens.shape[0], device=tokens.device)
        return cls(tokens, torch.ones_like(tokens[:, 0]), own)

    def merged(self, looks: Tensor, count: int) -> "MergedTokens":
        """The `count` least distinct tokens each join their likest, by the [N, C] `looks`."""
        units = F.normalize(looks - looks.mean(0), dim=1)
        cosines = units @ units.T
        kept = _most_distinct(cosines, count)
        joins = cosines.index_select(0, kept).argmax(0)
        numbers = torch.arange(kept.shape[0], device=kept.device)
        weights = (numbers[:, None] == joins).float() * self.sizes
        sizes = weights.sum(1) + 1e-9  # of two equal tokens, one is joined by none
        return MergedTokens(weights @ self.tokens / sizes[:, None], sizes, joins[self.of_patch])


def _most_distinct(cosines: Tensor, dropped: int) -> Tensor:
    """[K] indices. A token is compared only with those before it, so one of each look is kept."""
    index = torch.arange(cosines.shape[0], device=cosines.device)
    multiples = GOLDEN_RATIO * index.float()
    order = multiples - multiples.floor()
    redundancy = (cosines + NO_MATCH * (order >= order[:, None]).float()).amax(1)

    # Ranked by counting, as TensorRT's TopK wants a K that is the same for every picture.
    is_tied_before = (redundancy == redundancy[:, None]) & (index < index[:, None])
    rank = ((redundancy < redundancy[:, None]) | is_tied_before).float().sum(1)
    surplus = index[FEWEST_TOKENS + dropped :].shape[0]
    ranks = index[: FEWEST_TOKENS + surplus].float()
    return (ranks[:, None] == rank).float().argmax(1)
