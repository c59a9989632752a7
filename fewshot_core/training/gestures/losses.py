"""The paper's Siamese losses, with pairs drawn blindly (offline) or mined from the batch's distances (online)."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

Objective = Literal["contrastive", "triplet", "soft_triplet"]
Selection = Literal["offline", "online"]
RADIUS = 32.0  # of the sphere on which the vectors lie, so that the paper's margins apply
SOFTNESS = 3.0


def siamese_loss(
    vectors: Tensor, labels: Tensor, objective: Objective, selection: Selection, margin: float
) -> Tensor:
    """`vectors` are [B, D] of unit length. A clip whose label occurs once serves only as a negative."""
    distance = RADIUS * (2 - 2 * vectors @ vectors.T).clamp(min=1e-6).sqrt()
    negative = labels[:, None] != labels
    positive = ~negative & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    if selection == "offline":
        positive, negative = _next_one(positive), _next_one(negative)
    anchor, partner = positive.nonzero(as_tuple=True)
    if objective == "contrastive":
        return (
            distance[anchor, partner].mean()
            + _mean_violation(margin - distance[negative], selection)
        ) / RADIUS
    if objective == "triplet":
        violation = distance[anchor, partner, None] - distance[anchor] + margin
        return _mean_violation(violation[negative[anchor]], selection) / RADIUS
    # All of an anchor's negatives at once, each weighted by how hard it is.
    hardest = -SOFTNESS * (-distance / SOFTNESS).masked_fill(~negative, -torch.inf).logsumexp(1)
    return F.softplus((distance[anchor, partner] - hardest[anchor]) / SOFTNESS).mean()


def _next_one(allowed: Tensor) -> Tensor:
    """Keep one partner a row, by its place in the batch, which was drawn without a look at the vectors."""
    place = torch.arange(len(allowed), device=allowed.device)
    ahead = ((place - place[:, None]) % len(allowed)).masked_fill(~allowed, len(allowed))
    return allowed & (ahead == ahead.amin(1, keepdim=True))


def _mean_violation(violation: Tensor, selection: Selection) -> Tensor:
    counted = (violation > 0).sum().clamp(min=1) if selection == "online" else len(violation)
    return violation.relu().sum() / counted
