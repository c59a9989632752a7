"""Eight-bit matrix products for a large transformer on the CPU."""

from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from fewshot_core.runtime.engine import Network

LARGEST = 63  # seven bits: with eight, the sums saturate on x86 CPUs that lack VNNI


def quantised(network: Network) -> Network:
    """Every linear layer, which torch exports as a product with a transposed weight, gets integer weights."""
    model = onnx.load_from_string(network.onnx)
    graph, weights = model.graph, {tensor.name: tensor for tensor in model.graph.initializer}
    transposes = {node.output[0]: node for node in graph.node if node.op_type == "Transpose" and node.input[0] in weights}
    for node in [node for node in graph.node if node.op_type == "MatMul" and node.input[1] in transposes]:
        transpose = transposes[node.input[1]]
        weight = numpy_helper.to_array(weights[transpose.input[0]]).T
        scale = abs(weight).max(0) / np.float32(LARGEST) + np.finfo(np.float32).tiny
        parts = {f"{node.name}.integers": np.round(weight / scale).astype(np.int8), f"{node.name}.scale": scale}
        graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in parts.items())
        graph.initializer.remove(weights[transpose.input[0]])
        graph.node.remove(transpose)
        node.CopyFrom(helper.make_node("DynamicQuantizeMatMul", [node.input[0], *parts], node.output, domain="com.microsoft"))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return replace(network, onnx=model.SerializeToString())
