"""The temporal graph encoder: every branch of the Siamese network is this one module."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.gestures.clips import BLANK_STEPS, PHASES, STEP, SUMMARY_WIDTH
from fewshot_core.networks.graphs import gather, nearest
from fewshot_core.networks.layers import Dense, Residual

NEIGHBOURS, EDGE_WIDTH, POINT_WIDTH, WIDTH, EMBEDDING = 3, 24, 48, 112, 96
METRIC = (
    2.0,
    1.0,
    1.0,
    0.5,
)  # range is measured best, so it counts most in the search for neighbours


class TemporalGraph(nn.Module):
    """Joins each point to its nearest in the following step, and pools the messages: [T, 2 * POINT_WIDTH]."""

    def __init__(self) -> None:
        super().__init__()
        self.own, self.theirs = nn.Linear(5, EDGE_WIDTH), nn.Linear(4, EDGE_WIDTH, bias=False)
        self.message = nn.Linear(EDGE_WIDTH, EDGE_WIDTH)
        self.update = nn.Linear(EDGE_WIDTH + 5, POINT_WIDTH)

    def forward(self, points: Tensor, following: Tensor) -> Tensor:
        points = points * points.new_tensor(METRIC)
        later = points[following]
        wait = ((following - torch.arange(following.shape[0], device=points.device)) * STEP).clamp(
            max=0.5
        )
        nodes = torch.cat([2 * points, 4 * wait[:, None, None].expand_as(points[..., :1])], 2)
        edges = self.own(nodes)[:, :, None] + self.theirs(
            2 * gather(later, nearest(points, later, NEIGHBOURS))
        )
        messages = self.message(edges.relu().amax(2))
        updated = self.update(torch.cat([messages, nodes.to(messages.dtype)], 2)).relu()
        return torch.cat([updated.mean(1), updated.amax(1)], 1)


class TemporalLayer(nn.Module):
    def __init__(self, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.mix = nn.Sequential(Dense(3 * WIDTH, WIDTH), nn.ReLU(), Dense(WIDTH, WIDTH, gain=0.3))

    def forward(self, steps: Tensor, inside: Tensor) -> Tensor:
        padded = F.pad(steps, (0, 0, self.reach, self.reach))
        around = torch.cat([padded[: -2 * self.reach], steps, padded[2 * self.reach :]], 1)
        return (steps + self.mix(around)) * inside


class Encoder(nn.Module):
    """`gestures.clips.batched` -> unit [B, EMBEDDING] vectors, [B, PHASES, WIDTH] tracks and [B] logits of intent."""

    def __init__(self) -> None:
        super().__init__()
        self.graph = TemporalGraph()
        self.entry = nn.Sequential(Dense(2 * POINT_WIDTH + SUMMARY_WIDTH, WIDTH), Residual(WIDTH))
        self.temporal = nn.ModuleList(
            TemporalLayer(reach) for reach in (1, 1, BLANK_STEPS, BLANK_STEPS)
        )
        self.phase = nn.Sequential(Residual(WIDTH), Dense(WIDTH, 48), nn.ReLU())
        self.whole = nn.Sequential(Dense(PHASES * 48, 192), Residual(192))
        self.embedding, self.intent = Dense(192, EMBEDDING), nn.Linear(192, 1)

    def forward(
        self, points: Tensor, following: Tensor, summary: Tensor, phases: Tensor
    ) -> tuple[Tensor, ...]:
        graph = self.graph(points, following)
        summary = summary.to(graph.dtype)
        filled, inside = summary[:, -2:-1], summary[:, -1:]
        steps = self.entry(torch.cat([graph * filled, summary], 1)) * inside
        for layer in self.temporal:
            steps = layer(steps, inside)
        track = phases @ steps
        whole = self.whole(self.phase(track).flatten(1))
        return (
            F.normalize(self.embedding(whole).float()),
            track.float(),
            self.intent(whole)[:, 0].float(),
        )
