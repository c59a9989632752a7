"""Episodic training of a DENet head: a few examples of each class, and queries from other places."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.errors import InputError
from fewshot_core.networks.denet import Head, Taught
from fewshot_core.scenes.support import choose_voxels, prototype_groups
from fewshot_core.training.loop import Schedule, fit
from fewshot_core.training.scenes.encoded import Encoded
from fewshot_core.training.scenes.features import Features, as_tensor
from fewshot_core.training.scenes.samples import PRESENT

FEWEST_SCENES = 2


class Episodes(Schedule):
    """`batch` counts the classes of an episode."""

    most_examples: PositiveInt = 5
    purified_weight: NonNegativeFloat = 0.0
    purification_rounds: int = Field(1, ge=1, le=5)
    train_features: bool = False


@dataclass(frozen=True)
class Episode:
    examples: dict[int, list[Encoded]]
    queries: list[Encoded]


class Pool:
    """Scenes that were sensed in one way. `as_published`, an episode has one class and its query holds it."""

    def __init__(
        self, scenes: Sequence[Encoded], classes: Sequence[int], as_published: bool = False
    ) -> None:
        self.scenes, self.as_published = scenes, as_published
        totals = np.stack([scene.counts.sum(0, dtype=np.float32) for scene in scenes])
        self._shares = totals / totals.sum(1, keepdims=True)
        self._places = np.array([scene.place for scene in scenes])
        self.classes = [
            k
            for k in classes
            if len(set(self._places[self._shares[:, k] >= PRESENT])) >= FEWEST_SCENES
        ]

    def usual_share(self, k: int) -> float:
        return float(self._shares[self._shares[:, k] >= PRESENT, k].mean())

    def draw(self, ways: int, shots: int, rng: np.random.Generator) -> Episode:
        examples, queries = {}, []
        for k in rng.permutation(self.classes)[:ways]:
            query, *others = rng.permutation(np.flatnonzero(self._shares[:, k] >= PRESENT))
            examples[k] = [
                self.scenes[i] for i in others if self._places[i] != self._places[query]
            ][:shots]
            queries.append(self.scenes[query])
        without = np.flatnonzero(self._shares[:, list(examples)].sum(1) == 0)
        if len(without) and not self.as_published:
            queries.append(self.scenes[rng.choice(without)])
        return Episode(examples, queries)


def predict(
    head: Head, episode: Episode, features: Features, rounds: int, rng: np.random.Generator
) -> list[list[Tensor]]:
    """For each query, the head's [N, C] logits before and after each round."""
    classes = [_learn(head, k, examples, features, rng) for k, examples in episode.examples.items()]
    taught = Taught(*map(torch.cat, zip(*classes, strict=True)))
    return [
        [logits[0] for logits in head(features(query), taught, rounds)] for query in episode.queries
    ]


def train_head(
    head: Head,
    features: Features,
    pools: dict[Pool, float],
    schedule: Episodes,
    checkpoint: Path,
    seed: int,
) -> None:
    pools = {pool: weight for pool, weight in pools.items() if pool.classes}
    if not pools:
        raise InputError(
            f"No class fills {PRESENT:.1%} of a scene in {FEWEST_SCENES} places. Add labelled scenes."
        )
    shares = np.array(list(pools.values())) / sum(pools.values())
    scenes = [scene for pool in pools for scene in pool.scenes]
    classes = {k for pool in pools for k in pool.classes}
    head.generic.copy_(
        features.survey(scenes, sorted(classes), len(head.generic), np.random.default_rng(seed))
    )
    rounds = schedule.purification_rounds if schedule.purified_weight else 0

    def loss(rng: np.random.Generator, _progress: float) -> Tensor:
        pool = list(pools)[rng.choice(len(pools), p=shares)]
        episode = pool.draw(
            1 if pool.as_published else schedule.batch,
            _draw_shots(schedule.most_examples, rng),
            rng,
        )
        rarity = as_tensor(np.array([pool.usual_share(k) for k in episode.examples])) ** -0.5
        errors = [
            _error(logits, query, list(episode.examples), schedule.purified_weight)
            for logits, query in zip(
                predict(head, episode, features, rounds, rng), episode.queries, strict=True
            )
        ]
        return (torch.stack(errors) * rarity).mean()

    slow = [
        *features.parameters(),
        *(p for name, p in head.named_parameters() if name.endswith(("compare", "value"))),
    ]
    fit(nn.ModuleDict({"features": features, "head": head}), loss, schedule, checkpoint, seed, slow)


def _learn(
    head: Head, k: int, examples: list[Encoded], features: Features, rng: np.random.Generator
) -> Taught:
    chosen = [
        choose_voxels(scene.counts[:, k] / scene.counts.sum(1, dtype=np.float32), rng)
        for scene in examples
    ]
    support = torch.cat(
        [
            features(scene).features[0, indices]
            for scene, (indices, *_) in zip(examples, chosen, strict=True)
        ]
    )
    _, shares, weights = map(np.concatenate, zip(*chosen, strict=True))
    groups = prototype_groups(support.detach().cpu().numpy(), shares)
    return head.learn(support, as_tensor(shares), as_tensor(weights), as_tensor(groups))


def _error(
    logits: list[Tensor], query: Encoded, classes: list[int], purified_weight: float
) -> Tensor:
    """[C] cross-entropies over the labelled points: against the truth, and against the purified prediction."""
    counts = as_tensor(query.counts)
    labelled = counts[:, 1:].sum(1, keepdim=True)
    error = F.binary_cross_entropy_with_logits(
        logits[0], counts[:, classes] / labelled.clamp(min=1), reduction="none"
    )
    if purified_weight:
        purified = logits[-1].detach().sigmoid()
        error = error + purified_weight * F.binary_cross_entropy_with_logits(
            logits[0], purified, reduction="none"
        )
    return (error * labelled).sum(0) / labelled.sum().clamp(min=1)


def _draw_shots(most: int, rng: np.random.Generator) -> int:
    return 1 if rng.random() < 0.3 else int(rng.integers(1, most + 2).clip(max=most))
