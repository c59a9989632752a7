"""Builds TensorRT plans from ONNX, and keeps them: a build takes minutes on a Jetson."""

import hashlib
import logging
import os
import threading
import time
from pathlib import Path
from typing import Any

from fewshot_core.errors import BackendError
from fewshot_core.runtime.engine import Network

log = logging.getLogger(__name__)
SECONDS_BETWEEN_REPORTS = 5


def build_plan(trt: Any, logger: Any, network: Network) -> bytes:
    """`trt` is the tensorrt module. Precision is the ONNX file's own, which works on TensorRT 10 and 11 alike."""
    if not threading.main_thread().is_alive():
        raise BackendError("its build was cancelled, as the program is ending")
    builder = trt.Builder(logger)
    definition = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(definition, logger)
    if not parser.parse(network.onnx):
        raise BackendError(f"TensorRT cannot read {network.name}.onnx: {parser.get_error(0)}")
    config, profile = builder.create_builder_config(), builder.create_optimization_profile()
    for name, shapes in network.shapes.items():
        profile.set_shape(name, *shapes)
    config.add_optimization_profile(profile)
    config.progress_monitor = _progress_monitor(trt, network.name)
    plan = builder.build_serialized_network(definition, config)
    if plan is None:
        raise BackendError(f"TensorRT could not build {network.name}; its log above says why")
    return bytes(plan)


def load_engine(
    trt: Any, logger: Any, runtime: Any, network: Network, gpu: str, cache: Path
) -> Any:
    """The cached engine, or a new one if there is none or TensorRT refuses it."""
    key = hashlib.sha256(
        network.onnx + repr((trt.__version__, gpu, network.shapes)).encode()
    ).hexdigest()
    path = cache / f"{network.name}-{key[:24]}.plan"
    if path.exists() and (engine := runtime.deserialize_cuda_engine(path.read_bytes())) is not None:
        return engine
    log.info(
        "Building the TensorRT engine for %s on %s. This happens once and can take minutes.",
        network.name,
        gpu,
    )
    plan = build_plan(trt, logger, network)
    if (engine := runtime.deserialize_cuda_engine(plan)) is None:
        raise BackendError(f"TensorRT refused the engine that it built for {network.name}")
    cache.mkdir(parents=True, exist_ok=True)
    (part := path.with_suffix(f".{os.getpid()}.part")).write_bytes(plan)
    part.replace(path)
    return engine


def _progress_monitor(trt: Any, name: str) -> Any:
    class Monitor(trt.IProgressMonitor):
        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self._steps: dict[str, int] = {}
            self._reported = time.monotonic()

        def phase_start(self, phase: str, _parent: str | None, steps: int) -> None:
            self._steps[phase] = steps

        def step_complete(self, phase: str, step: int) -> bool:
            if time.monotonic() - self._reported >= SECONDS_BETWEEN_REPORTS:
                self._reported = time.monotonic()
                log.info(
                    "Building %s: %s, step %d of %d.", name, phase, step + 1, self._steps[phase]
                )
            return threading.main_thread().is_alive()  # False cancels the build

        def phase_finish(self, phase: str) -> None:
            pass

    return Monitor()
