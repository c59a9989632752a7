"""A view's time outside the engines, which no GPU can shorten, beside its time inside them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from fewshot_core import Segmenter
from fewshot_core.arrays import Array
from fewshot_core.bench import timing
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.io.pointcloud2 import decode_points, describe_points
from fewshot_core.io.views import view_of_points
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.runtime.tensorrt import TensorRtEngine
from fewshot_core.scenes.pipeline import ScenePipeline
from fewshot_core.viz.painting import labelled_points

ENGINE_TYPES = (OnnxRuntimeEngine, TensorRtEngine)
Message = SimpleNamespace  # with the fields of a PointCloud2


class Split(NamedTuple):
    """Seconds for each view. What another thread does while an engine runs is left out."""

    host: list[float]
    engines: list[float]

    @property
    def host_share(self) -> float:
        """Of the means, as the slow view in which the floor is searched for must count too."""
        return round(sum(self.host) / sum(self.engines), 2)


def split_time(segmenter: Segmenter, streams: Sequence[Sequence[Array]]) -> Split:
    """Each stream holds one sensor's points with named fields, in the sensor's own frame."""
    split = Split([], [])
    for stream in streams:
        pipeline = ScenePipeline(segmenter.known, GravityAligner())
        for message in map(_message, stream):
            with _engine_seconds() as runs:
                began = timing.perf_counter()
                _answer(pipeline, message)
                whole = timing.perf_counter() - began
            split.engines.append(sum(runs))
            split.host.append(whole - sum(runs))
    return split


def _answer(pipeline: ScenePipeline, message: Message) -> tuple[Message, list[Array]]:
    """As the segmentation node does: the labelled cloud, and the poses of the objects."""
    view, found = pipeline.process(view_of_points(0.0, "sensor", decode_points(message)))
    to_sensor = np.linalg.inv(view.pose)
    poses = [to_sensor @ one.pose for one in found.objects]
    return _message(labelled_points(view.raw.cloud, found)), poses


def _message(points: Array) -> Message:
    data = points.ravel().view(np.uint8).tobytes()
    return Message(data=data, **describe_points(points, SimpleNamespace))


@contextmanager
def _engine_seconds() -> Iterator[list[float]]:
    """Of each run of any engine."""
    runs: list[float] = []

    def timed(run: Any) -> Any:
        def timed_run(engine: object, **inputs: Array) -> Any:
            began = timing.perf_counter()
            outputs = run(engine, **inputs)
            runs.append(timing.perf_counter() - began)
            return outputs

        return timed_run

    with ExitStack() as patches:
        for engine_type in ENGINE_TYPES:
            patches.enter_context(patch.object(engine_type, "run", timed(engine_type.run)))
        yield runs
