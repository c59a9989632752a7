"""Networks on ONNX Runtime, on the CPU or through its CUDA provider."""

from typing import Literal

import onnxruntime

from fewshot_core.arrays import Array
from fewshot_core.errors import BackendError
from fewshot_core.runtime.engine import Network

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class OnnxRuntimeEngine:
    def __init__(
        self, network: Network, backend: Literal["cpu", "cuda"] = "cpu", threads: int = 0
    ) -> None:
        self.backend: str = backend
        self._name, provider = network.name, PROVIDERS[backend]
        if provider not in onnxruntime.get_available_providers():
            raise BackendError(
                "this ONNX Runtime has no CUDA provider (install onnxruntime-gpu in its place)"
            )
        if network.tolerates_rounding:
            from fewshot_core.runtime.precision import for_cpu, for_gpu  # slow to import

            network = for_cpu(network) if backend == "cpu" else for_gpu(network)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = (
            False  # it would keep a plan for each shape, and every view has its own
        )
        options.add_session_config_entry(
            "session.intra_op.allow_spinning", "0"
        )  # leave idle cores to the robot
        try:
            self._session = onnxruntime.InferenceSession(network.onnx, options, [provider])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise BackendError(f"ONNX Runtime cannot load {network.name}.onnx: {error}") from error
        if provider not in self._session.get_providers():
            raise BackendError(
                "ONNX Runtime's CUDA provider did not start (check the driver, CUDA and cuDNN)"
            )
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, **inputs: Array) -> dict[str, Array]:
        try:
            return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))
        except Exception as error:
            raise BackendError(f"ONNX Runtime failed to run {self._name}: {error}") from error
