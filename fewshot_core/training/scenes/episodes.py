"""Episodic training of a DENet head: a few examples of each class, and queries from elsewhere."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.errors import InputError
from fewshot_core.networks.denet import ClassModels, DenetHead, RefinedBlocks
from fewshot_core.scenes.camera.card import MAX_PURIFICATION_ROUNDS
from fewshot_core.scenes.camera.support import choose_voxels, prototype_groups
from fewshot_core.training.loop import Schedule, fit
from fewshot_core.training.scenes.encoded import EncodedScene
from fewshot_core.training.scenes.refined import SceneRefinement, float_tensor
from fewshot_core.training.scenes.samples import MIN_CLASS_SHARE

MIN_PLACES = 2  # that hold a class: one to teach it in, and one to ask in
ONE_SHOT_CHANCE = 0.3  # before the number of examples is drawn
RARITY_POWER = -0.5  # a class's loss is weighted by this power of its usual share of a scene
ATTENTION_MAPS = ("compare", "value")  # the parameters of a head that learn slowly

Refine = Callable[[EncodedScene], RefinedBlocks]


class HeadSchedule(Schedule):
    """`batch` counts the classes of an episode."""

    most_examples: PositiveInt = 5
    purified_weight: NonNegativeFloat = 0.0
    purification_rounds: int = Field(1, ge=1, le=MAX_PURIFICATION_ROUNDS)
    train_features: bool = False


@dataclass(frozen=True)
class Episode:
    examples: dict[int, list[EncodedScene]]  # by label
    queries: list[EncodedScene]


class EpisodeSampler:
    """Draws from scenes of one presentation.

    `as_published`, an episode has one class, and its query holds that class.
    """

    def __init__(
        self, scenes: Sequence[EncodedScene], classes: Sequence[int], as_published: bool = False
    ) -> None:
        self.scenes = scenes
        self._as_published = as_published
        totals = np.stack([scene.counts.sum(0, dtype=np.float32) for scene in scenes])
        self._shares = totals / totals.sum(1, keepdims=True)
        self._holds = self._shares >= MIN_CLASS_SHARE
        self._places = np.array([scene.place for scene in scenes])
        self.classes = [label for label in classes if self._place_count(label) >= MIN_PLACES]

    def usual_share(self, label: int) -> float:
        """Of the scenes that hold the class."""
        return float(self._shares[self._holds[:, label], label].mean())

    def draw(self, ways: int, shots: int, rng: np.random.Generator) -> Episode:
        """A query for each class, and one that holds none of them."""
        examples = {}
        queries = []
        for label in rng.permutation(self.classes)[: 1 if self._as_published else ways]:
            query, *others = rng.permutation(np.flatnonzero(self._holds[:, label]))
            elsewhere = [index for index in others if self._places[index] != self._places[query]]
            examples[label] = [self.scenes[index] for index in elsewhere[:shots]]
            queries.append(self.scenes[query])
        holding_none = np.flatnonzero(self._shares[:, list(examples)].sum(1) == 0)
        if len(holding_none) and not self._as_published:
            queries.append(self.scenes[rng.choice(holding_none)])
        return Episode(examples, queries)

    def _place_count(self, label: int) -> int:
        return len(set(self._places[self._holds[:, label]]))


def predict(
    head: DenetHead,
    episode: Episode,
    refine: Refine,
    rounds: int,
    rng: np.random.Generator,
) -> list[list[Tensor]]:
    """For each query, the head's [N, C] logits before and after each round of purification."""
    learned = [
        _learn(head, label, examples, refine, rng) for label, examples in episode.examples.items()
    ]
    classes = ClassModels.joined(learned)
    predictions = []
    for query in episode.queries:
        predictions.append([logits[0] for logits in head(refine(query), classes, rounds)])
    return predictions


def fit_refinement(
    head: DenetHead, refine: SceneRefinement, samplers: Iterable[EpisodeSampler], seed: int
) -> None:
    """What is fitted before the episodes: the refiner, and the head's generic background."""
    usable = _usable(samplers)
    scenes = [scene for sampler in usable for scene in sampler.scenes]
    classes = sorted({label for sampler in usable for label in sampler.classes})
    generic = refine.fit_and_sample(scenes, classes, len(head.generic), np.random.default_rng(seed))
    head.generic.copy_(generic)


def train_head(
    head: DenetHead,
    refine: SceneRefinement,
    sampler_weights: dict[EpisodeSampler, float],
    schedule: HeadSchedule,
    checkpoint: Path,
    seed: int,
) -> None:
    samplers = _usable(sampler_weights)
    weights = np.array([sampler_weights[sampler] for sampler in samplers])
    rounds = schedule.purification_rounds if schedule.purified_weight else 0

    def loss(rng: np.random.Generator, _progress: float) -> Tensor:
        sampler = samplers[rng.choice(len(samplers), p=weights / weights.sum())]
        episode = sampler.draw(schedule.batch, _draw_shots(schedule.most_examples, rng), rng)
        labels = list(episode.examples)
        predictions = predict(head, episode, refine, rounds, rng)
        losses = [
            _query_loss(logits, query, labels, schedule.purified_weight)
            for logits, query in zip(predictions, episode.queries, strict=True)
        ]
        usual_shares = float_tensor(np.array([sampler.usual_share(label) for label in labels]))
        return (torch.stack(losses) * usual_shares**RARITY_POWER).mean()

    maps = [value for name, value in head.named_parameters() if name.endswith(ATTENTION_MAPS)]
    network = nn.ModuleDict({"features": refine, "head": head})
    fit(network, loss, schedule, checkpoint, seed, slow=[*refine.parameters(), *maps])


def _usable(samplers: Iterable[EpisodeSampler]) -> list[EpisodeSampler]:
    usable = [sampler for sampler in samplers if sampler.classes]
    if not usable:
        raise InputError(
            f"No class fills {MIN_CLASS_SHARE:.1%} of a scene in {MIN_PLACES} places."
            " Add labelled scenes."
        )
    return usable


def _learn(
    head: DenetHead,
    label: int,
    examples: list[EncodedScene],
    refine: Refine,
    rng: np.random.Generator,
) -> ClassModels:
    features = []
    shares = []
    weights = []
    for scene in examples:
        voxel_shares = scene.counts[:, label] / scene.counts.sum(1, dtype=np.float32)
        chosen, chosen_shares, chosen_weights = choose_voxels(voxel_shares, rng)
        features.append(refine(scene).features[0, chosen])
        shares.append(chosen_shares)
        weights.append(chosen_weights)
    support = torch.cat(features)
    all_shares = np.concatenate(shares)
    all_weights = np.concatenate(weights)
    groups = prototype_groups(support.detach().cpu().numpy(), all_shares, head.parts.prototypes)
    return head.learn(support, *map(float_tensor, (all_shares, all_weights, groups)))


def _query_loss(
    logits: list[Tensor], query: EncodedScene, labels: list[int], purified_weight: float
) -> Tensor:
    """[C] cross-entropies of the labelled points, against the truth and the purified prediction."""
    counts = float_tensor(query.counts)
    labelled = counts[:, 1:].sum(1, keepdim=True)
    truth = counts[:, labels] / labelled.clamp(min=1)
    loss = F.binary_cross_entropy_with_logits(logits[0], truth, reduction="none")
    if purified_weight:
        purified = logits[-1].detach().sigmoid()
        consistency = F.binary_cross_entropy_with_logits(logits[0], purified, reduction="none")
        loss = loss + purified_weight * consistency
    return (loss * labelled).sum(0) / labelled.sum().clamp(min=1)


def _draw_shots(most: int, rng: np.random.Generator) -> int:
    """The largest number comes twice as often as those between."""
    if rng.random() < ONE_SHOT_CHANCE:
        return 1
    return min(int(rng.integers(1, most + 2)), most)
