"""The point network: DGCNN's three EdgeConv stages, with the later two on an eighth of the voxels.

It sees shape only through quantities that no turn about z or shift along the floor changes.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.graphs import gather, nearest, pool
from fewshot_core.networks.layers import Dense, Residual
from fewshot_core.scenes.voxels import COLOUR, HAS_COLOUR, NORMAL, POSITION, SIZE, TEXTURE

NEIGHBOURS, HUB_NEIGHBOURS, HUB_STRIDE = 12, 20, 8
LOCAL, CONTEXT, SEMANTIC = 64, 128, 64
WIDTH = LOCAL + CONTEXT + SEMANTIC
NODE_TRAITS, EDGE_TRAITS = 16, 9


def neighbour_graph(voxels: Tensor) -> Tensor:
    return nearest(centred(voxels), centred(voxels), NEIGHBOURS)


def centred(voxels: Tensor) -> Tensor:
    """Positions small enough to be squared in float32."""
    return voxels[..., POSITION] - voxels[..., POSITION].mean(1, keepdim=True)


def offsets(positions: Tensor, graph: Tensor) -> Tensor:
    return gather(positions, graph) - positions[:, :, None]


def fitted_normals(edges: Tensor) -> Tensor:
    """The normal tensor, as in `scenes.voxels`, of each node's [B, N, k, 3] edges: [B, N, 9]."""
    spread = edges - edges.mean(2, keepdim=True)
    scatter = spread.transpose(2, 3) @ spread
    scatter = scatter.flatten(2) / (spread.square().sum((2, 3))[..., None] + 1e-9)
    xx, xy, xz, _, yy, yz, _, _, zz = scatter.unbind(2)
    xx, yy, zz = xx + 2e-3, yy + 2e-3, zz + 2e-3
    a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    ab, ac, bc = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
    return torch.stack([a, ab, ac, ab, b, bc, ac, bc, c], 2) / (a + b + c)[..., None]


def node_traits(voxels: Tensor, fitted: Tensor) -> Tensor:
    height, own, colour = voxels[..., 2], voxels[..., NORMAL], voxels[..., COLOUR]
    brightness = colour.mean(2)
    traits = [
        height.clamp(-0.5, 3.5) - 1,
        *(
            torch.exp(-torch.square((height - level) / width))
            for level, width in [(0, 0.1), (0.45, 0.2), (0.85, 0.2)]
        ),
        (height - height.amin(1, keepdim=True)).clamp(max=4) / 2,
        *(
            trait
            for normal in (own, fitted)
            for trait in (2 * normal[..., 8], 2 * normal.square().sum(2))
        ),
        3 * brightness,
        3 * (brightness - brightness.mean(1, keepdim=True)),
        4 * (colour[..., 0] - colour[..., 2]) / (brightness + 0.2),
        8 * (colour[..., 1] - brightness) / (brightness + 0.2),
        3 * voxels[..., TEXTURE].sqrt(),
        voxels[..., HAS_COLOUR],
        torch.log(voxels[..., SIZE] / 0.08),
    ]
    return torch.stack(traits, 2)


def edge_traits(edges: Tensor, normals: Tensor, graph: Tensor, reach: float) -> Tensor:
    """How each neighbour lies relative to a node and to both their surfaces. `reach` is a usual length in metres."""
    length = edges.square().sum(3).add(1e-8).sqrt()
    direction = edges / length[..., None]
    theirs = gather(normals, graph)
    outer = (direction[..., :, None] * direction[..., None, :]).flatten(3)
    off_own = direction @ normals.reshape(*normals.shape[:2], 3, 3)
    own_slant = (off_own * direction).sum(3).abs().sqrt()
    traits = [
        torch.tanh(edges[..., 2] / (2 * reach)) * 2,
        torch.tanh(length / (2 * reach)) * 2,
        direction[..., 2],
        direction[..., 2].abs(),
        2 * own_slant,
        2 * torch.tanh(own_slant * length * (4 / reach)),
        2 * (outer * theirs).sum(3).abs().sqrt(),
        2 * (theirs * normals[:, :, None]).sum(3),
        2 * off_own[..., 2],
    ]
    return torch.stack(traits, 3)


class EdgeConv(nn.Module):
    """Two layers on every edge. The first is split into maps of the two ends, which run once a node."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.own = nn.Linear(inputs, hidden)
        self.theirs = nn.Linear(inputs, hidden)
        self.edge = nn.Linear(EDGE_TRAITS, hidden)
        self.second, self.merge = nn.Linear(hidden, outputs), Dense(inputs + outputs, outputs)

    def forward(self, features: Tensor, graph: Tensor, traits: Tensor) -> Tensor:
        edges = (
            gather(self.theirs(features), graph)
            + self.own(features)[:, :, None]
            + self.edge(traits)
        )
        pooled = self.second(edges.relu()).amax(2)
        return self.merge(torch.cat([features.to(pooled.dtype), pooled], 2))


class LightEdgeConv(nn.Module):
    """One layer on every edge, so that the maximum can be taken before any edge is built."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.message = nn.Linear(width, width)
        self.merge = Dense(width, width, gain=0.3)
        self.update = Residual(width)

    def forward(self, features: Tensor, graph: Tensor) -> Tensor:
        messages = self.message(features)
        return self.update(features + self.merge(pool(messages, graph) - messages))


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.inputs = Dense(width, 3 * width)
        self.output = Dense(width, width, gain=0.1)
        self.update = Residual(width)

    def forward(self, features: Tensor) -> Tensor:
        query, key, value = (
            self.inputs(features)
            .reshape(*features.shape[:2], 3, self.heads, -1)
            .permute(2, 0, 3, 1, 4)
            .unbind()
        )
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        return self.update(features + self.output(attended))


class Dgcnn(nn.Module):
    """[B, N, DESCRIPTOR_WIDTH] blocks in spatial order -> [B, N, WIDTH]: local, attention and semantic channels."""

    def __init__(self) -> None:
        super().__init__()
        self.local, self.local_more = EdgeConv(NODE_TRAITS, 32, LOCAL), LightEdgeConv(LOCAL)
        self.to_hubs = Dense(2 * LOCAL, CONTEXT)
        self.wide, self.wide_more = EdgeConv(CONTEXT, 64, CONTEXT), LightEdgeConv(CONTEXT)
        self.dynamic, self.attention = LightEdgeConv(CONTEXT), SelfAttention(CONTEXT)
        self.fuse = nn.Sequential(Dense(LOCAL + CONTEXT, CONTEXT), nn.ReLU())
        self.semantic = nn.Sequential(Residual(CONTEXT), nn.Linear(CONTEXT, SEMANTIC))

    def forward(self, voxels: Tensor, graph: Tensor) -> Tensor:
        positions = centred(voxels)
        with torch.autocast(voxels.device.type, enabled=False):
            edges = offsets(positions, graph)
            normals = fitted_normals(edges)
            nodes = node_traits(voxels, normals)
            traits = edge_traits(edges, normals, graph, reach=0.12)
        local = self.local_more(self.local(nodes, graph, traits), graph)
        context = self._context(local, positions, normals, graph)
        return torch.cat(
            [local, context, self.semantic(self.fuse(torch.cat([local, context], 2)))], 2
        )

    def _context(self, local: Tensor, positions: Tensor, normals: Tensor, graph: Tensor) -> Tensor:
        hubs = positions[:, ::HUB_STRIDE]
        around = nearest(hubs, hubs, HUB_NEIGHBOURS)
        with torch.autocast(local.device.type, enabled=False):
            traits = edge_traits(
                offsets(hubs, around), normals[:, ::HUB_STRIDE], around, reach=0.45
            )
        features = self.to_hubs(
            torch.cat([local[:, ::HUB_STRIDE], pool(local, graph[:, ::HUB_STRIDE])], 2)
        )
        features = self.wide_more(self.wide(features, around, traits), around)
        features = self.attention(self.dynamic(features, nearest(features, features, NEIGHBOURS)))

        closest = nearest(positions, hubs, 3)
        weights = 1 / (
            (gather(hubs, closest) - positions[:, :, None]).square().sum(3, keepdim=True) + 0.005
        )
        return (
            gather(features, closest) * (weights / weights.sum(2, keepdim=True)).to(features.dtype)
        ).sum(2)
