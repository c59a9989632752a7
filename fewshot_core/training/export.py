"""Writes a model folder: ONNX graphs with their shape ranges and samples, the weights, and the card."""

import io
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx.external_data_helper import set_external_data
from safetensors.torch import save
from torch import nn

from fewshot_core.arrays import Array
from fewshot_core.runtime.card import Card
from fewshot_core.runtime.engine import ShapeRange

OPSET = 17


@dataclass(frozen=True)
class Axis:
    """A size that varies from call to call."""

    name: str
    smallest: int
    usual: int
    largest: int


@dataclass(frozen=True)
class Graph:
    module: nn.Module
    sample: dict[str, Array]  # the inputs, in the order in which the module takes them
    axes: Mapping[str, tuple[Axis | None, ...]]  # each input's leading axes
    outputs: list[str]
    borrowed: str | None = None  # the prefix of weights that are left out, to be filled in by name


def write_model(
    folder: Path, weights: nn.Module, graphs: dict[str, Graph], card_type: type[Card], **card: Any
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, graph in graphs.items():
        (folder / f"{name}.onnx").write_bytes(_traced(graph).SerializeToString())
        np.savez_compressed(folder / f"{name}.sample.npz", **graph.sample)  # type: ignore[arg-type]
    (folder / "weights.safetensors").write_bytes(
        save({name: value.contiguous() for name, value in weights.state_dict().items()})
    )
    networks = {name: _shape_ranges(graph) for name, graph in graphs.items()}
    (folder / "card.json").write_text(
        card_type(networks=networks, **card).model_dump_json(indent=1) + "\n"
    )


def _traced(graph: Graph) -> onnx.ModelProto:
    varying = {
        name: {i: axis.name for i, axis in enumerate(axes) if axis}
        for name, axes in graph.axes.items()
    }
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter(
            "ignore"
        )  # the tracer warns of every Python number, and of its own age
        torch.onnx.export(
            graph.module.cpu().eval(),
            tuple(map(torch.from_numpy, graph.sample.values())),
            buffer,  # type: ignore[arg-type]
            input_names=list(graph.sample),
            output_names=graph.outputs,
            dynamic_axes=varying,
            opset_version=OPSET,
            do_constant_folding=not graph.borrowed,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for tensor in model.graph.initializer:
        if graph.borrowed and tensor.name.startswith(graph.borrowed):
            set_external_data(tensor, tensor.name.removeprefix(graph.borrowed))
            tensor.ClearField("raw_data")
    for node in model.graph.node:
        node.doc_string = ""  # source paths of the machine that exported it
    return model


def _shape_ranges(graph: Graph) -> dict[str, ShapeRange]:
    def shape(name: str, which: str) -> tuple[int, ...]:
        axes = dict(enumerate(graph.axes.get(name, ())))
        return tuple(
            getattr(axes[i], which) if axes.get(i) else size
            for i, size in enumerate(graph.sample[name].shape)
        )

    return {
        name: (shape(name, "smallest"), shape(name, "usual"), shape(name, "largest"))
        for name in graph.sample
    }
