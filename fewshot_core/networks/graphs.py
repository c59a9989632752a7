"""Neighbour graphs in torch, from operators that TensorRT also has.

Axes: B blocks, T targets, Q queries, k neighbours, C channels.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

NEIGHBOUR_SHARE = 0.8  # of a node's value in label propagation: the paper's alpha


def nearest(queries: Tensor, targets: Tensor, k: int) -> Tensor:
    """For [B, Q, C] queries, the [B, Q, k] indices of the nearest of [B, T, C] targets."""
    with torch.no_grad(), torch.autocast(queries.device.type, enabled=False):
        queries = queries.float()
        targets = targets.float()
        # The negative squared distance, without the query's own length, which changes no order.
        closeness = queries @ (2 * targets).transpose(1, 2) - targets.square().sum(2)[:, None]
        return closeness.topk(k, dim=2).indices


def gather(values: Tensor, neighbours: Tensor) -> Tensor:
    """[B, T, C] values at [B, Q, k] neighbours: [B, Q, k, C]."""
    return F.embedding(_flat_indices(neighbours, values), values.flatten(0, 1))


def pool(values: Tensor, neighbours: Tensor) -> Tensor:
    """The maximum of `gather` over the neighbours: [B, Q, C]."""
    if not values.requires_grad or torch.jit.is_tracing():
        return gather(values, neighbours).amax(2)
    # This form's backward pass visits only the winning edges.
    bags = _flat_indices(neighbours, values).flatten(0, 1)
    pooled = F.embedding_bag(bags, values.flatten(0, 1).float(), mode="max")
    return pooled.view(*neighbours.shape[:2], -1).to(values.dtype)


def propagate(values: Tensor, neighbours: Tensor, weights: Tensor, steps: int) -> Tensor:
    """Label propagation, (1 - a)(I - aS)^-1 Y, by iteration. S's rows are the [B, Q, k] weights."""
    own_part = (1 - NEIGHBOUR_SHARE) * values
    neighbour_weights = NEIGHBOUR_SHARE * weights
    propagated = values
    for _ in range(steps):
        propagated = own_part + _weighted_sum(propagated, neighbours, neighbour_weights)
    return propagated


def _weighted_sum(values: Tensor, neighbours: Tensor, weights: Tensor) -> Tensor:
    """One sum in three forms: the one that exports, and the fastest with and without gradients."""
    if torch.jit.is_tracing():
        return (weights[:, :, None] @ gather(values, neighbours))[:, :, 0]
    bags = _flat_indices(neighbours, values).flatten(0, 1)
    rows = values.flatten(0, 1)
    bag_weights = weights.flatten(0, 1)
    if values.requires_grad:  # embedding_bag's backward pass sorts, which costs more than all else
        columns = rows.T.index_select(1, bags.flatten()).view(-1, *bags.shape)
        return (columns * bag_weights).sum(2).T.view_as(values)
    return F.embedding_bag(bags, rows, mode="sum", per_sample_weights=bag_weights).view_as(values)


def _flat_indices(neighbours: Tensor, values: Tensor) -> Tensor:
    """Indices within each block, as rows of all blocks' values."""
    blocks = torch.arange(values.shape[0], device=values.device)
    return neighbours + values.shape[1] * blocks[:, None, None]
