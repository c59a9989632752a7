"""Trains the click network on sampled clicks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from safetensors.numpy import load_file
from torch import Tensor
from torch.nn import functional as F

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError
from fewshot_core.networks.click_net import ClickNet
from fewshot_core.scenes.camera import cell_graph
from fewshot_core.training.loop import Schedule, device, fit
from fewshot_core.training.scenes.click_samples import SIMULATED_CLASSES

COLOURLESS_CHANCE = 0.2
IMAGELESS_CHANCE = 0.35  # the colourless clicks included
LOG_EXPOSURE_STD = 0.2

# Weights in the loss, beside 1 for the last round's soft IoU.
CROSS_ENTROPY_WEIGHT = 2.0
EARLIER_ROUND_WEIGHT = 0.2
BORDER_LOSS_WEIGHT = 2.0
CROSSING_EDGE_WEIGHT = 3.0  # beside 1 for an edge within a thing, as those are many


class ClickSchedule(Schedule):
    per_view: PositiveInt = 8  # clicks
    simulated_views: NonNegativeInt = 900


def train_click_net(
    network: ClickNet,
    files: Sequence[Path],
    classes: Sequence[str],
    left_out: set[str],
    schedule: ClickSchedule,
    checkpoint: Path,
    seed: int,
) -> None:
    barred = _barred_labels(classes, left_out)
    if all(load_file(file)["clicked_class"][0] in barred for file in files):
        raise InputError(
            "Every thing that could be clicked is of a class that is left out. Leave fewer out."
        )

    def draw(rng: np.random.Generator) -> dict[str, Array]:
        while True:
            sample = load_file(files[int(rng.integers(len(files)))])
            if sample["clicked_class"][0] not in barred:
                return sample

    def loss(rng: np.random.Generator, _progress: float) -> Tensor:
        losses = [_click_loss(network, draw(rng), barred, rng) for _ in range(schedule.batch)]
        return torch.stack(losses).mean()

    fit(network, loss, schedule, checkpoint, seed)


def _barred_labels(classes: Sequence[str], left_out: set[str]) -> list[int]:
    """Of the real classes that are left out, and of the simulated ones that stand for them."""
    barred = [label for label, name in enumerate(classes) if name in left_out]
    for index, real_names in enumerate(SIMULATED_CLASSES.values(), start=1):
        if left_out.intersection(real_names):
            barred.append(-index)
    return barred


def _click_loss(
    network: ClickNet, sample: dict[str, Array], barred: list[int], rng: np.random.Generator
) -> Tensor:
    outputs = network.all_outputs(*map(_tensor, _augmented_inputs(sample, rng).values()))
    nodes = len(sample["nodes"])  # a tiny graph's inputs are padded
    inside = _tensor(sample["inside"])
    known = _tensor(sample["known"])
    *earlier, last = (_mask_loss(logits[:nodes], inside, known) for logits in outputs.round_logits)
    border_loss = _border_loss(outputs.joined[:nodes], sample, barred)
    return last + EARLIER_ROUND_WEIGHT * sum(earlier) + BORDER_LOSS_WEIGHT * border_loss


def _augmented_inputs(sample: dict[str, Array], rng: np.random.Generator) -> dict[str, Array]:
    """As a camera, a coloured cloud or a bare one would give them."""
    richness = 0.0 if sample["on_lidar"][0] else rng.random()
    nodes = sample["nodes"]
    if richness < COLOURLESS_CHANCE:
        nodes[:, cell_graph.COLOUR] = 0
        nodes[:, cell_graph.TEXTURE] = 0
        nodes[:, cell_graph.HAS_COLOUR] = 0
    nodes[:, cell_graph.COLOUR] *= np.exp(rng.normal(0, LOG_EXPOSURE_STD))
    image_features = sample["looks"].astype(np.float32) if richness > IMAGELESS_CHANCE else None
    return cell_graph.network_inputs(nodes, sample["graph"], image_features)


def _mask_loss(logits: Tensor, inside: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy over the nodes, and one minus the soft IoU over the points."""
    truth = inside / known.clamp(min=1)
    cross_entropy = F.binary_cross_entropy_with_logits(logits, truth, weight=known.clamp(max=1))
    chance = logits.sigmoid()
    intersection = (chance * inside).sum()
    union = (chance * known).sum() + inside.sum() - intersection
    return CROSS_ENTROPY_WEIGHT * cross_entropy + 1 - intersection / union


def _border_loss(joined: Tensor, sample: dict[str, Array], barred: list[int]) -> Tensor:
    """An edge counts if both ends are labelled, and not both are of classes that are left out."""
    things = sample["things"]
    graph = sample["graph"]
    is_allowed = ~np.isin(sample["classes"], barred)
    is_labelled = things > 0
    counts = is_labelled[:, None] & is_labelled[graph] & (is_allowed[:, None] | is_allowed[graph])
    same_thing = things[:, None] == things[graph]
    weights = counts * np.where(same_thing, 1.0, CROSSING_EDGE_WEIGHT)
    return F.binary_cross_entropy_with_logits(
        joined, _tensor(same_thing).float(), weight=_tensor(weights).float()
    )


def _tensor(array: Array) -> Tensor:
    return torch.from_numpy(array).to(device())
