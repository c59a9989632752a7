"""Rewrites the linear layers of an ONNX graph in 8-bit integers or in float16."""

from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from fewshot_core.arrays import Array, Floats

MAX_INTEGER_WEIGHT = 63  # seven bits: with eight, the sums saturate on x86 CPUs that lack VNNI


class _Layer(NamedTuple):
    nodes: list[NodeProto]
    constants: dict[str, Array]


def rewrite_linear_layers(serialized: bytes, precision: str) -> bytes:
    """torch exports a linear layer as a product with a transposed weight."""
    rewrite = {"int8": _in_integers, "float16": _in_float16}[precision]
    model = onnx.load_from_string(serialized)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    weight_of_transpose = {
        node.output[0]: node.input[0]
        for node in model.graph.node
        if node.op_type == "Transpose" and node.input[0] in weights
    }
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []
    for node in model.graph.node:
        if node.op_type == "MatMul" and node.input[1] in weight_of_transpose:
            weight = weights.pop(weight_of_transpose[node.input[1]])
            layer = rewrite(node, numpy_helper.to_array(weight).T)
            nodes += layer.nodes
            for name, values in layer.constants.items():
                constants.append(numpy_helper.from_array(values, name))
        elif node.output[0] not in weight_of_transpose:
            nodes.append(node)
    return _rebuilt(model, nodes, [*weights.values(), *constants]).SerializeToString()


def _in_integers(product: NodeProto, weight: Floats) -> _Layer:
    scale = abs(weight).max(0) / np.float32(MAX_INTEGER_WEIGHT) + np.finfo(np.float32).tiny
    constants = {
        f"{product.name}.integers": np.round(weight / scale).astype(np.int8),
        f"{product.name}.scale": scale,
    }
    inputs = [product.input[0], *constants]
    node = helper.make_node("DynamicQuantizeMatMul", inputs, product.output, domain="com.microsoft")
    return _Layer([node], constants)


def _in_float16(product: NodeProto, weight: Floats) -> _Layer:
    left = f"{product.name}.left"
    right = f"{product.name}.right"
    result = f"{product.name}.result"
    nodes = [
        helper.make_node("Cast", product.input[:1], [left], to=TensorProto.FLOAT16),
        helper.make_node("MatMul", [left, right], [result]),
        helper.make_node("Cast", [result], product.output, to=TensorProto.FLOAT),
    ]
    return _Layer(nodes, {right: weight.astype(np.float16)})


def _rebuilt(
    model: onnx.ModelProto, nodes: list[NodeProto], tensors: list[TensorProto]
) -> onnx.ModelProto:
    new_domains = {node.domain for node in nodes} - {""}
    opsets = [*model.opset_import, *(helper.make_opsetid(domain, 1) for domain in new_domains)]
    old = model.graph
    graph = helper.make_graph(nodes, old.name, old.input, old.output, tensors)
    return helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version)
