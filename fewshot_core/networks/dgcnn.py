"""The point network: DGCNN's three EdgeConv stages.

The later two run on hubs, an even sample of the voxels, and are interpolated back.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.graphs import gather, nearest, pool
from fewshot_core.networks.layers import RESIDUAL_INITIAL_GAIN, Dense, Residual
from fewshot_core.networks.point_inputs import (
    EDGE_INPUTS,
    NODE_INPUTS,
    centred_positions,
    edge_inputs,
    edge_vectors,
    fitted_normals,
    node_inputs,
)

NEIGHBOURS = 12
USUAL_EDGE_LENGTH = 0.12  # metres
HUB_STRIDE = 8  # voxels for each hub
HUB_NEIGHBOURS = 20
USUAL_HUB_EDGE_LENGTH = 0.45  # metres
INTERPOLATED_HUBS = 3  # for each voxel
INTERPOLATION_SOFTENING = 0.005  # square metres

LOCAL_WIDTH = 64  # channels
CONTEXT_WIDTH = 128
SEMANTIC_WIDTH = 64
WIDTH = LOCAL_WIDTH + CONTEXT_WIDTH + SEMANTIC_WIDTH
ATTENTION_HEADS = 4
MESSAGE_INITIAL_GAIN = 0.3


def neighbour_graph(voxels: Tensor) -> Tensor:
    positions = centred_positions(voxels)
    return nearest(positions, positions, NEIGHBOURS)


class Dgcnn(nn.Module):
    """Blocks of voxels in spatial order -> [B, N, WIDTH]: local, context and semantic channels."""

    def __init__(self) -> None:
        super().__init__()
        self.local = EdgeConv(NODE_INPUTS, LOCAL_WIDTH)
        self.local_more = LightEdgeConv(LOCAL_WIDTH)
        self.to_hubs = Dense(2 * LOCAL_WIDTH, CONTEXT_WIDTH)
        self.wide = EdgeConv(CONTEXT_WIDTH, CONTEXT_WIDTH)
        self.wide_more = LightEdgeConv(CONTEXT_WIDTH)
        self.dynamic = LightEdgeConv(CONTEXT_WIDTH)
        self.attention = SelfAttention(CONTEXT_WIDTH)
        self.fuse = nn.Sequential(Dense(LOCAL_WIDTH + CONTEXT_WIDTH, CONTEXT_WIDTH), nn.ReLU())
        self.semantic = nn.Sequential(
            Residual(CONTEXT_WIDTH), nn.Linear(CONTEXT_WIDTH, SEMANTIC_WIDTH)
        )

    def forward(self, voxels: Tensor, graph: Tensor) -> Tensor:
        positions = centred_positions(voxels)
        with torch.autocast(voxels.device.type, enabled=False):
            vectors = edge_vectors(positions, graph)
            normals = fitted_normals(vectors)
            nodes = node_inputs(voxels, normals)
            edges = edge_inputs(vectors, normals, graph, USUAL_EDGE_LENGTH)
        local = self.local(nodes, graph, edges)
        local = self.local_more(local, graph)
        context = self._context(local, positions, normals, graph)
        semantic = self.semantic(self.fuse(torch.cat([local, context], 2)))
        return torch.cat([local, context, semantic], 2)

    def _context(self, local: Tensor, positions: Tensor, normals: Tensor, graph: Tensor) -> Tensor:
        hubs = positions[:, ::HUB_STRIDE]
        hub_graph = nearest(hubs, hubs, HUB_NEIGHBOURS)
        with torch.autocast(local.device.type, enabled=False):
            vectors = edge_vectors(hubs, hub_graph)
            edges = edge_inputs(vectors, normals[:, ::HUB_STRIDE], hub_graph, USUAL_HUB_EDGE_LENGTH)
        pooled = pool(local, graph[:, ::HUB_STRIDE])
        features = self.to_hubs(torch.cat([local[:, ::HUB_STRIDE], pooled], 2))
        features = self.wide(features, hub_graph, edges)
        features = self.wide_more(features, hub_graph)
        feature_graph = nearest(features, features, NEIGHBOURS)
        features = self.attention(self.dynamic(features, feature_graph))
        return _interpolated(features, hubs, positions)


class EdgeConv(nn.Module):
    """Two layers on every edge. The first is split into maps of the ends, which run once a node."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        hidden = outputs // 2
        self.own = nn.Linear(inputs, hidden)
        self.theirs = nn.Linear(inputs, hidden)
        self.edge = nn.Linear(EDGE_INPUTS, hidden)
        self.second = nn.Linear(hidden, outputs)
        self.merge = Dense(inputs + outputs, outputs)

    def forward(self, features: Tensor, graph: Tensor, edges: Tensor) -> Tensor:
        theirs = gather(self.theirs(features), graph)
        own = self.own(features)[:, :, None]
        hidden = (theirs + own + self.edge(edges)).relu()
        pooled = self.second(hidden).amax(2)
        return self.merge(torch.cat([features.to(pooled.dtype), pooled], 2))


class LightEdgeConv(nn.Module):
    """One layer on every edge, so that the maximum can be taken before any edge is built."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.message = nn.Linear(width, width)
        self.merge = Dense(width, width, gain=MESSAGE_INITIAL_GAIN)
        self.update = Residual(width)

    def forward(self, features: Tensor, graph: Tensor) -> Tensor:
        messages = self.message(features)
        return self.update(features + self.merge(pool(messages, graph) - messages))


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inputs = Dense(width, 3 * width)  # query, key and value
        self.output = Dense(width, width, gain=RESIDUAL_INITIAL_GAIN)
        self.update = Residual(width)

    def forward(self, features: Tensor) -> Tensor:
        projected = self.inputs(features).reshape(*features.shape[:2], 3, ATTENTION_HEADS, -1)
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        return self.update(features + self.output(attended))


def _interpolated(hub_features: Tensor, hubs: Tensor, positions: Tensor) -> Tensor:
    """At each position, the nearest hubs' features, weighted by inverse squared distance."""
    closest = nearest(positions, hubs, INTERPOLATED_HUBS)
    offsets = gather(hubs, closest) - positions[:, :, None]
    weights = 1 / (offsets.square().sum(3, keepdim=True) + INTERPOLATION_SOFTENING)
    weights = weights / weights.sum(2, keepdim=True)
    return (gather(hub_features, closest) * weights.to(hub_features.dtype)).sum(2)
