"""Times both jobs on every back end that works, and the CPU against the plain reference."""

import logging
import tracemalloc
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from statistics import fmean, median
from typing import Any

import numpy as np

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.arrays import Floats
from fewshot_core.bench import workloads
from fewshot_core.bench.timing import hardware, peak_megabytes, seconds_each, spread
from fewshot_core.errors import BackendError
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import checked_clip
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.encoders import Modality

log = logging.getLogger(__name__)
Frames = Sequence[tuple[float, Floats]]
Report = dict[str, Any]
BACKENDS: tuple[Backend, ...] = ("cpu", "cuda", "tensorrt")
REPEATS = 7


def benchmark(threads: int, frames: Frames | None) -> Report:
    report: Report = {
        "hardware": hardware(),
        "threads": threads,
        "radar_frames": "recorded" if frames else "simulated",
    }
    frames, jobs = frames or workloads.simulated_frames(), {}
    for backend in BACKENDS:
        try:
            jobs[backend] = (
                workloads.taught_recognizer(backend),
                workloads.taught_segmenter(backend, threads),
            )
        except BackendError as error:
            report[backend] = str(error)
        else:
            log.info("Timing %s.", backend)
            report[backend] = _time_jobs(*jobs[backend], frames) | {
                "peak_memory_mb": peak_megabytes()
            }
    report |= _growth(jobs["cpu"][1])
    if find_spec("torch") is None:
        log.warning(
            "The plain reference needs torch, so there are no speed-ups. Run: pip install '.[train]'"
        )
        return report | dict.fromkeys(["block_speedup", "view_speedup", "gesture_speedup"])
    return report | _against_reference(*jobs["cpu"], frames, threads)


def _time_jobs(recognizer: GestureRecognizer, segmenter: Segmenter, frames: Frames) -> Report:
    clips = [checked_clip(clip) for clip in workloads.performances(0, 50, seed=2)]
    timings = {
        "radar frame": spread(_frame_times(recognizer.push, frames)),
        "gesture: encoding": spread(seconds_each(recognizer.encode, clips)),
    }
    forms = {"point view": _flat_views()} | (
        {"RGB-D view": workloads.views()} if segmenter.encoders.richest is Modality.CAMERA else {}
    )
    for name, clouds in forms.items():
        segmenter.segment(clouds[0])
        laps = [segmenter.segment(cloud).seconds for cloud in clouds * REPEATS]
        timings[name] = spread([sum(lap.values()) for lap in laps])
        timings |= {f"{name}: {stage}": spread([lap[stage] for lap in laps]) for stage in laps[0]}
    return timings


def _against_reference(
    recognizer: GestureRecognizer, segmenter: Segmenter, frames: Frames, threads: int
) -> Report:
    import torch

    from fewshot_core.bench.reference import PlainDinov2, PlainRecognizer, PlainSegmenter

    log.info("Timing the plain reference. This takes a minute or two.")
    torch.set_num_threads(threads)
    plain = PlainSegmenter(ModelFolder(SceneCard), workloads.examples())
    block = workloads.block()
    views = _flat_views()
    taught = plain.learn()
    report = {
        "block_speedup": _ratio(plain.segment_block, segmenter.segment, block),
        "block_agreement": _agreement(
            plain.segment_block(block, taught), segmenter.segment(block).labels
        ),
        "view_speedup": _ratio(plain.segment_view, segmenter.segment, views[0]),
        "view_agreement": min(
            _agreement(plain.segment_view(view, taught), segmenter.segment(view).labels)
            for view in views
        ),
    }
    if segmenter.encoders.richest is Modality.CAMERA:
        dinov2 = PlainDinov2()
        report["rgbd_speedup"] = _ratio(
            lambda view: dinov2(view[..., 3:]), segmenter.segment, workloads.views()[0], REPEATS
        )

    torch.set_num_threads(1)  # as the gesture encoder has
    windowed = PlainRecognizer(
        ModelFolder(GestureCard),
        np.concatenate([one.prototypes for one in recognizer.gestures().values()]),
    )
    slow, fast = (fmean(_frame_times(push, frames)) for push in (windowed.push, recognizer.push))
    return report | {"gesture_speedup": round(slow / fast, 1)}


def _growth(segmenter: Segmenter) -> Report:
    """How many times the time and the memory ten times the work takes. It leaves the segmenter as it was."""
    view = _flat_views()[0]
    denser = np.repeat(view, 10, axis=0)
    denser[:, :3] += np.random.default_rng(0).normal(0, 1e-3, (len(denser), 3))
    usual = _typical(segmenter.segment, view)
    report = {
        "ten_times_points_time": round(_typical(segmenter.segment, denser) / usual, 1),
        "ten_times_points_memory": round(
            _array_peak(segmenter, denser) / _array_peak(segmenter, view), 1
        ),
    }
    copies = [f"copy {number}" for number in range(9 * len(workloads.THINGS))]
    cloud, mask = (
        array[::4, ::4].reshape(-1, *array.shape[2:]) for array in workloads.examples()[2][0]
    )
    for (
        name
    ) in copies:  # examples are folded into prototypes at teaching, so only classes cost time here
        segmenter.teach(name, cloud, mask)
    report["ten_times_classes_time"] = round(_typical(segmenter.segment, view) / usual, 1)
    for name in copies:
        segmenter.forget(name)
    return report


def _frame_times(push: Callable[[float, Floats], object], frames: Frames) -> list[float]:
    return seconds_each(lambda frame: push(*frame), frames)


def _flat_views() -> list[Floats]:
    return [view.reshape(-1, 6) for view in workloads.views()]


def _typical(work: Callable[[Floats], object], cloud: Floats, repeats: int | None = None) -> float:
    return median(seconds_each(work, [cloud] * (repeats or REPEATS)))


def _ratio(
    slow: Callable[[Floats], object],
    fast: Callable[[Floats], object],
    cloud: Floats,
    repeats: int = 1,
) -> float:
    return round(_typical(slow, cloud, repeats) / _typical(fast, cloud), 1)


def _agreement(first: Floats, second: Floats) -> float:
    return round(100 * float(np.mean(first == second)), 2)


def _array_peak(segmenter: Segmenter, cloud: Floats) -> int:
    tracemalloc.start()
    segmenter.segment(cloud)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
