"""Fit the scorer that tells which way is up, on real views and simulated places."""

import json
from itertools import chain
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.nn.utils.rnn import pad_sequence

from fewshot_core.paths import check_new
from fewshot_core.training.up.samples import UpSample, real_sights, sample_of, simulated_sights

HIDDEN_WIDTHS = (48, 24)
BATCH_SIZE = 256
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.1
DROPOUT = 0.1
DECIMALS = 3
CREDIT = "NYU Depth v2 (Silberman et al., ECCV 2012), and simulated rooms and streets"

# How sensors are mounted and files are saved is in no data set, so these priors are set and not
# fitted. Each changes the outcome of some validation view or test. An upright sensor has 0.
SHAPE_WEIGHT = 1.4  # of the perceptron's logits against them
LOG_ODDS = {
    "stated": 4.0,  # by TF or a mount
    "as_before": 2.0,  # as in the last view
    # A cloud in a sensor's own frame.
    "looking_down": -2.5,
    "turned_over": -4.5,  # on its side, upside down or looking up
    "hanging_lidar": -5.5,  # it is rare, and a bare ceiling is much like a floor
    "below_all": -5.0,  # the sensor sees nothing lower than itself
    # A cloud whose frame is level already, usually with z up.
    "y_up": -1.5,
    "other_axis": -6.0,
    "camera_like": -4.0,  # it lies in a cone along z, as a map seldom does
}


def train(views: Path, out: Path, simulated: int = 6000, steps: int = 8000, seed: int = 0) -> None:
    """VIEWS is a folder of level RGB-D views. OUT is the new JSON file."""
    check_new(out)
    rng = np.random.default_rng(seed)
    sights = chain(real_sights(views, rng), simulated_sights(simulated, rng))
    samples = list(filter(None, (sample_of(sight, rng) for sight in sights)))
    card = {
        "trained_on": CREDIT,
        "command": f"python -m fewshot_core.training.up {views.parent.name}/{views.name}"
        f" {out.name} --simulated {simulated} --steps {steps} --seed {seed}",
        "samples": len(samples),
        "shape_weight": SHAPE_WEIGHT,
        "log_odds": LOG_ODDS,
        "layers": fit(samples, steps, seed),
    }
    out.write_text(json.dumps(card, separators=(",", ":")) + "\n")


def fit(samples: list[UpSample], steps: int, seed: int) -> list[dict[str, object]]:
    torch.manual_seed(seed)
    profiles = [torch.tensor(sample.profiles, dtype=torch.float32) for sample in samples]
    inputs = pad_sequence(profiles, batch_first=True)
    is_padding = (inputs == 0).all(2)
    answers = torch.tensor([sample.answer for sample in samples])
    has_plane = torch.tensor([sample.is_floor is not None for sample in samples])
    is_floor = torch.tensor([float(bool(sample.is_floor)) for sample in samples])

    network = _perceptron(inputs.shape[2])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(samples), (BATCH_SIZE,))
        up_logits, floor_logits = network(inputs[batch]).unbind(2)
        up_logits = up_logits.masked_fill(is_padding[batch], -torch.inf)
        floor_logit = floor_logits[torch.arange(BATCH_SIZE), answers[batch]]
        up_loss = cross_entropy(up_logits, answers[batch])
        floor_loss = binary_cross_entropy_with_logits(
            floor_logit, is_floor[batch], weight=has_plane[batch].float()
        )
        optimiser.zero_grad()
        torch.autograd.backward(up_loss + floor_loss)
        optimiser.step()
        schedule.step()
    layers = [layer for layer in network if isinstance(layer, nn.Linear)]
    return [{"weight": _rounded(layer.weight), "bias": _rounded(layer.bias)} for layer in layers]


def _perceptron(features: int) -> nn.Sequential:
    first, second = HIDDEN_WIDTHS
    return nn.Sequential(
        nn.Linear(features, first),
        nn.ReLU(),
        nn.Dropout(DROPOUT),
        nn.Linear(first, second),
        nn.ReLU(),
        nn.Linear(second, 2),
    )


def _rounded(values: Tensor) -> object:
    return values.detach().double().numpy().round(DECIMALS).tolist()


if __name__ == "__main__":
    typer.run(train)
