"""The training loop: seeded, resumable, on a CPU or GPU, alone or under torchrun."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from rich.progress import track
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed, nn
from torch.optim import Optimizer

from fewshot_core.errors import InputError
from fewshot_core.settings import Settings
from fewshot_core.training.muon import Muon

log = logging.getLogger(__name__)
SECONDS_BETWEEN_CHECKPOINTS = 60
WARM_UP_SHARE = 0.03  # of the steps
DECAY_SLOPE = 1.4  # the rate falls to zero over the last 1 / 1.4 of the steps
SLOW_RATE_FACTOR = 0.1
MAX_GRADIENT_NORM = 2.0
MIN_MATRIX_SIDE = 5  # a thinner weight is trained like a bias: by Adam, without decay

# Takes this step's randomness, and the share of the steps that is done.
Loss = Callable[[np.random.Generator, float], Tensor]


class Schedule(Settings):
    steps: NonNegativeInt
    batch: PositiveInt
    rate: PositiveFloat = 2e-3
    decay: float = 0.05  # of the weights
    optimiser: Literal["muon", "adam"] = "muon"
    halve_every: PositiveInt | None = None  # steps; otherwise the rate warms up, then falls

    def factor(self, step: int) -> float:
        """Of the learning rate."""
        if self.halve_every:
            return math.pow(0.5, step // self.halve_every)
        warming_up = (step + 1) / (WARM_UP_SHARE * self.steps + 1)
        falling = DECAY_SLOPE * (1 - step / self.steps)
        return min(warming_up, 1.0, falling)


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def mixed_precision() -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device().type == "cuda":
        is_native = torch.cuda.is_bf16_supported()
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device().type, torch.bfloat16, enabled=is_native)


def fit(
    network: nn.Module,
    loss: Loss,
    schedule: Schedule,
    checkpoint: Path,
    seed: int,
    slow: Iterable[nn.Parameter] = (),
) -> None:
    """Train to the end of the schedule, from the checkpoint if there is one.

    The `slow` parameters learn at SLOW_RATE_FACTOR of the rate.
    """
    _join_peers()
    network.to(device()).train()
    optimisers = _optimisers(network, schedule, set(slow))
    first_step = _resume(network, optimisers, checkpoint) if checkpoint.exists() else 0
    losses = []
    saved_at = time.monotonic()
    for step in track(range(first_step, schedule.steps), checkpoint.stem, disable=rank() > 0):
        rng = np.random.default_rng([seed, rank(), step])
        value = loss(rng, step / schedule.steps)
        _descend(network, value, optimisers, schedule.factor(step))
        losses.append(value.item())
        done = step + 1
        is_due = time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS
        if rank() == 0 and (is_due or done == schedule.steps):
            _save(network, optimisers, done, checkpoint)
            progress = f"step {done} of {schedule.steps}"
            recent = f"loss {np.mean(losses):.4f} over {len(losses)} steps"
            log.info("%s: %s, %s", checkpoint.stem, progress, recent)
            losses.clear()
            saved_at = time.monotonic()
    if distributed.is_initialized():
        for statistics in network.buffers():  # each process has kept its own
            distributed.broadcast(statistics, src=0)
    network.eval()


def load_weights(network: nn.Module, path: Path, prefix: str) -> None:
    """From the tensors of a safetensors file whose names start with the prefix."""
    try:
        network.load_state_dict(under(prefix, load_file(path)))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise InputError(
            f"{path} holds no weights for this network."
            " Give the weights.safetensors of a model of the same kind."
        ) from error


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with the prefix, without it."""
    return {
        name.removeprefix(prefix): value
        for name, value in tensors.items()
        if name.startswith(prefix)
    }


def _join_peers() -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
        distributed.init_process_group("nccl" if device().type == "cuda" else "gloo")


def _optimisers(network: nn.Module, schedule: Schedule, slow: set[nn.Parameter]) -> list[Optimizer]:
    def groups(parameters: list[nn.Parameter], decay: float) -> list[dict[str, Any]]:
        by_rate = [
            (schedule.rate, [one for one in parameters if one not in slow]),
            (schedule.rate * SLOW_RATE_FACTOR, [one for one in parameters if one in slow]),
        ]
        return [
            {"params": members, "peak": rate, "weight_decay": decay}
            for rate, members in by_rate
            if members
        ]

    trained = [one for one in network.parameters() if one.requires_grad]
    matrices = groups([one for one in trained if _is_matrix(one)], schedule.decay)
    others = groups([one for one in trained if not _is_matrix(one)], decay=0.0)
    if schedule.optimiser == "adam":
        return [torch.optim.AdamW(matrices + others)]
    return [Muon(matrices), torch.optim.AdamW(others)]


def _is_matrix(parameter: nn.Parameter) -> bool:
    return parameter.ndim == 2 and min(parameter.shape) >= MIN_MATRIX_SIDE


def _descend(network: nn.Module, loss: Tensor, optimisers: list[Optimizer], factor: float) -> None:
    network.zero_grad()
    loss.backward()
    if distributed.is_initialized():
        _average_gradients(network)
    nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM, error_if_nonfinite=True)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * factor
        optimiser.step()


def _average_gradients(network: nn.Module) -> None:
    for parameter in network.parameters():
        if not parameter.requires_grad:
            continue
        if parameter.grad is None:  # another process may have one
            parameter.grad = torch.zeros_like(parameter)
        parameter.grad /= distributed.get_world_size()
        distributed.all_reduce(parameter.grad)


def _save(network: nn.Module, optimisers: list[Optimizer], step: int, checkpoint: Path) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    tensors["step"] = torch.tensor(step)
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    partial = checkpoint.with_suffix(".part")
    save_file({name: value.contiguous() for name, value in tensors.items()}, partial)
    partial.replace(checkpoint)


def _resume(network: nn.Module, optimisers: list[Optimizer], checkpoint: Path) -> int:
    """Returns the number of steps that are done."""
    tensors = load_file(checkpoint)
    network.load_state_dict(under("network/", tensors))
    for number, optimiser in enumerate(optimisers):
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in under(f"{number}/", tensors).items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = value
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(tensors["step"])
