"""Trains the cutter on sampled clicks."""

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
from fewshot_core.scenes import click_graph
from fewshot_core.training.loop import Schedule, device, fit
from fewshot_core.training.scenes.click_samples import SIMULATED


class Clicks(Schedule):
    per_view: PositiveInt = 8
    simulated_views: NonNegativeInt = 900


def train_cutter(
    cutter: ClickNet,
    files: Sequence[Path],
    classes: Sequence[str],
    left_out: set[str],
    schedule: Clicks,
    checkpoint: Path,
    seed: int,
) -> None:
    barred = [k for k, name in enumerate(classes) if name in left_out]
    barred += [-k for k, names in enumerate(SIMULATED.values(), 1) if left_out & set(names)]
    if all(load_file(file)["clicked_class"][0] in barred for file in files):
        raise InputError(
            "Every thing that could be clicked is of a class that is left out. Leave fewer out."
        )

    def draw(rng: np.random.Generator) -> dict[str, Array]:
        while (sample := load_file(files[int(rng.integers(len(files)))]))["clicked_class"][
            0
        ] in barred:
            pass
        return sample

    def loss(rng: np.random.Generator, _progress: float) -> Tensor:
        return torch.stack(
            [_error(cutter, draw(rng), barred, rng) for _ in range(schedule.batch)]
        ).mean()

    fit(cutter, loss, schedule, checkpoint, seed)


def _error(
    cutter: ClickNet, sample: dict[str, Array], barred: list[int], rng: np.random.Generator
) -> Tensor:
    form = 0.0 if sample["on_lidar"][0] else rng.random()
    nodes = sample["nodes"]
    graph = sample["graph"]
    if form < 0.2:
        nodes[:, click_graph.COLOUR], nodes[:, [click_graph.TEXTURE, click_graph.HAS_COLOUR]] = 0, 0
    nodes[:, click_graph.COLOUR] *= np.exp(rng.normal(0, 0.2))
    inputs = click_graph.cutter_inputs(
        nodes, graph, sample["looks"].astype(np.float32) if form > 0.35 else None
    )
    guesses, joined, _ = cutter.reason(*map(_tensor, inputs.values()))

    inside, known = _tensor(sample["inside"]), _tensor(sample["known"])
    errors = [_mask_error(logits[: len(nodes)], inside, known) for logits in guesses]
    things, allowed = sample["things"], ~np.isin(sample["classes"], barred)
    judged = (things[:, None] > 0) & (things[graph] > 0) & (allowed[:, None] | allowed[graph])
    same = things[:, None] == things[graph]
    border_error = F.binary_cross_entropy_with_logits(
        joined[: len(nodes)], _tensor(same).float(), _tensor(judged * (3.0 - 2 * same)).float()
    )
    return errors[-1] + 0.2 * sum(errors[:-1]) + 2 * border_error


def _mask_error(logits: Tensor, inside: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy over the nodes, and one minus the soft IoU over the points."""
    chance = logits.sigmoid()
    both = (chance * inside).sum()
    entropy = F.binary_cross_entropy_with_logits(
        logits, inside / known.clamp(min=1), known.clamp(max=1)
    )
    return 2 * entropy + 1 - both / ((chance * known).sum() + inside.sum() - both)


def _tensor(array: Array) -> Tensor:
    return torch.from_numpy(array).to(device())
