"""Networks on TensorRT, with pycuda for memory and the stream."""

import importlib
import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from fewshot_core.arrays import Array
from fewshot_core.errors import BackendError
from fewshot_core.runtime.engine import Network, Shape
from fewshot_core.runtime.tensorrt_plans import load_engine

OLDEST = 10


class TensorRtEngine:
    backend = "tensorrt"

    def __init__(self, network: Network) -> None:
        from fewshot_core.runtime.precision import for_gpu  # slow to import

        trt, self._cuda = gpu_libraries()
        self._name, self._lock = network.name, threading.Lock()
        try:
            self._cuda.init()
            gpu = self._cuda.Device(0)
            self._context = gpu.retain_primary_context()  # the one that TensorRT itself uses
            with _current(self._context):
                self._held = [
                    _Execution(
                        trt,
                        self._cuda,
                        for_gpu(network),
                        f"{gpu.name()} {gpu.compute_capability()}",
                    )
                ]
        except (self._cuda.Error, OSError) as error:
            raise BackendError(f"CUDA could not set up {network.name}: {error}") from error
        weakref.finalize(self, _release, self._context, self._lock, self._held)

    def run(self, **inputs: Array) -> dict[str, Array]:
        try:
            with self._lock, _current(self._context):
                return self._held[0].run(inputs)
        except self._cuda.Error as error:
            raise BackendError(f"CUDA failed to run {self._name}: {error}") from error


class _Buffer:
    """Pinned host memory and device memory for one tensor, allocated once at its largest shape."""

    def __init__(self, cuda: Any, largest: Shape, dtype: Any) -> None:
        self._host = cuda.pagelocked_empty(math.prod(largest), dtype)
        self.device = cuda.mem_alloc(self._host.nbytes)

    def host(self, shape: Shape) -> Array:
        return self._host[: math.prod(shape)].reshape(shape)


class _Execution:
    """All that lives on the GPU for one network. Used and freed only while its CUDA context is current."""

    def __init__(self, trt: Any, cuda: Any, network: Network, gpu: str) -> None:
        self._cuda, self._name = cuda, network.name
        logger = trt.Logger(trt.Logger.WARNING)
        runtime = trt.Runtime(logger)
        engine = load_engine(
            trt, logger, runtime, network, gpu, user_cache_path("fewshot") / "engines"
        )
        self._context, self._stream = engine.create_execution_context(), cuda.Stream()
        self._check(
            self._context is not None, "make an execution context (is the GPU's memory full?)"
        )
        self._parents = (logger, runtime, engine)  # they must outlive the context

        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        self._outputs = [
            name for name in names if engine.get_tensor_mode(name) == trt.TensorIOMode.OUTPUT
        ]
        self._set_shapes({name: largest for name, (_, _, largest) in network.shapes.items()})
        self._buffers = {
            name: _Buffer(cuda, self._shape(name), trt.nptype(engine.get_tensor_dtype(name)))
            for name in names
        }
        for name, buffer in self._buffers.items():
            self._check(self._context.set_tensor_address(name, int(buffer.device)), f"bind {name}")

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        self._set_shapes({name: array.shape for name, array in inputs.items()})
        for name, array in inputs.items():
            staged = self._buffers[name].host(array.shape)
            np.copyto(staged, array)
            self._cuda.memcpy_htod_async(self._buffers[name].device, staged, self._stream)
        self._check(self._context.execute_async_v3(self._stream.handle), "start a run")
        outputs = {name: self._buffers[name].host(self._shape(name)) for name in self._outputs}
        for name, staged in outputs.items():
            self._cuda.memcpy_dtoh_async(staged, self._buffers[name].device, self._stream)
        self._stream.synchronize()
        return {name: np.array(staged) for name, staged in outputs.items()}

    def _set_shapes(self, shapes: dict[str, Shape]) -> None:
        for name, shape in shapes.items():
            self._check(
                self._context.set_input_shape(name, shape), f"take the shape {shape} for {name}"
            )

    def _shape(self, name: str) -> Shape:
        return tuple(self._context.get_tensor_shape(name))

    def _check(self, succeeded: bool, step: str) -> None:
        if not succeeded:
            raise BackendError(f"TensorRT could not {step} in {self._name}")


def gpu_libraries() -> tuple[Any, Any]:
    try:
        trt, cuda = importlib.import_module("tensorrt"), importlib.import_module("pycuda.driver")
    except ImportError as error:
        raise BackendError(
            f"TensorRT and pycuda are not both installed ({error}; see docs/backends.md)"
        ) from error
    if int(trt.__version__.split(".")[0]) < OLDEST:
        raise BackendError(
            f"TensorRT {trt.__version__} is too old (install {OLDEST} or later; JetPack 6.1 has it)"
        )
    return trt, cuda


@contextmanager
def _current(context: Any) -> Iterator[None]:
    """ROS calls from any thread, and a context left pushed aborts the process at exit."""
    context.push()
    try:
        yield
    finally:
        context.pop()


def _release(context: Any, lock: threading.Lock, held: list[_Execution]) -> None:
    with lock, _current(context):
        held.clear()
