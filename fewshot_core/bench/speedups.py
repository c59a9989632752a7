"""How many times as fast as the plain reference the two pipelines are, on the CPU."""

from statistics import fmean

import numpy as np
import torch

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.bench import workloads
from fewshot_core.bench.gesture_reference import PlainRecognizer
from fewshot_core.bench.parity import agreements
from fewshot_core.bench.scene_reference import PlainDinov2, PlainSegmenter
from fewshot_core.bench.timing import Frames, frame_seconds, median_seconds, ratio
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.encoders import Modality

GESTURE_THREADS = 1  # as the gesture encoder has


def against_reference(
    recognizer: GestureRecognizer, segmenter: Segmenter, frames: Frames, threads: int
) -> dict[str, float]:
    torch.set_num_threads(threads)
    plain = PlainSegmenter(ModelFolder(SceneCard), workloads.examples())
    report = _scene_speedups(segmenter, plain) | agreements(segmenter, plain)
    torch.set_num_threads(GESTURE_THREADS)
    report["gesture_speedup"] = _gesture_speedup(recognizer, frames)
    return report


def _scene_speedups(segmenter: Segmenter, plain: PlainSegmenter) -> dict[str, float]:
    """The plain segmenter takes seconds, so it runs only once."""
    block = workloads.block()
    view = workloads.point_views()[0]
    plain_block = median_seconds(plain.segment_block, block, repeats=1)
    plain_view = median_seconds(plain.segment_view, view, repeats=1)
    speedups = {
        "block_speedup": ratio(plain_block, median_seconds(segmenter.segment, block)),
        "view_speedup": ratio(plain_view, median_seconds(segmenter.segment, view)),
    }
    if segmenter.encoders.richest is Modality.CAMERA:
        view = workloads.views()[0]
        plain_image = median_seconds(PlainDinov2().features, view)
        speedups["rgbd_speedup"] = ratio(plain_image, median_seconds(segmenter.segment, view))
    return speedups


def _gesture_speedup(recognizer: GestureRecognizer, frames: Frames) -> float:
    """Of the mean frame, as the pipeline's few slow frames must count too."""
    prototypes = np.concatenate([gesture.prototypes for gesture in recognizer.gestures().values()])
    plain = PlainRecognizer(ModelFolder(GestureCard), prototypes)
    plain_frame = fmean(frame_seconds(plain.push, frames))
    return ratio(plain_frame, fmean(frame_seconds(GesturePipeline(recognizer).process, frames)))
