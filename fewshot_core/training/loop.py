"""The training loop: seeded, resumable, on a CPU or GPU, alone or under torchrun."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from rich.progress import track
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed, nn

from fewshot_core.settings import Settings

log = logging.getLogger(__name__)
SECONDS_BETWEEN_CHECKPOINTS = 60
Loss = Callable[
    [np.random.Generator, float], Tensor
]  # this step's randomness and the share of steps done


class Schedule(Settings):
    steps: NonNegativeInt
    batch: PositiveInt
    rate: PositiveFloat = 2e-3
    decay: float = 0.05
    optimiser: Literal["muon", "adam"] = "muon"
    halve_every: PositiveInt | None = None  # otherwise the rate warms up, then falls in a line

    def factor(self, step: int) -> float:
        if self.halve_every:
            return math.pow(0.5, step // self.halve_every)
        return min((step + 1) / (0.03 * self.steps + 1), 1.0, 1.4 * (1 - step / self.steps))


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def mixed_precision() -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    native = (
        torch.cuda.is_bf16_supported()
        if device().type == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(device().type, torch.bfloat16, enabled=native)


def fit(
    network: nn.Module,
    loss: Loss,
    schedule: Schedule,
    checkpoint: Path,
    seed: int,
    slow: Iterable[nn.Parameter] = (),
) -> None:
    """Train to the end of the schedule, from the checkpoint if there is one. `slow` learns at a tenth of the rate."""
    _join_peers()
    network.to(device()).train()
    optimisers = _optimisers(network, schedule, set(slow))
    first = _resume(network, optimisers, checkpoint) if checkpoint.exists() else 0
    losses, saved = [], time.monotonic()
    for step in track(range(first, schedule.steps), checkpoint.stem, disable=rank() > 0):
        value = loss(np.random.default_rng([seed, rank(), step]), step / schedule.steps)
        _descend(network, value, optimisers, schedule.factor(step))
        losses.append(value.item())
        if rank() == 0 and (
            time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS or step + 1 == schedule.steps
        ):
            _save(network, optimisers, step + 1, checkpoint)
            log.info(
                "%s: step %d of %d, loss %.4f",
                checkpoint.stem,
                step + 1,
                schedule.steps,
                np.mean(losses),
            )
            losses, saved = [], time.monotonic()
    if distributed.is_initialized():
        for statistics in network.buffers():  # each process has kept its own
            distributed.broadcast(statistics, src=0)
    network.eval()


def _join_peers() -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
        distributed.init_process_group("nccl" if device().type == "cuda" else "gloo")


def _optimisers(
    network: nn.Module, schedule: Schedule, slow: set[nn.Parameter]
) -> list[torch.optim.Optimizer]:
    def groups(parameters: list[nn.Parameter], decay: float) -> list[dict[str, object]]:
        return [
            {"params": chosen, "peak": schedule.rate * pace, "weight_decay": decay}
            for pace, is_slow in [(1.0, False), (0.1, True)]
            if (chosen := [p for p in parameters if (p in slow) == is_slow])
        ]

    trained = [p for p in network.parameters() if p.requires_grad]
    matrices = [p for p in trained if p.ndim == 2 and min(p.shape) > 4]
    others = groups([p for p in trained if not any(p is matrix for matrix in matrices)], decay=0.0)
    if schedule.optimiser == "adam":
        return [torch.optim.AdamW(groups(matrices, schedule.decay) + others)]
    muon = torch.optim.Muon(groups(matrices, schedule.decay), adjust_lr_fn="match_rms_adamw")
    return [muon, torch.optim.AdamW(others)]


def _descend(
    network: nn.Module, loss: Tensor, optimisers: list[torch.optim.Optimizer], factor: float
) -> None:
    network.zero_grad()
    loss.backward()
    if distributed.is_initialized():
        for parameter in filter(lambda p: p.requires_grad, network.parameters()):
            parameter.grad = (
                torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            )
            distributed.all_reduce(parameter.grad.div_(distributed.get_world_size()))
    nn.utils.clip_grad_norm_(network.parameters(), 2.0, error_if_nonfinite=True)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * factor
        optimiser.step()


def _save(
    network: nn.Module, optimisers: list[torch.optim.Optimizer], step: int, checkpoint: Path
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()} | {
        "step": torch.tensor(step)
    }
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    save_file(
        {name: value.contiguous() for name, value in tensors.items()},
        checkpoint.with_suffix(".part"),
    )
    checkpoint.with_suffix(".part").replace(checkpoint)


def _resume(network: nn.Module, optimisers: list[torch.optim.Optimizer], checkpoint: Path) -> int:
    tensors = load_file(checkpoint)
    network.load_state_dict(under("network/", tensors))
    for number, optimiser in enumerate(optimisers):
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in under(f"{number}/", tensors).items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = value
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(tensors["step"])


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name.removeprefix(prefix): value
        for name, value in tensors.items()
        if name.startswith(prefix)
    }
