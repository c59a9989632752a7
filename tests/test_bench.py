"""Nothing is timed here: a stand-in clock checks the arithmetic, and real runs check the labels."""

import json
import re
from pathlib import Path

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
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.pipeline import ScenePipeline
from fewshot_core.scenes.segmentation import Segmentation

pytest.importorskip("torch")
from fewshot_core.bench import speedups
from fewshot_core.bench.gesture_reference import PlainRecognizer
from fewshot_core.bench.parity import agreements
from fewshot_core.bench.scene_reference import PlainDinov2, PlainSegmenter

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
    view_points = one_view[0][..., 0].size
    names = set()

    def segment(_pipeline, view):
        """A second for each class and whole view."""
        shape = view.cloud.shape[:-1]
        seconds = len(names) * np.prod(shape) / view_points
        clock.spend(seconds)
        labels = np.zeros(shape, np.uint16)
        return view, Segmentation(labels, labels, (), seconds={"a": 1.0, "b": seconds - 1})

    def spot(_pipeline, time, _points):
        clock.spend(0.004 if time else 0.016)  # the mean is 0.008, and the median is not

    monkeypatch.setattr(timing, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(run, "GPU_BACKENDS", ())
    monkeypatch.setattr(workloads, "views", lambda: one_view)
    monkeypatch.setattr(workloads, "block", lambda: one_view[0].reshape(-1, 6)[::10])
    monkeypatch.setattr(workloads, "simulated_frames", lambda: [(0, []), (1, []), (2, [])])
    monkeypatch.setattr(speedups, "agreements", lambda *_: {})
    monkeypatch.setattr(Segmenter, "teach", lambda _, name, *__: names.add(name))
    monkeypatch.setattr(Segmenter, "forget", lambda _, name: names.remove(name))
    monkeypatch.setattr(ScenePipeline, "process", segment)
    monkeypatch.setattr(GesturePipeline, "process", spot)
    monkeypatch.setattr(PlainSegmenter, "segment_block", lambda *_: clock.spend(12))
    monkeypatch.setattr(PlainSegmenter, "segment_view", lambda *_: clock.spend(2000))
    monkeypatch.setattr(PlainDinov2, "features", lambda *_: clock.spend(8))
    monkeypatch.setattr(PlainRecognizer, "push", lambda *_: clock.spend(0.12))

    printed = CliRunner().invoke(app, ["bench", "--json"], catch_exceptions=False).stdout
    report = json.loads(printed)
    assert report["block_speedup"] == 12 / 0.5
    assert report["view_speedup"] == 2000 / 5
    assert report["rgbd_speedup"] == 8 / 5
    assert report["gesture_speedup"] == 0.12 / 0.008
    assert report["ten_times_points_time"] == report["ten_times_classes_time"] == 10
    assert report["cpu"]["point view"]["median_ms"] == 5000
    assert report["cpu"]["RGB-D view: b"]["median_ms"] == 4000
    assert report["cpu"]["radar frame"]["median_ms"] == 4
    assert names == set(workloads.THINGS)


def test_the_fast_path_gives_the_references_labels_as_often_as_the_docs_state():
    segmenter = Segmenter(backend="cpu", threads=1)
    for thing, shots in zip(workloads.THINGS, workloads.examples(), strict=True):
        for cloud, mask in shots:  # unorganised, which spares the image network
            segmenter.teach(thing, cloud.reshape(-1, 6), mask.ravel())
    plain = PlainSegmenter(ModelFolder(SceneCard), workloads.examples())
    for figure, percent in agreements(segmenter, plain).items():
        assert percent >= documented_percent(figure) >= 94


def test_the_gesture_encoder_gives_the_references_embedding():
    recognizer = workloads.taught_recognizer("cpu")
    plain = PlainRecognizer(ModelFolder(GestureCard), np.zeros(1))
    for clip in map(checked_clip, workloads.performances(7, 5, seed=3)):
        assert recognizer.encode(clip).embedding @ plain.embed(clip) > 0.9999
