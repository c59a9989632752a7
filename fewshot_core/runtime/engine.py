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
    eight_bit_on_cpu: bool = False


class Engine(Protocol):
    backend: str

    def run(self, **inputs: Array) -> dict[str, Array]:
        """The outputs by name. May be called from any thread."""
