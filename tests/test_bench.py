import json

import numpy as np
import pytest
from typer.testing import CliRunner

from fewshot_core.bench import run, workloads
from fewshot_core.cli.main import app
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import checked_clip
from fewshot_core.runtime.model_folder import ModelFolder

pytest.importorskip("torch")
from fewshot_core.bench.reference import PlainRecognizer


def test_the_report_is_whole_and_the_fast_path_gives_the_references_labels(monkeypatch):
    one_shot, one_view = [shots[:1] for shots in workloads.examples()], workloads.views()[:1]
    monkeypatch.setattr(workloads, "examples", lambda: one_shot)
    monkeypatch.setattr(workloads, "views", lambda: one_view)
    monkeypatch.setattr(run, "REPEATS", 1)
    report = json.loads(
        CliRunner()
        .invoke(app, ["bench", "--json", "--threads", "2"], catch_exceptions=False)
        .stdout
    )
    assert all(isinstance(report[f"{job}_speedup"], float) for job in ("block", "view", "gesture"))
    assert report["cpu"]["point view: features"].keys() == {"median_ms", "p99_ms"}
    assert report["block_agreement"] >= 99
    assert report["view_agreement"] >= 85


def test_the_gesture_encoder_gives_the_references_embedding():
    recognizer, plain = (
        workloads.taught_recognizer("cpu"),
        PlainRecognizer(ModelFolder(GestureCard), np.zeros(1)),
    )
    for clip in map(checked_clip, workloads.performances(7, 5, seed=3)):
        assert recognizer.encode(clip).embedding @ plain.embed(clip) > 0.9999
