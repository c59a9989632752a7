"""Stand-ins for tensorrt and pycuda.driver. They compute on the CPU, and enforce CUDA's rules."""

import json
import threading
from types import SimpleNamespace

import numpy as np
import onnxruntime


class Cuda:
    class Error(Exception):
        pass

    def __init__(self):
        self.memory = {}
        self.pinned = []
        self.freed_without_context = 0
        self.initialised = False
        self._thread = threading.local()

    @property
    def depth(self):
        return getattr(self._thread, "depth", 0)

    def require_context(self):
        assert self.depth, "no CUDA context is current on this thread"

    def get_version(self):
        return 12, 6, 0

    def init(self):
        self.initialised = True

    def Device(self, _):
        assert self.initialised
        context = SimpleNamespace(push=lambda: self._step(1), pop=lambda: self._step(-1))
        return SimpleNamespace(
            name=lambda: "Fake",
            compute_capability=lambda: (8, 7),
            retain_primary_context=lambda: context,
        )

    def _step(self, change):
        self._thread.depth = self.depth + change

    def Stream(self):
        self.require_context()
        return Stream(self)

    def pagelocked_empty(self, size, dtype):
        self.require_context()
        self.pinned.append(np.empty(size, dtype))
        return self.pinned[-1]

    def mem_alloc(self, size):
        self.require_context()
        return Allocation(self, size)

    def memcpy_htod_async(self, device, host, stream):
        self._check_copy(device, host)
        stream.work.append(lambda: self.memory.update({int(device): host.tobytes()}))

    def memcpy_dtoh_async(self, host, device, stream):
        self._check_copy(device, host)
        stream.work.append(
            lambda: np.copyto(
                host, np.frombuffer(self.memory[int(device)], host.dtype).reshape(host.shape)
            )
        )

    def _check_copy(self, device, host):
        self.require_context()
        assert host.nbytes <= device.size
        assert any(host.base is pinned for pinned in self.pinned), (
            "an asynchronous copy needs pinned memory"
        )


class Allocation:
    def __init__(self, cuda, size):
        self._cuda, self.size = cuda, size
        cuda.memory[int(self)] = b""

    def __int__(self):
        return id(self)

    def __del__(self):
        self._cuda.freed_without_context += not self._cuda.depth
        del self._cuda.memory[int(self)]


class Stream:
    """Nothing happens until it is synchronised."""

    def __init__(self, cuda):
        self._cuda, self.work = cuda, []
        self.handle = self.work

    def synchronize(self):
        self._cuda.require_context()
        while self.work:
            self.work.pop(0)()


class TensorRt:
    NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)
    MemoryPoolType = SimpleNamespace(WORKSPACE="workspace")
    BuilderFlag = SimpleNamespace(TF32="tf32")
    TensorIOMode = SimpleNamespace(INPUT="in", OUTPUT="out")

    class IProgressMonitor:
        pass

    class ILogger:
        ERROR = 1
        WARNING = 2

    def __init__(self, cuda):
        self.__version__ = "10.3.0"
        self.cuda = cuda
        self.builds = 0
        self.error = 0.0  # added to every output
        self.build_error = None
        self.flags = {"tf32"}
        self.memory_limits = {}
        self.may_build = threading.Event()
        self.may_build.set()

    def Builder(self, logger):
        self.cuda.require_context()
        ranges = {}
        profile = SimpleNamespace(set_shape=lambda name, *shapes: ranges.update({name: shapes}))

        def build(network, config):
            self.may_build.wait()
            config.progress_monitor.phase_start("Timing kernels", None, 2)
            if not config.progress_monitor.step_complete("Timing kernels", 0):
                return None
            if self.build_error:
                logger.log(self.ILogger.ERROR, self.build_error)
                return None
            self.builds += 1
            return json.dumps(config.ranges).encode() + b"\n" + network.onnx

        config = SimpleNamespace(
            add_optimization_profile=lambda _: setattr(config, "ranges", ranges),
            set_memory_pool_limit=self.memory_limits.__setitem__,
            clear_flag=self.flags.discard,
        )
        return SimpleNamespace(
            create_network=lambda _: SimpleNamespace(),
            create_builder_config=lambda: config,
            create_optimization_profile=lambda: profile,
            build_serialized_network=build,
        )

    def OnnxParser(self, network, _):
        return SimpleNamespace(parse=lambda onnx: vars(network).update(onnx=onnx) or True)

    def Runtime(self, _):
        return SimpleNamespace(
            deserialize_cuda_engine=lambda plan: (
                Engine(self, plan) if plan.startswith(b"{") else None
            )
        )

    def nptype(self, kind):
        return {"tensor(float)": np.float32, "tensor(int64)": np.int64}[kind]


class Engine:
    """It is its own execution context."""

    def __init__(self, trt, plan):
        trt.cuda.require_context()
        ranges, onnx = plan.split(b"\n", 1)
        self._trt = trt
        self._ranges = json.loads(ranges)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(onnx, options)
        tensors = self._session.get_inputs() + self._session.get_outputs()
        self._types = {tensor.name: tensor.type for tensor in tensors}
        self._axes = {tensor.name: tensor.shape for tensor in tensors}  # sizes, or their names
        self.num_io_tensors = len(tensors)
        self._shapes = {}
        self._addresses = {}

    def create_execution_context(self):
        return self

    def get_tensor_name(self, index):
        return list(self._types)[index]

    def get_tensor_mode(self, name):
        return "in" if name in self._ranges else "out"

    def get_tensor_dtype(self, name):
        return self._types[name]

    def set_input_shape(self, name, shape):
        smallest, _, largest = self._ranges[name]
        self._shapes[name] = shape
        return all(
            low <= size <= high for low, size, high in zip(smallest, shape, largest, strict=True)
        )

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return True

    def get_tensor_shape(self, name):
        if name in self._ranges:
            return self._shapes[name]
        sizes = {
            axis: size
            for given, shape in self._shapes.items()
            for axis, size in zip(self._axes[given], shape, strict=True)
        }
        shape = tuple(sizes.get(axis, axis) for axis in self._axes[name])
        if all(isinstance(size, int) for size in shape):
            return shape
        zeros = {
            key: np.zeros(self._shapes[key], self._trt.nptype(self._types[key]))
            for key in self._ranges
        }
        return self._session.run([name], zeros)[0].shape

    def execute_async_v3(self, stream):
        self._trt.cuda.require_context()
        stream.append(self._execute)
        return self._addresses.keys() == self._types.keys()

    def _execute(self):
        memory = self._trt.cuda.memory
        inputs = {
            name: np.frombuffer(
                memory[self._addresses[name]], self._trt.nptype(self._types[name])
            ).reshape(shape)
            for name, shape in self._shapes.items()
        }
        for tensor, value in zip(
            self._session.get_outputs(), self._session.run(None, inputs), strict=True
        ):
            memory[self._addresses[tensor.name]] = (
                value + value.dtype.type(self._trt.error)
            ).tobytes()
