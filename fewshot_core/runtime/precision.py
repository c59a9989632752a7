"""Lower precision for the linear layers of a large transformer. All else in it stays float32."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from fewshot_core.arrays import Array, Floats
from fewshot_core.runtime.engine import Network

LARGEST = 63  # seven bits: with eight, the sums saturate on x86 CPUs that lack VNNI
Rewrite = Callable[
    [NodeProto, Floats], tuple[list[NodeProto], dict[str, Array]]
]  # new nodes, and their constants


def for_cpu(network: Network) -> Network:
    """Eight-bit integers."""

    def rewrite(product: NodeProto, weight: Floats) -> tuple[list[NodeProto], dict[str, Array]]:
        scale = abs(weight).max(0) / np.float32(LARGEST) + np.finfo(np.float32).tiny
        constants = {
            f"{product.name}.integers": np.round(weight / scale).astype(np.int8),
            f"{product.name}.scale": scale,
        }
        inputs = [product.input[0], *constants]
        return [
            helper.make_node(
                "DynamicQuantizeMatMul", inputs, product.output, domain="com.microsoft"
            )
        ], constants

    return _rewritten(network, rewrite)


def for_gpu(network: Network) -> Network:
    """Float16. It is written into the graph, because TensorRT 11 has no flag for it."""

    def rewrite(product: NodeProto, weight: Floats) -> tuple[list[NodeProto], dict[str, Array]]:
        left, right, result = (f"{product.name}.{part}" for part in ("left", "right", "result"))
        nodes = [
            helper.make_node("Cast", product.input[:1], [left], to=TensorProto.FLOAT16),
            helper.make_node("MatMul", [left, right], [result]),
            helper.make_node("Cast", [result], product.output, to=TensorProto.FLOAT),
        ]
        return nodes, {right: weight.astype(np.float16)}

    return _rewritten(network, rewrite)


def _rewritten(network: Network, rewrite: Rewrite) -> Network:
    """torch exports a linear layer as a product with a transposed weight."""
    if not network.tolerates_rounding:
        return network
    model = onnx.load_from_string(network.onnx)
    graph, weights = model.graph, {tensor.name: tensor for tensor in model.graph.initializer}
    transposed = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type == "Transpose" and node.input[0] in weights
    }
    nodes, constants = list[NodeProto](), dict[str, Array]()
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in transposed:
            new_nodes, new_constants = rewrite(
                node, numpy_helper.to_array(weights.pop(transposed[node.input[1]])).T
            )
            nodes += new_nodes
            constants |= new_constants
        elif node.output[0] not in transposed:
            nodes.append(node)
    tensors = [
        *weights.values(),
        *(numpy_helper.from_array(values, name) for name, values in constants.items()),
    ]
    opsets = [
        *model.opset_import,
        *(helper.make_opsetid(domain, 1) for domain in {node.domain for node in nodes} - {""}),
    ]
    rebuilt = helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors)
    return replace(
        network,
        onnx=helper.make_model(
            rebuilt, opset_imports=opsets, ir_version=model.ir_version
        ).SerializeToString(),
    )
