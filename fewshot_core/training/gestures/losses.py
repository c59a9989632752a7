"""The paper's Siamese losses. Pairs are drawn blindly (offline) or mined by distance (online)."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

Objective = Literal["contrastive", "triplet", "soft_triplet"]
Mining = Literal["offline", "online"]
RADIUS = 32.0  # of the sphere on which the vectors lie, so that the paper's margins apply
SOFTNESS = 3.0  # the temperature of the soft triplet loss, on that sphere


def siamese_loss(
    vectors: Tensor, labels: Tensor, objective: Objective, mining: Mining, margin: float
) -> Tensor:
    """`vectors` are [B, D] of unit length. A clip whose label occurs once is only a negative."""
    distance = RADIUS * (2 - 2 * vectors @ vectors.T).clamp(min=1e-6).sqrt()
    negative = labels[:, None] != labels
    positive = ~negative & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    if mining == "offline":
        positive = _next_one(positive)
        negative = _next_one(negative)
    anchor, partner = positive.nonzero(as_tuple=True)
    to_partner = distance[anchor, partner]

    if objective == "contrastive":
        violation = margin - distance[negative]
        return (to_partner.mean() + _mean_violation(violation, mining)) / RADIUS
    if objective == "triplet":
        violation = to_partner[:, None] - distance[anchor] + margin
        return _mean_violation(violation[negative[anchor]], mining) / RADIUS
    # All of an anchor's negatives at once, each weighted by how hard it is.
    closeness = (-distance / SOFTNESS).masked_fill(~negative, -torch.inf)
    return F.softplus(to_partner / SOFTNESS + closeness.logsumexp(1)[anchor]).mean()


def _next_one(allowed: Tensor) -> Tensor:
    """Keeps one partner a row: the next in the batch, which was drawn without a look at it."""
    count = len(allowed)
    index = torch.arange(count, device=allowed.device)
    ahead = ((index - index[:, None]) % count).masked_fill(~allowed, count)
    return allowed & (ahead == ahead.amin(1, keepdim=True))


def _mean_violation(violation: Tensor, mining: Mining) -> Tensor:
    if mining == "offline":
        return violation.relu().mean()
    return violation.relu().sum() / (violation > 0).sum().clamp(min=1)
