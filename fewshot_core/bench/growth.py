"""How many times the time and the memory ten times the work takes."""

import tracemalloc

import numpy as np

from fewshot_core import Segmenter
from fewshot_core.arrays import Floats
from fewshot_core.bench import workloads
from fewshot_core.bench.timing import median_seconds, ratio

FACTOR = 10
POINT_JITTER = 1e-3  # metres
EXAMPLE_STRIDE = 4  # pixels; an example's size costs time only when it is taught


def growth(segmenter: Segmenter) -> dict[str, float]:
    """It leaves the segmenter as it was."""
    view = workloads.point_views()[0]
    denser = np.repeat(view, FACTOR, axis=0)
    denser[:, :3] += np.random.default_rng(0).normal(0, POINT_JITTER, (len(denser), 3))
    usual_seconds = median_seconds(segmenter.segment, view)
    usual_bytes = _peak_array_bytes(segmenter, view)
    return {
        "ten_times_points_time": ratio(median_seconds(segmenter.segment, denser), usual_seconds),
        "ten_times_points_memory": ratio(_peak_array_bytes(segmenter, denser), usual_bytes),
        "ten_times_classes_time": ratio(_seconds_with_more_classes(segmenter, view), usual_seconds),
    }


def _seconds_with_more_classes(segmenter: Segmenter, view: Floats) -> float:
    cloud, mask = workloads.examples()[workloads.THINGS.index("chair")][0]
    points = cloud[::EXAMPLE_STRIDE, ::EXAMPLE_STRIDE].reshape(-1, 6)
    marked = mask[::EXAMPLE_STRIDE, ::EXAMPLE_STRIDE].ravel()
    copies = [f"copy {number}" for number in range((FACTOR - 1) * len(workloads.THINGS))]
    for name in copies:
        segmenter.teach(name, points, marked)
    seconds = median_seconds(segmenter.segment, view)
    for name in copies:
        segmenter.forget(name)
    segmenter.prototypes.catch_up()
    return seconds


def _peak_array_bytes(segmenter: Segmenter, cloud: Floats) -> int:
    tracemalloc.start()
    segmenter.segment(cloud)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
