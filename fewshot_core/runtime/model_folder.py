"""A model folder: `card.json`, and for each network an ONNX file and a sample input."""

from pathlib import Path
from typing import Any, Final, Literal

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors.numpy import load_file

from fewshot_core.arrays import Array
from fewshot_core.errors import ModelError
from fewshot_core.runtime.engine import Network, ShapeRange

FORMAT: Final = 1
SHIPPED = Path(__file__).parents[1] / "models"
Kind = Literal["gestures", "scenes"]


class Card(BaseModel):
    format: Literal[1]
    kind: Kind
    trained_classes: list[str]
    training_files: list[str]
    credits: list[str]
    seed: int
    command: str
    recipe: dict[str, Any]
    thresholds: dict[str, float]
    networks: dict[str, dict[str, ShapeRange]]


class ModelFolder:
    def __init__(self, kind: Kind, path: str | Path | None = None) -> None:
        self.path = Path(path).expanduser() if path else SHIPPED / kind
        try:
            self.card = Card.model_validate_json(self._read("card.json"))
        except ValidationError as error:
            raise ModelError(
                f"{self.path} holds no model of format {FORMAT}. Export it again. {error}"
            ) from error
        if self.card.kind != kind:
            raise ModelError(f"{self.path} is a model for {self.card.kind}. Give one for {kind}.")

    def network(self, name: str, weights: Path | None = None) -> Network:
        """`weights` is a safetensors file for DINOv2's graph, which is shipped without its own."""
        graph = self._read(f"{name}.onnx")
        shapes, sample = self.card.networks[name], self.arrays(f"{name}.sample")
        return Network(
            name,
            _filled(graph, weights) if weights else graph,
            shapes,
            sample,
            tolerates_rounding=bool(weights),
        )

    def arrays(self, name: str) -> dict[str, Array]:
        return dict(np.load(self._file(f"{name}.npz")))

    def _read(self, name: str) -> bytes:
        return self._file(name).read_bytes()

    def _file(self, name: str) -> Path:
        if not (self.path / name).is_file():
            raise ModelError(
                f"{self.path} has no {name}. Give a whole model folder, or none for the shipped one."
            )
        return self.path / name


def _filled(graph: bytes, weights: Path) -> bytes:
    import onnx  # slow to import, and only DINOv2 needs it

    model, tensors = onnx.load_from_string(graph), load_file(weights)
    for tensor in model.graph.initializer:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            (published_name,) = (entry.value for entry in tensor.external_data)
            tensor.CopyFrom(onnx.numpy_helper.from_array(tensors[published_name], tensor.name))
    return model.SerializeToString()
