"""The precision in which a large transformer's linear layers run. All else stays float32."""

from dataclasses import replace

from fewshot_core.runtime.engine import Network


def for_cpu(network: Network) -> Network:
    return _lowered(network, "int8")


def for_gpu(network: Network) -> Network:
    """Float16 is written into the graph, because TensorRT 11 has no flag for it."""
    return _lowered(network, "float16")


def _lowered(network: Network, precision: str) -> Network:
    if not network.tolerates_rounding:
        return network
    from fewshot_core.runtime.linear_layers import rewrite_linear_layers  # onnx is slow to import

    return replace(network, onnx=rewrite_linear_layers(network.onnx, precision))
