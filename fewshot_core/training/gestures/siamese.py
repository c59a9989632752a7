"""Training of the gesture encoder as a Siamese network."""

from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.gestures.clips import batched, in_steps
from fewshot_core.training.gestures.augment import Sensor, varied
from fewshot_core.training.gestures.classes import Everyday, Source, draw_classes
from fewshot_core.training.gestures.losses import Objective, Selection, siamese_loss
from fewshot_core.training.loop import Schedule, device, fit, mixed_precision

STEPS_MULTIPLE = 128  # few distinct shapes let torch reuse its compiled kernels


class Siamese(Schedule):
    """`batch` counts classes."""

    clips_per_class: int = Field(3, ge=2)
    everyday_clips: NonNegativeInt = 8
    objective: Objective = "soft_triplet"
    selection: Selection = "online"
    margin: PositiveFloat = 10.0
    intent_weight: NonNegativeFloat = 0.5


def train_encoder(
    encoder: nn.Module,
    sources: dict[Source, float],
    everyday: Everyday,
    schedule: Siamese,
    checkpoint: Path,
    seed: int,
) -> None:
    """Each source gives classes in proportion to its weight."""

    def loss(rng: np.random.Generator, _progress: float) -> Tensor:
        clips, labels = draw_classes(sources, schedule.batch, schedule.clips_per_class, rng)
        aimless = everyday.draw(schedule.everyday_clips, rng)
        sensor = Sensor.random(rng)
        inputs = batched(
            [in_steps(varied(sensor(clip), rng)) for clip in clips + aimless], STEPS_MULTIPLE
        )
        with mixed_precision():
            vectors, _, intent = encoder(
                *(torch.from_numpy(array).to(device()) for array in inputs.values())
            )
        classes = torch.tensor(labels + list(range(-len(aimless), 0)), device=device())
        apart = siamese_loss(
            vectors, classes, schedule.objective, schedule.selection, schedule.margin
        )
        return apart + schedule.intent_weight * _balanced_cross_entropy(intent, classes >= 0)

    fit(encoder, loss, schedule, checkpoint, seed)


def _balanced_cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    sides = [F.softplus(-logits[truth]), F.softplus(logits[~truth])]
    return torch.stack([side.mean() for side in sides if len(side)]).mean()
