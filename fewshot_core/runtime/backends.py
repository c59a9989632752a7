"""Chooses the back end for a network."""

import logging
from typing import get_args

import numpy as np

from fewshot_core.errors import BackendError, InputError
from fewshot_core.runtime.engine import Backend, Engine, Network
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.runtime.quantise import quantised
from fewshot_core.runtime.tensorrt import TensorRtEngine

log = logging.getLogger(__name__)
TOLERANCE = 0.03  # mean error over mean size: TF32 and near ties among neighbours stay well below it


def open_engine(network: Network, backend: Backend = "auto", threads: int = 0) -> Engine:
    """`auto` takes the fastest back end that works. A named one that does not work is an error."""
    if backend not in get_args(Backend):
        raise InputError(f"There is no back end {backend!r}. Choose one of {', '.join(get_args(Backend))}.")
    fastest_first: list[Backend] = ["tensorrt", "cuda", "cpu"] if backend == "auto" else [backend]
    refusals: list[str] = []
    for candidate in fastest_first:
        try:
            engine = _open(network, candidate, threads)
        except BackendError as error:
            refusals.append(f"Not {candidate}: {error}.")
        else:
            reason = " ".join(refusals) or ("It is the fastest." if backend == "auto" else "It was asked for.")
            log.info("%s runs on %s. %s", network.name, candidate, reason)
            return engine
    raise BackendError(f"{network.name} cannot run. {' '.join(refusals)}")


def _open(network: Network, backend: Backend, threads: int) -> Engine:
    if backend == "cpu":
        return OnnxRuntimeEngine(quantised(network) if network.eight_bit_on_cpu else network, "cpu", threads)
    engine = TensorRtEngine(network) if backend == "tensorrt" else OnnxRuntimeEngine(network, "cuda", threads)
    _compare_with_cpu(engine, network)
    return engine


def _compare_with_cpu(engine: Engine, network: Network) -> None:
    found = engine.run(**network.sample)
    for name, expected in OnnxRuntimeEngine(network).run(**network.sample).items():
        error = abs(found[name] - expected).mean() / (abs(expected).mean() + np.finfo(np.float32).tiny)
        if not error <= TOLERANCE:
            raise BackendError(f"its output {name!r} differs from the CPU's by {error:.0%} on the stored sample")
