"""Nothing is timed here: a stand-in clock checks the arithmetic, and real runs check the labels."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from fewshot_core import Segmenter
from fewshot_core.bench import run, timing, workloads
from fewshot_core.cli.main import app
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import checked_clip
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.scenes.camera.card import SceneCard
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.pipeline import ScenePipeline
from fewshot_core.scenes.segmentation import Segmentation

pytest.importorskip("torch")
from fewshot_core.bench import speedups
from fewshot_core.bench.gesture_reference import PlainRecognizer
from fewshot_core.bench.image_reference import DinoRidge
from fewshot_core.bench.parity import agreements
from fewshot_core.bench.scene_reference import PlainSegmenter

SPEED_PAGE = Path(__file__).parents[1] / "docs/speed.md"


class Clock:
    now = 0.0

    def spend(self, seconds):
        self.now += seconds


def documented_percent(figure):
    (percent,) = re.findall(rf"\| `{figure}`.*?([\d.]+)% \|", SPEED_PAGE.read_text())
    return float(percent)


def test_the_report_holds_the_references_time_over_the_pipelines(monkeypatch, dinov2):
    clock = Clock()
    one_view = [workloads.views()[0][::8, ::8]]
    truth = workloads.labels()[0][::8, ::8]
    names = set()

    def segment(_pipeline, view):
        """A second for each class and whole view, of which an engine takes four fifths."""
        shape = view.cloud.shape[:-1]
        seconds = len(names) * np.prod(shape) / truth.size
        clock.spend(seconds / 5)
        OnnxRuntimeEngine.run(None, seconds=seconds * 4 / 5)
        labels = np.zeros(shape, np.uint16)
        found = Segmentation(labels, labels, (), seconds={"a": 1.0, "b": seconds - 1})
        return LevelView(view, np.eye(4)), found

    def spot(_pipeline, time, *_):
        clock.spend(0.004 if time else 0.016)  # the mean is 0.008, and the median is not
        return []

    def reference(seconds, labels):
        return lambda *_: clock.spend(seconds) or labels

    recognizer = workloads.taught_recognizer("cpu")
    rival = SimpleNamespace(segment=reference(8, SimpleNamespace(labels=truth)), precision="")
    few_performances = workloads.streamed_performances()[:2]
    monkeypatch.setattr(timing, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(run, "GPU_BACKENDS", ())
    monkeypatch.setattr(workloads, "views", lambda: one_view)
    monkeypatch.setattr(workloads, "labels", lambda: [truth])
    monkeypatch.setattr(workloads, "in_block", lambda: np.arange(truth.size) % 10 == 0)
    monkeypatch.setattr(workloads, "simulated_frames", lambda: [(0, []), (1, []), (2, [])])
    monkeypatch.setattr(workloads, "streamed_performances", lambda: few_performances)
    monkeypatch.setattr(workloads, "taught_recognizer", lambda _: recognizer)
    monkeypatch.setattr(recognizer, "encode", lambda _: None)
    monkeypatch.setattr(workloads, "street_segmenter", lambda *_: None)
    monkeypatch.setattr(speedups, "agreements", lambda *_: {})
    monkeypatch.setattr(speedups, "_taught_rival", lambda: rival)
    monkeypatch.setattr(Segmenter, "teach", lambda _, name, *__: names.add(name))
    monkeypatch.setattr(Segmenter, "forget", lambda _, name: names.remove(name))
    monkeypatch.setattr(OnnxRuntimeEngine, "run", lambda _, seconds: clock.spend(seconds))
    monkeypatch.setattr(ScenePipeline, "process", segment)
    monkeypatch.setattr(GesturePipeline, "process", spot)
    monkeypatch.setattr(PlainSegmenter, "__init__", lambda *_: None)
    monkeypatch.setattr(PlainSegmenter, "segment_block", reference(12, truth.ravel()[::10]))
    monkeypatch.setattr(PlainSegmenter, "segment_view", reference(2000, truth.ravel()))
    monkeypatch.setattr(PlainRecognizer, "push", lambda *_: clock.spend(0.12))

    printed = CliRunner().invoke(app, ["bench", "--json"], catch_exceptions=False).stdout
    report = json.loads(printed)
    assert report["block_speedup"] == 12 / 0.5
    assert report["view_speedup"] == 2000 / 5
    assert report["rgbd_speedup"] == 8 / 5
    assert report["gesture_speedup"] == 0.12 / 0.008
    assert report["host_share"] == 1 / 4
    assert [report["view_miou"], report["view_reference_miou"]] == [0, 100]
    assert [report["gesture_accuracy"], report["gesture_reference_accuracy"]] == [0, 100]
    assert report["ten_times_points_time"] == report["ten_times_classes_time"] == 10
    assert report["cpu"]["point view"]["median_ms"] == 5000
    assert report["cpu"]["RGB-D view: b"]["median_ms"] == 4000
    assert report["cpu"]["radar frame"]["median_ms"] == 4
    assert names == set(workloads.THINGS)


def test_the_rival_finds_what_it_was_taught(dinov2, monkeypatch):
    monkeypatch.setattr(DinoRidge, "_trial_seconds", lambda _, name: name != "float32")
    rival = DinoRidge()
    rival.teach("chair", *workloads.examples()[workloads.THINGS.index("chair")][0])
    marked = rival.segment(workloads.views()[0]).labels == 1
    is_chair = workloads.labels()[0] == workloads.THINGS.index("chair") + 1
    assert (marked & is_chair).sum() > 0.4 * (marked | is_chair).sum()


def test_the_fast_path_gives_the_references_labels_as_often_as_the_docs_state():
    segmenter = Segmenter(backend="cpu", threads=1)
    plain = PlainSegmenter(ModelFolder(SceneCard), workloads.examples())
    with workloads.point_model(segmenter):
        for thing, shots in zip(workloads.THINGS, workloads.examples(), strict=True):
            for cloud, mask in shots:
                segmenter.teach(thing, cloud, mask)
        figures = agreements(segmenter, plain)
    for figure, percent in figures.items():
        assert percent >= documented_percent(figure) >= 94


def test_the_gesture_encoder_gives_the_references_embedding():
    recognizer = workloads.taught_recognizer("cpu")
    plain = PlainRecognizer(ModelFolder(GestureCard), np.zeros(1))
    for clip in map(checked_clip, workloads.performances(7, 5, seed=3)):
        assert recognizer.encode(clip).embedding @ plain.embed(clip) > 0.9999
