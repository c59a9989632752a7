"""Chooses the back end for a network."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from threading import Lock, Thread
from typing import get_args

import numpy as np

from fewshot_core.arrays import Array
from fewshot_core.errors import BackendError, InputError
from fewshot_core.runtime.engine import Backend, Engine, Network
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.runtime.tensorrt import TensorRtEngine, gpu_libraries

log = logging.getLogger(__name__)
TOLERANCE = 0.03  # mean error over mean size: float16, TF32 and near ties among neighbours stay well below it
_building = Lock()  # builds time their kernels, so they take turns


def open_engine(network: Network, backend: Backend = "auto", threads: int = 0) -> Engine:
    """`auto` takes the fastest back end that works. A named one that does not work is an error."""
    if backend not in get_args(Backend):
        raise InputError(
            f"There is no back end {backend!r}. Choose one of {', '.join(get_args(Backend))}."
        )
    if backend != "auto":
        return _first_working(network, [backend], threads, ["It was asked for."])
    try:
        gpu_libraries()
    except BackendError as error:
        return _first_working(network, ["cuda", "cpu"], threads, [f"Not tensorrt: {error}."])
    return UpgradingEngine(
        network,
        _first_working(network, ["cuda", "cpu"], threads, ["TensorRT is being made ready."]),
    )


class UpgradingEngine:
    """Serves from ONNX Runtime while TensorRT builds, and for good if that fails."""

    def __init__(self, network: Network, meanwhile: Engine) -> None:
        self._engine = meanwhile
        self.upgrade = Thread(target=self._upgrade, args=[network])
        self.upgrade.start()

    @property
    def backend(self) -> str:
        return self._engine.backend

    def run(self, **inputs: Array) -> dict[str, Array]:
        return self._engine.run(**inputs)

    def _upgrade(self, network: Network) -> None:
        try:
            with _building:
                self._engine = _open(network, "tensorrt", 0)
        except (
            Exception
        ) as error:  # nobody waits on this thread, so whatever goes wrong must be told here
            log.warning("%s stays on %s. Not tensorrt: %s.", network.name, self.backend, error)
        else:
            log.info("%s now runs on tensorrt, the fastest.", network.name)


def _first_working(
    network: Network, candidates: Sequence[Backend], threads: int, reasons: list[str]
) -> Engine:
    for candidate in candidates:
        try:
            engine = _open(network, candidate, threads)
        except BackendError as error:
            reasons = [*reasons, f"Not {candidate}: {error}."]
        else:
            _say_once(f"The networks run on {candidate}. {' '.join(reasons)}")
            return engine
    raise BackendError(f"{network.name} cannot run. {reasons[-1]}")


@cache
def _say_once(message: str) -> None:
    """A model has up to eight networks, which mostly fare alike."""
    log.info("%s", message)


def _open(network: Network, backend: Backend, threads: int) -> Engine:
    if backend == "cpu":
        return OnnxRuntimeEngine(network, "cpu", threads)
    engine = (
        TensorRtEngine(network)
        if backend == "tensorrt"
        else OnnxRuntimeEngine(network, "cuda", threads)
    )
    _compare_with_cpu(engine, network)
    return engine


def _compare_with_cpu(engine: Engine, network: Network) -> None:
    found = engine.run(**network.sample)
    for name, expected in (
        OnnxRuntimeEngine(replace(network, tolerates_rounding=False)).run(**network.sample).items()
    ):
        error = abs(found[name] - expected).mean() / (
            abs(expected).mean() + np.finfo(np.float32).tiny
        )
        if not error <= TOLERANCE:
            raise BackendError(
                f"its output {name!r} differs from the CPU's by {error:.0%} on the stored sample"
            )
