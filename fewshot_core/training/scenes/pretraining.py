"""Pre-training of the point network: predict each voxel's class, and the DINOv2 features of its pixels."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeFloat
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.arrays import Floats
from fewshot_core.networks.dgcnn import NEIGHBOURS, SEMANTIC, WIDTH, Dgcnn
from fewshot_core.scenes.blocks import spatial_order
from fewshot_core.scenes.voxels import POSITION, colourless
from fewshot_core.training.loop import Schedule, device, fit, mixed_precision
from fewshot_core.training.scenes.image_features import ImageFeatures
from fewshot_core.training.scenes.samples import Sample, Scenes, Sensing, draw_sample, relit

VARIANTS: tuple[Sensing, ...] = ("dense",) * 7 + ("sparse", "sparse", "rings")
CROP, SMALL_CROP = 1408, 448
SETTLE_AFTER = (
    0.7  # of the steps; from then on the batch statistics are fixed and some crops are small
)


class Pretraining(Schedule):
    label_weight: NonNegativeFloat = 0.0
    image_weight: NonNegativeFloat = 1.0


class ImageTargets:
    """Patch features along their leading principal axes, half whitened so that walls and floors do not dominate."""

    def __init__(self, scenes: Scenes, features: ImageFeatures) -> None:
        self._scenes, self._features = scenes, features
        patches = np.concatenate([self._raw(name)[::5] for name in scenes.names[:1000]])
        variances, axes = np.linalg.eigh(np.cov(patches.T))
        self._mean = patches.mean(0)
        self._axes = (axes * variances**-0.25)[:, -SEMANTIC:].astype(np.float32)
        self.of = cache(self._of)

    def _raw(self, name: str) -> Floats:
        return self._features.of(self._scenes.load(name)[0][..., 3:]).astype(np.float32)

    def _of(self, name: str) -> Floats:
        return (self._raw(name) - self._mean) @ self._axes


class Crops:
    """Batches of equal blocks from a pool of variants of each scene."""

    def __init__(self, scenes: Scenes, targets: ImageTargets | None) -> None:
        self._scenes, self._targets, self._sample = scenes, targets, cache(self._draw_sample)

    def batch(self, blocks: int, voxels: int, rng: np.random.Generator) -> list[Tensor]:
        """Descriptors, neighbour graphs, class counts and image targets."""
        crops = [self._crop(voxels, rng) for _ in range(blocks)]
        return [torch.from_numpy(np.stack(part)).to(device()) for part in zip(*crops, strict=True)]

    def _draw_sample(self, scene: int, variant: int) -> Sample:
        cloud, labels = self._scenes.load(self._scenes.names[scene])
        rng = np.random.default_rng([scene, variant])
        return draw_sample(cloud, labels, len(self._scenes.classes), VARIANTS[variant], rng)

    def _crop(self, voxels: int, rng: np.random.Generator) -> tuple[Floats, ...]:
        scene = int(rng.integers(len(self._scenes.names)))
        variant = int(rng.integers(len(VARIANTS)))
        sample = self._sample(scene, variant)
        positions = sample.descriptors[:, POSITION]
        distance = np.linalg.norm((positions - rng.choice(positions))[:, :2], axis=1)
        chosen = np.resize(np.argsort(distance), voxels)
        chosen = chosen[spatial_order(positions[chosen])]

        blind = rng.random() < (0.8 if VARIANTS[variant] == "rings" else 0.35)
        descriptors = (
            colourless(sample.descriptors[chosen])
            if blind
            else relit(sample.descriptors[chosen], rng)
        )
        graph = KDTree(positions[chosen]).query(positions[chosen], NEIGHBOURS)[1]
        targets = np.zeros((voxels, SEMANTIC), np.float32)
        if self._targets and sample.lifting is not None:
            targets = sample.lifting[chosen] @ self._targets.of(self._scenes.names[scene])
        return descriptors, graph, sample.counts[chosen].toarray(), targets


def pretrain(
    encoder: Dgcnn,
    crops: Crops,
    classes: int,
    allowed: list[int],
    schedule: Pretraining,
    checkpoint: Path,
    seed: int,
) -> None:
    """Of the `classes`, those not `allowed` count as one background."""
    classifier = nn.Linear(WIDTH, 1 + len(allowed))
    network = nn.ModuleDict({"encoder": encoder, "classifier": classifier})
    merge = torch.zeros(classes, 1 + len(allowed), device=device())
    merge[1:, 0] = 1
    merge[allowed] = torch.eye(1 + len(allowed), device=device())[1:]

    def loss(rng: np.random.Generator, progress: float) -> Tensor:
        encoder.train(progress < SETTLE_AFTER)
        small = not encoder.training and rng.random() < 0.25
        blocks, voxels = (2 * schedule.batch, SMALL_CROP) if small else (schedule.batch, CROP)
        descriptors, graph, counts, targets = crops.batch(blocks, voxels, rng)
        with mixed_precision():
            features = encoder(descriptors, graph)
            logits = classifier(features) if schedule.label_weight else None
        total = schedule.image_weight * _imitation(features[..., -SEMANTIC:].float(), targets)
        if logits is not None:
            shares = F.normalize(counts @ merge, p=1, dim=2)
            total = total + schedule.label_weight * F.cross_entropy(
                logits.float().flatten(0, 1), shares.flatten(0, 1)
            )
        return total

    fit(network, loss, schedule, checkpoint, seed)


def _imitation(predicted: Tensor, targets: Tensor) -> Tensor:
    """Squared error on unit targets, so that an unsure prediction comes out short."""
    return (predicted / SEMANTIC**0.5 - F.normalize(targets, dim=2)).square().sum(2).mean()
