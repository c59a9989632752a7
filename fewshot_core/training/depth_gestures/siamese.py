"""Siamese training on simulated takes. The simulator knows where the arms are, so each step is
also asked for that: it teaches the encoder to see a pose long before the classes alone would."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.arrays import Array
from fewshot_core.gestures.clips import batched
from fewshot_core.networks.gesture_encoder import LAST_LAYER, Encoder
from fewshot_core.training.depth_gestures.augment import backwards, mirrored, varied
from fewshot_core.training.depth_gestures.simulated import Take, steps_of
from fewshot_core.training.gestures.siamese import Siamese, clip_loss
from fewshot_core.training.loop import device, fit

MIRRORED_CHANCE = 0.35
BACKWARDS_CHANCE = 0.4
ARM_COORDINATES = 12  # of both elbows and both wrists
SMALL_POSE_ERROR = 0.05  # metres, below which the loss is quadratic


class DepthSiamese(Siamese):
    pose_weight: NonNegativeFloat = 10.0


@dataclass(frozen=True)
class TakeSource:
    classes: list[list[Take]]
    weight: float  # its share of the classes in a batch
    is_gesture: bool


def draw_takes(
    sources: Sequence[TakeSource], classes: int, count: int, rng: np.random.Generator
) -> tuple[list[Take], list[int]]:
    """`count` takes of each class, and their labels. Those of whole-body motion are negative."""
    weights = np.array([source.weight for source in sources])
    takes = []
    labels = []
    for source, wanted in zip(
        sources, rng.multinomial(classes, weights / weights.sum()), strict=True
    ):
        for number in rng.permutation(len(source.classes))[:wanted]:
            own = source.classes[number]
            drawn = [own[index] for index in np.resize(rng.permutation(len(own)), count)]
            if rng.random() < MIRRORED_CHANCE:
                drawn = [mirrored(take) for take in drawn]
            if rng.random() < BACKWARDS_CHANCE:
                drawn = [backwards(take) for take in drawn]
            takes += [varied(take, rng) for take in drawn]
            labels += [len(takes) if source.is_gesture else -len(takes)] * count
    return takes, labels


def train_encoder(
    encoder: Encoder,
    sources: Sequence[TakeSource],
    schedule: DepthSiamese,
    checkpoint: Path,
    seed: int,
) -> None:
    pose_head = nn.Linear(encoder.width, ARM_COORDINATES)
    nn.init.zeros_(pose_head.weight)

    def loss(rng: np.random.Generator, _: float) -> Tensor:
        takes, labels = draw_takes(sources, schedule.batch, schedule.clips_per_class, rng)
        batch = batched(steps_of(takes))
        points, following, summary, phases = map(_tensor, batch.values())
        steps = encoder.encode_steps(points, following, summary)[LAST_LAYER]
        vectors, _tracks, intent = encoder.encode_clips(steps, phases)

        joints = np.concatenate([take.joints for take in takes]).astype(np.float32)
        poses = pose_head(steps[summary[:, -1] > 0])
        pose_loss = F.smooth_l1_loss(poses, _tensor(joints).flatten(1), beta=SMALL_POSE_ERROR)
        apart = clip_loss(vectors, intent, _tensor(np.array(labels)), schedule)
        return apart + schedule.pose_weight * pose_loss

    fit(nn.ModuleDict({"encoder": encoder, "pose": pose_head}), loss, schedule, checkpoint, seed)


def _tensor(values: Array) -> Tensor:
    return torch.from_numpy(values).to(device())
