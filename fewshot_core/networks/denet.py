"""DENet's head: multi-prototypes, mutual aggregation, label propagation and purification.

As shipped, labels propagate over spatial neighbours, and a ridge classifier votes beside the
prototypes and decides most labels. `Parts.feature_graph` gives the paper's form instead.
Each class is told from the background of its own examples, so teaching one never changes another.
Axes: B blocks, N voxels, C classes, M prototypes, S support voxels, D channels.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.denet_decision import (
    PROPAGATED_VOTES,
    QUERY_STATISTICS,
    SUPPORT_STATISTICS,
    decision_inputs,
    plain_logits,
    support_statistics,
    votes_of,
)
from fewshot_core.networks.feature_graph import FeatureGraph
from fewshot_core.networks.graphs import propagate
from fewshot_core.scenes.camera.card import Parts
from fewshot_core.scenes.camera.support import METRIC

MIN_FOREGROUND_SHARE = 0.5  # of a support voxel's points
GENERIC_VOXELS = 192  # drawn from the training scenes, as background for every class
PROPAGATION_STEPS = 12
MASKED_LOGIT = -1e4
DECISION_WIDTHS = (32, 16)

RIDGE_STEPS = 16  # of conjugate gradients
RIDGE_BIAS_INPUT = 0.5  # the value of the constant channel
MIN_RIDGE_SCORE = 1e-3
MIN_SQUARED_RESIDUAL = 1e-12
MIN_CURVATURE = 1e-9

# Training starts from these.
INITIAL_RIDGE_SHRINKAGE = 0.05
INITIAL_GENERIC_WEIGHT = 0.3  # of all generic voxels together, beside about 1 for an example
INITIAL_VOTE_SHARPNESS = 12.0
INITIAL_ATTENTION_SHARPNESS = 10.0
INITIAL_ATTENTION_GATE = 0.2


class ClassModels(NamedTuple):
    """What the head has learned of each class. The fields name tensors of the exported graphs."""

    prototypes: Tensor  # [C, M, METRIC]
    ridge: Tensor  # [C, D + 1]
    traits: Tensor  # [C, SUPPORT_STATISTICS]

    @staticmethod
    def joined(models: "list[ClassModels]") -> "ClassModels":
        return ClassModels(*map(torch.cat, zip(*models, strict=True)))


class RefinedBlocks(NamedTuple):
    features: Tensor  # [B, N, D]
    graph: Tensor  # [B, N, k]
    affinity: Tensor  # [B, N, k]


class DenetHead(nn.Module):
    generic: Tensor  # [GENERIC_VOXELS, D]
    foreground: Tensor  # [M] 1 for a prototype of the class, 0 for one of its background

    def __init__(self, width: int, parts: Parts) -> None:
        super().__init__()
        self.parts = parts
        is_foreground = torch.arange(sum(parts.prototypes)) < parts.prototypes[0]
        self.register_buffer("generic", torch.zeros(GENERIC_VOXELS, width))
        self.register_buffer("foreground", is_foreground.float())
        self.from_support = Attention()
        self.from_query = Attention()
        self.from_prototypes = Attention()
        ridge_settings = torch.tensor([INITIAL_RIDGE_SHRINKAGE, INITIAL_GENERIC_WEIGHT])
        self.log_ridge = nn.Parameter(ridge_settings.log())
        self.log_vote = nn.Parameter(torch.tensor(math.log(INITIAL_VOTE_SHARPNESS)))
        first_width, second_width = DECISION_WIDTHS
        self.decision = nn.Sequential(
            nn.Linear(QUERY_STATISTICS + SUPPORT_STATISTICS, first_width),
            nn.SiLU(),
            nn.Linear(first_width, second_width),
            nn.SiLU(),
            nn.Linear(second_width, 1),
        )
        self.feature_graph = FeatureGraph() if parts.feature_graph else None

    def learn(
        self, features: Tensor, shares: Tensor, weights: Tensor, groups: Tensor
    ) -> ClassModels:
        """One class, from `scenes.support.support_inputs`."""
        metric = _metric_features(features)
        prototypes = F.normalize(groups @ metric)
        if self.parts.support_attention:
            is_foreground = (shares >= MIN_FOREGROUND_SHARE).float()
            prototypes = self.from_support(prototypes, metric, self._same_side(is_foreground))

        inputs = _ridge_inputs(features)
        ridge = self._fit_ridge(inputs, shares, weights)
        foreground_weights = weights * shares / (weights * shares).sum()
        foreground_score = (foreground_weights * (inputs @ ridge)).sum().clamp(min=MIN_RIDGE_SCORE)
        statistics = support_statistics(metric, shares, weights, ridge, foreground_score)
        return ClassModels(prototypes[None], (ridge / foreground_score)[None], statistics[None])

    def forward(self, query: RefinedBlocks, classes: ClassModels, rounds: int) -> list[Tensor]:
        """[B, N, C] logits: the first prediction, then one after each round of purification."""
        metric = _metric_features(query.features)
        prototypes = self._attend_to_query(metric, classes.prototypes)
        if self.feature_graph:
            return self._on_feature_graph(self.feature_graph, metric, prototypes, rounds)
        scores = ridge_scores(query, classes) * float(self.parts.ridge)
        cosines = self._cosines(metric, prototypes)

        dropped = torch.zeros_like(prototypes[..., 0])
        predictions: list[Tensor] = []
        for _ in range(1 + rounds):
            if predictions:
                dropped = purify(metric, prototypes, predictions[-1], self.foreground, dropped)
            votes = self._vote(cosines + MASKED_LOGIT * dropped[..., None], scores)
            propagated = _propagated(votes[..., :PROPAGATED_VOTES], query)
            inputs = decision_inputs(votes, propagated, metric, classes.traits)
            predictions.append(self.decision(inputs)[..., 0] + plain_logits(propagated))
        return predictions

    def _on_feature_graph(
        self, graph: FeatureGraph, metric: Tensor, prototypes: Tensor, rounds: int
    ) -> list[Tensor]:
        voxels = metric[:, None].expand(-1, prototypes.shape[1], -1, -1)
        if self.parts.prototype_attention:
            added = self._attention(metric, prototypes).transpose(2, 3)
            voxels = F.normalize(voxels + added @ self.from_prototypes.values(prototypes), dim=3)
        weights = graph.weights(torch.cat([prototypes, voxels], 2))
        unlabelled = torch.zeros_like(voxels[..., 0])
        dropped = torch.zeros_like(prototypes[..., 0])
        labels = torch.cat([dropped + 2 * self.foreground - 1, unlabelled], 2)

        def predict(dropped: Tensor) -> Tensor:
            kept = 1 - torch.cat([dropped, unlabelled], 2)
            return graph(weights, labels, kept)[..., sum(self.parts.prototypes) :].transpose(1, 2)

        predictions = [predict(dropped)]
        with torch.no_grad():  # the purified prediction serves only as a target
            for _ in range(rounds):
                dropped = purify(metric, prototypes, predictions[-1], self.foreground, dropped)
                predictions.append(predict(dropped))
        return predictions

    def _fit_ridge(self, inputs: Tensor, shares: Tensor, weights: Tensor) -> Tensor:
        """Weighted least squares from features to shares. The generic voxels have the target 0."""
        shrinkage, generic_weight = self.log_ridge.exp().unbind()
        generic = _ridge_inputs(self.generic)
        gram = (inputs.T * weights) @ inputs + generic_weight / GENERIC_VOXELS * generic.T @ generic
        return _conjugate_gradients(gram, shrinkage, target=(weights * shares) @ inputs)

    def _attend_to_query(self, metric: Tensor, prototypes: Tensor) -> Tensor:
        """[B, C, M, METRIC] prototypes."""
        voxels = metric[:, None]
        prototypes = prototypes[None].expand(metric.shape[0], -1, -1, -1)
        if not self.parts.query_attention:
            return prototypes
        foreground, background = self._split_sides(prototypes @ voxels.transpose(2, 3))
        is_foreground = foreground.amax(2, keepdim=True) > background.amax(2, keepdim=True)
        return self.from_query(prototypes, voxels, self._same_side(is_foreground.float()))

    def _attention(self, metric: Tensor, prototypes: Tensor) -> Tensor:
        """[B, C, M, N]: how much each voxel takes from each prototype."""
        return (self.from_prototypes.keys(prototypes) @ metric[:, None].transpose(2, 3)).softmax(2)

    def _cosines(self, metric: Tensor, prototypes: Tensor) -> Tensor:
        """[B, C, M, N], after the voxels have attended to the prototypes."""
        cosines = prototypes @ metric[:, None].transpose(2, 3)
        if not self.parts.prototype_attention:
            return cosines
        # What attention adds to a voxel is a mix of prototypes, so its effect on the cosines
        # needs no [B, C, N, METRIC] tensor.
        values = self.from_prototypes.values(prototypes)
        return cosines + prototypes @ values.transpose(2, 3) @ self._attention(metric, prototypes)

    def _split_sides(self, cosines: Tensor) -> tuple[Tensor, ...]:
        """[B, C, M, N] as those of the foreground's prototypes, and of the background's."""
        return cosines.split(list(self.parts.prototypes), 2)

    def _same_side(self, voxel_is_foreground: Tensor) -> Tensor:
        """[..., M, N]: 1 where a prototype and a voxel are both foreground or both background."""
        return 1 - (voxel_is_foreground - self.foreground[:, None]).abs()

    def _vote(self, cosines: Tensor, scores: Tensor) -> Tensor:
        foreground, background = self._split_sides(cosines)
        return votes_of(scores, self._soft_best(foreground), self._soft_best(background))

    def _soft_best(self, cosines: Tensor) -> Tensor:
        """[B, N, C]: a smooth maximum over the prototypes."""
        sharpness = self.log_vote.exp()
        return (sharpness * cosines).logsumexp(2).transpose(1, 2) / sharpness


class Attention(nn.Module):
    """Dot-product attention between unit vectors. It starts as plain cosine similarity."""

    def __init__(self) -> None:
        super().__init__()
        self.compare = nn.Parameter(torch.zeros(METRIC, METRIC))
        self.value = nn.Parameter(torch.zeros(METRIC, METRIC))
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(INITIAL_ATTENTION_SHARPNESS)))
        self.gate = nn.Parameter(torch.tensor(INITIAL_ATTENTION_GATE))

    def keys(self, prototypes: Tensor) -> Tensor:
        """The query and key maps as one, applied to the prototypes because they are the few."""
        return self.log_sharpness.exp() * (prototypes + prototypes @ self.compare)

    def values(self, vectors: Tensor) -> Tensor:
        return self.gate * (vectors + vectors @ self.value)

    def forward(self, prototypes: Tensor, voxels: Tensor, allowed: Tensor) -> Tensor:
        """A prototype that is allowed no voxel stays as it is."""
        logits = self.keys(prototypes) @ voxels.transpose(-1, -2)
        weights = (logits + MASKED_LOGIT * (1 - allowed)).softmax(-1)
        has_voxels = allowed.amax(-1, keepdim=True)
        return F.normalize(prototypes + has_voxels * self.values(weights @ voxels), dim=-1)


def purify(
    metric: Tensor, prototypes: Tensor, logits: Tensor, foreground: Tensor, dropped: Tensor
) -> Tensor:
    """[B, C, M] `dropped`, with the prototypes that resemble the other side of the prediction.

    The limit is the mean cosine of a side's prototypes to their own region, of the weaker side.
    """
    predicted = (logits > 0).float().transpose(1, 2)
    regions = torch.stack([predicted, 1 - predicted], 2)
    region_means = F.normalize(regions @ metric[:, None], dim=3)
    cosines = region_means @ prototypes.transpose(2, 3)
    kept = torch.stack([foreground, 1 - foreground]) * (1 - dropped[:, :, None])
    limit = ((cosines * kept).sum(3) / kept.sum(3)).amin(2)[..., None, None]
    inconsistent = kept * (cosines.flip(2) > limit).float()
    spares_one = (inconsistent.sum(3, keepdim=True) < kept.sum(3, keepdim=True)).float()
    has_both_regions = regions.amax(3).amin(2)[..., None]
    return dropped + has_both_regions * (inconsistent * spares_one).sum(2)


def ridge_scores(query: RefinedBlocks, classes: ClassModels) -> Tensor:
    """[B, N, C], about 1 on the class."""
    return _ridge_inputs(query.features) @ classes.ridge.T


def _metric_features(features: Tensor) -> Tensor:
    """The leading channels, in which prototypes are compared."""
    return F.normalize(features[..., :METRIC], dim=-1)


def _ridge_inputs(features: Tensor) -> Tensor:
    return F.pad(features, (0, 1), value=RIDGE_BIAS_INPUT)


def _propagated(votes: Tensor, query: RefinedBlocks) -> Tensor:
    flat = propagate(votes.flatten(2), query.graph, query.affinity, PROPAGATION_STEPS)
    return flat.reshape_as(votes)


def _conjugate_gradients(gram: Tensor, shrinkage: Tensor, target: Tensor) -> Tensor:
    """Solves (gram + shrinkage I) x = target, as TensorRT has no matrix inverse."""
    solution = torch.zeros_like(target)
    residual = target
    direction = target
    for _ in range(RIDGE_STEPS):
        product = gram @ direction + shrinkage * direction
        squared_residual = residual.square().sum() + MIN_SQUARED_RESIDUAL
        step = squared_residual / ((direction * product).sum() + MIN_CURVATURE)
        solution = solution + step * direction
        residual = residual - step * product
        direction = residual + residual.square().sum() / squared_residual * direction
    return solution
