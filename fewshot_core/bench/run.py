"""Times both pipelines on every back end that works, and the CPU against the plain reference."""

import logging
from importlib.util import find_spec
from typing import Any

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.arrays import Array, Floats
from fewshot_core.bench import workloads
from fewshot_core.bench.growth import growth
from fewshot_core.bench.host import split_time
from fewshot_core.bench.timing import (
    REPEATS,
    Frames,
    frame_seconds,
    hardware,
    peak_megabytes,
    seconds_each,
    spread,
)
from fewshot_core.errors import BackendError
from fewshot_core.gestures.clips import checked_clip
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.io.views import View
from fewshot_core.runtime.engine import Backend
from fewshot_core.scenes.camera.encoders import Modality
from fewshot_core.scenes.pipeline import ScenePipeline

log = logging.getLogger(__name__)
Report = dict[str, Any]
GPU_BACKENDS: tuple[Backend, ...] = ("cuda", "tensorrt")
SPEEDUPS = ("block_speedup", "view_speedup", "gesture_speedup")
ENCODED_CLIPS = 50


def benchmark(threads: int, recorded: Frames | None) -> Report:
    frames = recorded or workloads.simulated_frames()
    recognizer = workloads.taught_recognizer("cpu")
    segmenter = workloads.taught_segmenter("cpu", threads)
    report: Report = {
        "hardware": hardware(),
        "threads": threads,
        "radar_frames": "recorded" if recorded else "simulated",
        "cpu": _time_pipelines(recognizer, segmenter, frames) | _time_scans("cpu", threads),
    }
    report["host_share"] = report["cpu"]["camera message: host share"]
    for backend in GPU_BACKENDS:
        report[backend] = _time_gpu(backend, threads, frames)
    with workloads.point_model(segmenter):
        report |= growth(segmenter)
    if find_spec("torch") is None:
        log.warning("Speed-ups need the plain reference, in torch. Run: pip install '.[train]'")
        return report | dict.fromkeys(SPEEDUPS)

    from fewshot_core.bench.speedups import against_reference

    log.info("Timing the plain reference. This takes a minute or two.")
    return report | against_reference(recognizer, segmenter, frames, threads)


def _time_gpu(backend: Backend, threads: int, frames: Frames) -> Report | str:
    """Its timings, or why there are none."""
    try:
        recognizer = workloads.taught_recognizer(backend)
        segmenter = workloads.taught_segmenter(backend, threads)
    except BackendError as error:
        return str(error)
    return _time_pipelines(recognizer, segmenter, frames) | _time_scans(backend, threads)


def _time_pipelines(recognizer: GestureRecognizer, segmenter: Segmenter, frames: Frames) -> Report:
    log.info("Timing %s.", recognizer.backend)
    clips = [checked_clip(clip) for clip in workloads.performances(0, ENCODED_CLIPS, seed=2)]
    timings: Report = {
        "radar frame": spread(frame_seconds(GesturePipeline(recognizer).process, frames)),
        "gesture: encoding": spread(seconds_each(recognizer.encode, clips)),
    }
    with workloads.point_model(segmenter):
        timings |= _time_views("point view", segmenter, workloads.point_views())
    if segmenter.known.model.encoders.richest is Modality.CAMERA:
        timings |= _time_views("RGB-D view", segmenter, workloads.views())
        timings |= _time_views("unorganised view", segmenter, workloads.point_views())
    timings |= _time_messages("camera message", segmenter, workloads.camera_streams())
    timings["peak_memory_mb"] = peak_megabytes()
    return timings


def _time_scans(backend: Backend, threads: int) -> Report:
    segmenter = workloads.street_segmenter(backend, threads)
    return _time_messages("LiDAR message", segmenter, workloads.lidar_streams())


def _time_messages(name: str, segmenter: Segmenter, streams: list[list[Array]]) -> Report:
    """From the message that comes in to those that go out. No view reuses another's labels."""
    split = split_time(segmenter, streams)
    return {
        f"{name}: host": spread(split.host),
        f"{name}: engines": spread(split.engines),
        f"{name}: host share": split.host_share,
    }


def _time_views(name: str, segmenter: Segmenter, clouds: list[Floats]) -> Report:
    """Whole, and stage by stage."""
    pipeline = ScenePipeline(segmenter.known)
    views = [View(0.0, "", cloud) for cloud in clouds]
    pipeline.process(views[0])  # the first run allocates
    runs = []
    for view in views * REPEATS:
        _, found = pipeline.process(view)
        runs.append(found.seconds)
    timings = {name: spread([sum(stages.values()) for stages in runs])}
    for stage in runs[0]:
        timings[f"{name}: {stage}"] = spread([stages[stage] for stages in runs])
    return timings
