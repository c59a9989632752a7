"""DENet's head: multi-prototypes, mutual aggregation, label propagation and consistent purification.

Each class is told from the background of its own examples, so teaching one class never changes another.
Axes: B blocks, N voxels, C classes, M prototypes, S support voxels.
"""

import math
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.graphs import propagate
from fewshot_core.scenes.support import FOREGROUND_PROTOTYPES, METRIC, PROTOTYPES
from fewshot_core.settings import Settings

GENERIC_VOXELS = 192
RIDGE_STEPS, PROPAGATION_STEPS = 16, 12
EVIDENCE, CLASS_TRAITS = 15, 5  # numbers on which the decision rests
BLOCKED = -1e4


class Parts(Settings):
    """Switches for the ablation."""

    support_attention: bool = True
    query_attention: bool = True
    prototype_attention: bool = True
    ridge: bool = True
    purification_rounds: int = Field(0, ge=0, le=5)


class Taught(NamedTuple):
    prototypes: Tensor  # [C, M, METRIC]
    ridge: Tensor  # [C, D + 1]
    traits: Tensor  # [C, CLASS_TRAITS]


class Refined(NamedTuple):
    features: Tensor  # [B, N, D]
    graph: Tensor  # [B, N, k]
    affinity: Tensor  # [B, N, k]


class Attention(nn.Module):
    """Scaled dot-product attention between unit vectors. It starts as plain similarity and learns to differ."""

    def __init__(self) -> None:
        super().__init__()
        self.compare, self.value = (nn.Parameter(torch.zeros(METRIC, METRIC)) for _ in range(2))
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(10)))
        self.gate = nn.Parameter(torch.tensor(0.2))

    def keys(self, prototypes: Tensor) -> Tensor:
        """The query and key maps as one, applied to the prototypes because they are the few."""
        return self.log_sharpness.exp() * (prototypes + prototypes @ self.compare)

    def values(self, vectors: Tensor) -> Tensor:
        return self.gate * (vectors + vectors @ self.value)

    def forward(self, prototypes: Tensor, voxels: Tensor, allowed: Tensor) -> Tensor:
        """A prototype that is allowed no voxel stays as it is."""
        weights = (
            self.keys(prototypes) @ voxels.transpose(-1, -2) + BLOCKED * (1 - allowed)
        ).softmax(-1)
        return F.normalize(
            prototypes + allowed.amax(-1, keepdim=True) * self.values(weights @ voxels), dim=-1
        )


class Head(nn.Module):
    generic: Tensor
    foreground: Tensor

    def __init__(self, width: int, parts: Parts) -> None:
        super().__init__()
        self.parts = parts
        self.register_buffer(
            "generic", torch.zeros(GENERIC_VOXELS, width)
        )  # what scenes hold in general
        self.register_buffer(
            "foreground", (torch.arange(PROTOTYPES) < FOREGROUND_PROTOTYPES).float()
        )
        self.from_support = Attention()
        self.from_query = Attention()
        self.from_prototypes = Attention()
        self.log_ridge = nn.Parameter(
            torch.tensor([0.05, 0.3]).log()
        )  # shrinkage; weight of the generic voxels
        self.log_vote = nn.Parameter(torch.tensor(math.log(12)))
        self.decision = nn.Sequential(
            nn.Linear(EVIDENCE + CLASS_TRAITS, 32),
            nn.SiLU(),
            nn.Linear(32, 16),
            nn.SiLU(),
            nn.Linear(16, 1),
        )

    def learn(self, features: Tensor, shares: Tensor, weights: Tensor, groups: Tensor) -> Taught:
        """One class, from `scenes.support.support_inputs`."""
        embedded, metric = self._embed(features)
        prototypes = F.normalize(groups @ metric)
        inside = (shares >= 0.5).float()
        if self.parts.support_attention:
            same_side = self.foreground[:, None] * inside + (1 - self.foreground[:, None]) * (
                1 - inside
            )
            prototypes = self.from_support(prototypes, metric, same_side)

        ridge = self._fit_ridge(embedded, shares, weights)
        mass = weights * shares / (weights * shares).sum()
        fit, coherence = (mass * (embedded @ ridge)).sum().clamp(min=1e-3), (mass @ metric).norm()
        size = (weights * shares).sum() / weights.sum()
        ceiling = fit / ridge[:-1].norm().clamp(min=1e-3)
        traits = torch.stack(
            [
                weights.sum().log().clamp(max=2),
                2 * fit,
                2 * coherence,
                size.log() / 2 + 1,
                ceiling.clamp(max=3),
            ]
        )
        return Taught(prototypes[None], (ridge / fit)[None], traits[None])

    def forward(self, scene: Refined, taught: Taught, rounds: int) -> list[Tensor]:
        """[B, N, C] logits: the first prediction, then one after each round of purification."""
        embedded, metric = self._embed(scene.features)
        scores = (embedded @ taught.ridge.T) * float(self.parts.ridge)
        prototypes, similarity = self._aggregate(metric, taught.prototypes)

        dropped, predictions = torch.zeros_like(prototypes[..., 0]), list[Tensor]()
        for _ in range(1 + rounds):
            if predictions:
                dropped = purify(metric, prototypes, predictions[-1], self.foreground, dropped)
            votes = self._vote(similarity + BLOCKED * dropped[..., None], scores)
            leading = votes[..., :2]
            spread = propagate(
                leading.flatten(2), scene.graph, scene.affinity, PROPAGATION_STEPS
            ).reshape_as(leading)
            predictions.append(self._decide(votes, spread, metric, taught.traits))
        return predictions

    def _embed(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """With a constant channel for the ridge; and the leading channels, in which prototypes are compared."""
        return F.pad(features, (0, 1), value=0.5), F.normalize(features[..., :METRIC], dim=-1)

    def _fit_ridge(self, embedded: Tensor, shares: Tensor, weights: Tensor) -> Tensor:
        """Weighted least squares by conjugate gradients, as TensorRT has no inverse."""
        (shrinkage, caution), generic = self.log_ridge.exp().unbind(), self._embed(self.generic)[0]
        gram = (embedded.T * weights) @ embedded + caution / GENERIC_VOXELS * generic.T @ generic
        residual = direction = (weights * shares) @ embedded
        solution = torch.zeros_like(residual)
        for _ in range(RIDGE_STEPS):
            pushed = gram @ direction + shrinkage * direction
            before = residual.square().sum() + 1e-12
            step = before / ((direction * pushed).sum() + 1e-9)
            solution, residual = solution + step * direction, residual - step * pushed
            direction = residual + residual.square().sum() / before * direction
        return solution

    def _aggregate(self, metric: Tensor, prototypes: Tensor) -> tuple[Tensor, Tensor]:
        """Prototypes and query drawn to each other: [B, C, M, METRIC] prototypes, and [B, C, M, N] similarity."""
        voxels = metric[:, None]
        prototypes = prototypes[None].expand(metric.shape[0], -1, -1, -1)
        if self.parts.query_attention:
            inside, outside = (
                side.amax(2, keepdim=True)
                for side in _sides(prototypes @ voxels.transpose(2, 3), 2)
            )
            aligned = (
                1 - ((inside > outside).float() - self.foreground[:, None]).abs()
            )  # voxels of a prototype's side
            prototypes = self.from_query(prototypes, voxels, aligned)
        similarity = prototypes @ voxels.transpose(2, 3)
        if self.parts.prototype_attention:
            # A voxel's residual is a mix of prototypes, so its effect on similarity needs no [B, C, N, METRIC] tensor.
            weights = (self.from_prototypes.keys(prototypes) @ voxels.transpose(2, 3)).softmax(2)
            similarity = (
                similarity
                + prototypes @ self.from_prototypes.values(prototypes).transpose(2, 3) @ weights
            )
        return prototypes, similarity

    def _vote(self, similarity: Tensor, scores: Tensor) -> Tensor:
        """[B, N, C, 4]: the ridge's score, the foreground's lead, and each side's soft best similarity."""
        sharpness = self.log_vote.exp()
        inside, outside = (
            (sharpness * side).logsumexp(2).transpose(1, 2) / sharpness
            for side in _sides(similarity, 2)
        )
        return torch.stack(
            [2 * scores - 1, torch.tanh(3 * (inside - outside)), 2 * inside - 1, 2 * outside - 1], 3
        )

    def _decide(self, votes: Tensor, spread: Tensor, metric: Tensor, traits: Tensor) -> Tensor:
        """The learned background decision. It sees no features, only evidence, so it favours no kind of thing."""
        strongest = (6 * spread.sum(3)).softmax(1)
        core = F.normalize(strongest.transpose(1, 2) @ metric, dim=2)
        likeness = (metric @ core.transpose(1, 2))[..., None]
        peak = (strongest[..., None] * torch.cat([spread, votes[..., 2:], likeness], 3)).sum(
            1, keepdim=True
        )
        extent = (torch.sigmoid(6 * spread).mean(1, keepdim=True) + 1e-3).log() / 3 + 1
        size = torch.ones_like(likeness).sum(1, keepdim=True).log() - 7
        whole = torch.cat([peak, extent, size, traits.expand(votes.shape[0], 1, -1, -1)], 3)
        evidence = torch.cat(
            [votes, spread, 2 * likeness - 1, whole.expand(-1, votes.shape[1], -1, -1)], 3
        )
        return self.decision(evidence)[..., 0] + 2 * spread.sum(3) - 1


def purify(
    metric: Tensor, prototypes: Tensor, logits: Tensor, foreground: Tensor, dropped: Tensor
) -> Tensor:
    """Drop prototypes that are more like the query's other side than either side's own are on average."""
    marked = (logits > 0).float().transpose(1, 2)
    regions = torch.stack([marked, 1 - marked], 2)
    likeness = F.normalize(regions @ metric[:, None], dim=3) @ prototypes.transpose(2, 3)
    sides = torch.stack([foreground, 1 - foreground]) * (1 - dropped[:, :, None])
    usual = ((likeness * sides).sum(3) / sides.sum(3)).amin(2)[..., None, None]
    inconsistent = sides * (likeness.flip(2) > usual).float()
    spares_one = (inconsistent.sum(3, keepdim=True) < sides.sum(3, keepdim=True)).float()
    both_seen = regions.amax(3).amin(2)[..., None]
    return dropped + both_seen * (inconsistent * spares_one).sum(2)


def _sides(values: Tensor, axis: int) -> tuple[Tensor, ...]:
    return values.split([FOREGROUND_PROTOTYPES, PROTOTYPES - FOREGROUND_PROTOTYPES], axis)
