"""How many times as fast as a reference each pipeline is on the CPU, and how well both do."""

from collections.abc import Callable
from functools import partial
from statistics import fmean

import numpy as np
import torch

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.arrays import Array, Floats
from fewshot_core.bench import workloads
from fewshot_core.bench.gesture_reference import PlainRecognizer
from fewshot_core.bench.image_reference import DinoRidge
from fewshot_core.bench.parity import agreements
from fewshot_core.bench.scene_reference import PlainSegmenter
from fewshot_core.bench.timing import Frames, frame_seconds, median_seconds, ratio
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.camera.card import SceneCard
from fewshot_core.scenes.camera.encoders import Modality

GESTURE_THREADS = 1  # as the gesture encoder has
REFERENCE_REPEATS = 3
Figures = dict[str, float | str]


def against_reference(
    recognizer: GestureRecognizer, segmenter: Segmenter, frames: Frames, threads: int
) -> Figures:
    torch.set_num_threads(threads)
    plain = PlainSegmenter(ModelFolder(SceneCard), workloads.examples())
    compare = partial(_compared, segmenter)
    truth = workloads.labels()[0]
    in_block = workloads.in_block()
    points = workloads.point_views()[0]
    with workloads.point_model(segmenter):
        report = compare("block", plain.segment_block, points[in_block], truth.ravel()[in_block])
        report |= compare("view", plain.segment_view, points, truth.ravel())
        report |= agreements(segmenter, plain)
    if segmenter.known.model.encoders.richest is Modality.CAMERA:
        rival = _taught_rival()
        report |= compare(
            "rgbd", lambda one: rival.segment(one).labels, workloads.views()[0], truth
        )
        report["rgbd_reference_precision"] = rival.precision
    torch.set_num_threads(GESTURE_THREADS)
    return report | _gesture_figures(recognizer, frames)


def _compared(
    segmenter: Segmenter,
    name: str,
    reference: Callable[[Floats], Array],
    cloud: Floats,
    truth: Array,
) -> Figures:
    accuracies: Figures = {
        f"{name}_miou": _mean_iou(segmenter.segment(cloud).labels, truth),
        f"{name}_reference_miou": _mean_iou(reference(cloud), truth),
    }
    of_reference = median_seconds(reference, cloud, REFERENCE_REPEATS)
    speedup = ratio(of_reference, median_seconds(segmenter.segment, cloud))
    return {f"{name}_speedup": speedup, **accuracies}


def _mean_iou(labels: Array, truth: Array) -> float:
    """In percent, over the classes that are present."""
    overlaps = [
        ((labels == label) & (truth == label)).sum() / ((labels == label) | (truth == label)).sum()
        for label in np.unique(truth)
    ]
    return round(100 * fmean(overlaps), 1)


def _taught_rival() -> DinoRidge:
    rival = DinoRidge()
    for thing, shots in zip(workloads.THINGS, workloads.examples(), strict=True):
        for cloud, mask in shots:
            rival.teach(thing, cloud, mask)
    return rival


def _gesture_figures(recognizer: GestureRecognizer, frames: Frames) -> Figures:
    """The speed-up is of the mean frame, as the pipeline's few slow frames must count too."""
    prototypes = np.concatenate([gesture.prototypes for gesture in recognizer.gestures().values()])
    plain = PlainRecognizer(ModelFolder(GestureCard), prototypes)
    plain_frame = fmean(frame_seconds(plain.push, frames))
    our_frame = fmean(frame_seconds(GesturePipeline(recognizer).process, frames))

    ours = []
    theirs = []
    for gesture, clip in workloads.streamed_performances():
        played = GesturePipeline(recognizer).play(workloads.with_rests([clip]))
        ours.append([event.name for *_, events in played for event in events] == [str(gesture)])
        theirs.append((prototypes @ plain.embed(clip)).argmax() == gesture)  # it is told the span
    return {
        "gesture_speedup": ratio(plain_frame, our_frame),
        "gesture_accuracy": round(100 * fmean(ours), 1),
        "gesture_reference_accuracy": round(100 * fmean(theirs), 1),
    }
