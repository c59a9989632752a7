"""The network that says which nodes of a fovea are the clicked thing.

It sees shapes, contrasts and likenesses but no features themselves, so it favours no kind of thing.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.graphs import gather, pool, propagate
from fewshot_core.scenes.click_graph import (
    COLOUR,
    HAS_COLOUR,
    HEIGHT,
    NORMAL,
    OFFSET,
    ROUGHNESS,
    SIGHT,
    SIZE,
    TEXTURE,
)

WIDTH, EDGE_WIDTH = 40, 24
EDGE_TRAITS, NODE_TRAITS, RELATIONS, PATH_TRAITS = 13, 9, 12, 6
HOPS, UNREACHED, ROUNDS = 48, 60.0, 3


class ClickNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.edges = _perceptron(NODE_TRAITS, WIDTH), nn.Linear(EDGE_TRAITS, EDGE_WIDTH)
        self.surfaces = nn.ModuleList(_EdgeLayer() for _ in range(2))
        self.ends, self.joined = nn.Linear(WIDTH, 2 * EDGE_WIDTH), nn.Linear(EDGE_WIDTH, 1)
        self.start = _perceptron(WIDTH + RELATIONS + PATH_TRAITS, WIDTH)
        self.rounds = nn.ModuleList(_Round() for _ in range(ROUNDS))
        self.first = nn.Linear(WIDTH, 1)

    def forward(self, nodes: Tensor, graph: Tensor, looks: Tensor) -> tuple[Tensor, Tensor]:
        """[V] logits, and the [V] cost of the way from the click to each node, which is highest across borders."""
        guesses, _, cost = self.reason(nodes, graph, looks)
        return guesses[-1], cost

    def reason(
        self, nodes: Tensor, graph: Tensor, looks: Tensor
    ) -> tuple[list[Tensor], Tensor, Tensor]:
        """Each round's logits; the [V, k] logits that an edge stays within one thing; and the cost."""
        edges = self.edges(_edge_traits(nodes, graph, looks))
        state = self.embed(_node_traits(nodes, looks))
        for layer in self.surfaces:
            state = layer(state, edges, graph)
        own, other = self.ends(state).chunk(2, 1)
        joined = self.joined(F.relu(edges + own[:, None] + _at(other, graph)))[..., 0]

        paths = _cheapest_paths(joined.detach(), graph)
        to_click = _relations(nodes, looks, nodes[:1], looks[:1])
        state = self.start(
            torch.cat([F.layer_norm(state, [WIDTH]), to_click, paths.log1p(), (-paths).exp()], 1)
        )
        affinity = F.logsigmoid(joined.detach()).mul(2).softmax(1)
        guesses = [self.first(state)[:, 0]]
        for one_round in self.rounds:
            state, logits = one_round(state, guesses[-1], nodes, looks, graph, affinity)
            guesses.append(logits)
        return guesses, joined, paths[:, 0]


class _EdgeLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ends = nn.Linear(WIDTH, 2 * EDGE_WIDTH)
        self.update = _perceptron(WIDTH + EDGE_WIDTH, WIDTH)

    def forward(self, state: Tensor, edges: Tensor, graph: Tensor) -> Tensor:
        own, other = self.ends(state).chunk(2, 1)
        heard = F.relu(edges + own[:, None] + _at(other, graph)).mean(1)
        return state + self.update(torch.cat([state, heard], 1))


class _Round(nn.Module):
    """Each node looks at its neighbours, and compares itself with all that is taken so far."""

    def __init__(self) -> None:
        super().__init__()
        self.whole, self.out = nn.Linear(WIDTH + 2, WIDTH), nn.Linear(WIDTH, 1)
        self.update = _perceptron(2 * WIDTH + RELATIONS + 3, WIDTH)

    def forward(
        self,
        state: Tensor,
        logits: Tensor,
        nodes: Tensor,
        looks: Tensor,
        graph: Tensor,
        affinity: Tensor,
    ) -> tuple[Tensor, Tensor]:
        taken, normed = logits.detach().sigmoid()[:, None] + 1e-5, F.layer_norm(state, [WIDTH])
        shares = (taken.square() * nodes[:, SIZE, None]).T
        shares = shares / shares.sum()
        usual = shares @ nodes
        distance = (nodes[:, OFFSET] - usual[:, OFFSET]).square().sum(1, keepdim=True)
        radius = shares @ distance + 1e-4
        whole = self.whole(
            torch.cat([shares @ normed, radius.log() / 4, _length(usual[:, NORMAL])], 1)
        )
        spread = propagate(taken[None], graph[None], affinity[None], 12)[0]
        compared = [
            _relations(nodes, looks, usual, F.normalize(shares @ looks)),
            (distance / radius).log1p(),
        ]
        heard = pool(normed[None], graph[None])[0]
        state = state + self.update(torch.cat([normed + whole, heard, *compared, taken, spread], 1))
        return state, self.out(state)[:, 0]


def _node_traits(nodes: Tensor, looks: Tensor) -> Tensor:
    size, height = nodes[:, SIZE, None], nodes[:, HEIGHT, None]
    surface = [
        nodes[:, NORMAL][:, 2:],
        _dot(nodes[:, NORMAL], nodes[:, SIGHT]),
        6 * nodes[:, ROUGHNESS, None],
    ]
    place = [size.log().clamp(max=0) / 2 + 1.7, (height / 2).tanh(), (height / (2 * size)).tanh()]
    return torch.cat(
        [*surface, *place, 5 * nodes[:, TEXTURE, None], nodes[:, HAS_COLOUR, None], _length(looks)],
        1,
    )


def _edge_traits(nodes: Tensor, graph: Tensor, looks: Tensor) -> Tensor:
    here, there = nodes[:, None], _at(nodes, graph)
    offsets = (
        2
        * (there[..., OFFSET] - here[..., OFFSET])
        / (here[..., SIZE, None] + there[..., SIZE, None])
    )
    length = _length(offsets)
    way, own, other = offsets / length, here[..., NORMAL], there[..., NORMAL]
    shape = [
        length.log(),
        way[..., 2:],
        _dot(way, here[..., SIGHT]),
        2 * _dot(way, own),
        2 * _dot(way, other),
    ]
    bend = [
        _length(other - own),
        2 * _dot(way, other - own).abs(),
        _dot(offsets, own + other).abs().tanh(),
    ]
    contrast = there[..., COLOUR] - here[..., COLOUR]
    unlike = 2 * _length(_at(looks, graph) - looks[:, None])
    tint = 10 * _length(contrast - contrast.mean(2, keepdim=True))
    return torch.cat(
        [
            *shape,
            *bend,
            4 * _length(contrast),
            tint,
            unlike,
            own[..., 2:] - other[..., 2:],
            way[..., 2:].abs(),
        ],
        2,
    )


def _relations(nodes: Tensor, looks: Tensor, anchor: Tensor, look: Tensor) -> Tensor:
    """How each node lies and looks beside one [1, NODE_WIDTH] anchor."""
    offsets, normal = nodes[:, OFFSET] - anchor[:, OFFSET], nodes[:, NORMAL]
    distance, size = _length(offsets), nodes[:, SIZE, None]
    above, facing = _dot(offsets, anchor[:, NORMAL]), _dot(offsets, normal)
    contrast = nodes[:, COLOUR] - anchor[:, COLOUR]
    place = [
        (distance + 0.02).log().clamp(max=3) / 2,
        offsets[:, 2:] / distance,
        offsets[:, 2:].tanh(),
    ]
    planes = [above / distance, facing / distance, (above / size).tanh(), (facing / size).tanh()]
    alike = [
        _dot(normal, anchor[:, NORMAL]),
        3 * _length(contrast),
        8 * _length(contrast - contrast.mean(1, keepdim=True)),
    ]
    return torch.cat(
        [*place, *planes, *alike, 2 * _dot(looks, look), (above / size).tanh().abs()], 1
    )


@torch.no_grad()
def _cheapest_paths(joined: Tensor, graph: Tensor) -> Tensor:
    """[V, 3] from the first node: two sums of the edges' costs, and the cost of the worst edge on the way."""
    apart, neighbours = F.softplus(-joined).T, graph.T.flatten()
    costs = torch.stack([apart + 0.02, F.softplus(-2 * joined - 1).T + 0.002], 2)
    start = UNREACHED * (torch.arange(graph.shape[0], device=graph.device) > 0).float()
    sums, worst = start[:, None].repeat(1, 2), start
    for _ in range(HOPS):
        sums = torch.minimum(
            sums, (sums.index_select(0, neighbours).view_as(costs) + costs).amin(0)
        )
        worst = torch.minimum(
            worst, torch.maximum(worst.index_select(0, neighbours).view_as(apart), apart).amin(0)
        )
    return torch.cat([sums, 4 * worst[:, None]], 1)


def _perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 48), nn.ReLU(), nn.Linear(48, outputs))


def _at(values: Tensor, graph: Tensor) -> Tensor:
    if values.requires_grad:  # the backward pass of an embedding is slower
        return values.index_select(0, graph.flatten()).view(-1, graph.shape[1], values.shape[1])
    return gather(values[None], graph[None])[0]


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(-1, keepdim=True)


def _length(vectors: Tensor) -> Tensor:
    return (_dot(vectors, vectors) + 1e-8).sqrt()
