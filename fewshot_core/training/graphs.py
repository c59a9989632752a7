"""Neighbour graphs in torch, from operators that TensorRT also has."""

import torch
from torch import Tensor
from torch.nn import functional as F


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
    pooled = F.embedding_bag(_flat(neighbours, values).flatten(0, 1), values.flatten(0, 1).float(), mode="max")
    return pooled.view(*neighbours.shape[:2], -1).to(values.dtype)


def _flat(neighbours: Tensor, values: Tensor) -> Tensor:
    return neighbours + values.shape[1] * torch.arange(values.shape[0], device=values.device)[:, None, None]
