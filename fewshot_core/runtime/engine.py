"""The one interface behind which every network runs."""

from dataclasses import dataclass
from typing import Literal, Protocol

from fewshot_core.arrays import Array

Backend = Literal["auto", "tensorrt", "cuda", "cpu"]
Shape = tuple[int, ...]
ShapeRange = tuple[Shape, Shape, Shape]  # smallest, usual and largest


@dataclass(frozen=True)
class Network:
    name: str
    onnx: bytes
    shapes: dict[str, ShapeRange]
    sample: dict[str, Array]  # inputs on which back ends are compared
    tolerates_rounding: bool = False  # its linear layers may run in a lower precision


class Engine(Protocol):
    @property
    def backend(self) -> str: ...

    def run(self, **inputs: Array) -> dict[str, Array]:
        """The outputs by name. May be called from any thread."""
