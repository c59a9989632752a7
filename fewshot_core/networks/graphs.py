"""Neighbour graphs in torch, from operators that TensorRT also has."""

import torch
from torch import Tensor
from torch.nn import functional as F

SPREAD = 0.8  # how much of a node's value comes from its neighbours


def nearest(queries: Tensor, targets: Tensor, k: int) -> Tensor:
    """For [B, Q, C] queries, the [B, Q, k] indices of the nearest of [B, T, C] targets."""
    with torch.no_grad(), torch.autocast(queries.device.type, enabled=False):
        queries, targets = queries.float(), targets.float()
        closeness = queries @ (2 * targets).transpose(1, 2) - targets.square().sum(2)[:, None]
        return closeness.topk(k, dim=2).indices


def gather(values: Tensor, neighbours: Tensor) -> Tensor:
    """[B, T, C] values at [B, Q, k] neighbours: [B, Q, k, C]."""
    return F.embedding(_flat(neighbours, values), values.flatten(0, 1))


def pool(values: Tensor, neighbours: Tensor) -> Tensor:
    """The maximum of `gather` over the neighbours: [B, Q, C]."""
    if not values.requires_grad or torch.jit.is_tracing():
        return gather(values, neighbours).amax(2)
    # This form's backward pass visits only the winning edges.
    pooled = F.embedding_bag(
        _flat(neighbours, values).flatten(0, 1), values.flatten(0, 1).float(), mode="max"
    )
    return pooled.view(*neighbours.shape[:2], -1).to(values.dtype)


def propagate(values: Tensor, neighbours: Tensor, weights: Tensor, steps: int) -> Tensor:
    """Label propagation, (1 - a)(I - aS)^-1 Y, in sparse steps. S's rows are the [B, N, k] weights."""
    spread, kept, weights = values, (1 - SPREAD) * values, SPREAD * weights
    for _ in range(steps):
        spread = kept + _weighted_sum(spread, neighbours, weights)
    return spread


def _weighted_sum(values: Tensor, neighbours: Tensor, weights: Tensor) -> Tensor:
    if torch.jit.is_tracing():
        return (weights[:, :, None] @ gather(values, neighbours))[:, :, 0]
    bags = _flat(neighbours, values).flatten(0, 1)
    if (
        values.requires_grad
    ):  # the backward pass of embedding_bag sorts, which costs more than all else
        columns = values.flatten(0, 1).T.index_select(1, bags.flatten()).view(-1, *bags.shape)
        return (columns * weights.flatten(0, 1)).sum(2).T.view_as(values)
    return F.embedding_bag(
        bags, values.flatten(0, 1), mode="sum", per_sample_weights=weights.flatten(0, 1)
    ).view_as(values)


def _flat(neighbours: Tensor, values: Tensor) -> Tensor:
    return (
        neighbours
        + values.shape[1] * torch.arange(values.shape[0], device=values.device)[:, None, None]
    )
