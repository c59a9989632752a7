"""What `fewshot bench` reports, and that its references are fair. No time is held to a limit."""

import json

import numpy as np
import pytest
from fewshot_core.scenes.card import SceneCard
from typer.testing import CliRunner

from fewshot_core import Segmenter
from fewshot_core.bench import growth, workloads
from fewshot_core.cli.main import app
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import checked_clip
from fewshot_core.runtime.model_folder import ModelFolder

pytest.importorskip("torch")
from fewshot_core.bench import speedups
from fewshot_core.bench.gesture_reference import PlainRecognizer
from fewshot_core.bench.image_reference import DinoRidge
from fewshot_core.bench.parity import agreements
from fewshot_core.bench.scene_reference import PlainSegmenter


@pytest.fixture
def small_workloads(monkeypatch):
    """One example of each class and one coarse view, as the whole takes minutes."""
    examples = [shots[:1] for shots in workloads.examples()]
    view = workloads.views()[0][::8, ::8]
    truth = workloads.labels()[0][::8, ::8]
    monkeypatch.setattr(workloads, "examples", lambda: examples)
    monkeypatch.setattr(workloads, "views", lambda: [view])
    monkeypatch.setattr(workloads, "labels", lambda: [truth])
    monkeypatch.setattr(workloads, "SCAN_COLUMNS", 256)
    monkeypatch.setattr(workloads, "STREAMED_VIEWS", 2)
    monkeypatch.setattr(speedups, "REFERENCE_REPEATS", 1)
    monkeypatch.setattr(growth, "FACTOR", 2)


def test_the_command_reports_times_and_how_well_both_sides_label(small_workloads, dinov2):
    printed = CliRunner().invoke(app, ["bench", "--json"], catch_exceptions=False).stdout
    report = json.loads(printed)
    for job in ("radar frame", "RGB-D view", "camera message: host", "LiDAR message: engines"):
        assert 0 < report["cpu"][job]["median_ms"] <= report["cpu"][job]["p99_ms"]
    assert report["host_share"] == report["cpu"]["camera message: host share"] > 0
    assert {"block_speedup", "view_speedup", "rgbd_speedup", "gesture_speedup"} < report.keys()
    for figure in ("view_miou", "view_reference_miou", "rgbd_miou", "rgbd_reference_miou"):
        assert report[figure] > 50, figure
    assert report["gesture_accuracy"] == report["gesture_reference_accuracy"] == 100


def test_the_rival_finds_what_it_was_taught(dinov2, monkeypatch):
    monkeypatch.setattr(DinoRidge, "_trial_seconds", lambda _, name: name != "float32")
    rival = DinoRidge()
    rival.teach("chair", *workloads.examples()[workloads.THINGS.index("chair")][0])
    marked = rival.segment(workloads.views()[0]).labels == 1
    is_chair = workloads.labels()[0] == workloads.THINGS.index("chair") + 1
    assert (marked & is_chair).sum() > 0.4 * (marked | is_chair).sum()


def test_the_fast_path_gives_the_references_labels():
    segmenter = Segmenter(backend="cpu", threads=1)
    plain = PlainSegmenter(ModelFolder(SceneCard), workloads.examples())
    with workloads.point_model(segmenter):
        for thing, shots in zip(workloads.THINGS, workloads.examples(), strict=True):
            for cloud, mask in shots:
                segmenter.teach(thing, cloud, mask)
        figures = agreements(segmenter, plain)
    assert figures["block_agreement"] == 100
    assert figures["view_agreement"] >= 94


def test_the_gesture_encoder_gives_the_references_embedding():
    recognizer = workloads.taught_recognizer("cpu")
    plain = PlainRecognizer(ModelFolder(GestureCard), np.zeros(1))
    for clip in map(checked_clip, workloads.performances(7, 5, seed=3)):
        assert recognizer.encode(clip).embedding @ plain.embed(clip) > 0.9999
