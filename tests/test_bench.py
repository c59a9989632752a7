"""What `fewshot bench` reports. No time is held to a limit."""

import json
import sys

from typer.testing import CliRunner

from fewshot_core import Segmenter
from fewshot_core.bench import speed, timing, workloads
from fewshot_core.cli.main import app
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.simulate.room import furnished_room


def test_the_command_times_each_sensor_without_data_or_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    small = {"SHOTS": 1, "ROOM_CLASSES": ["chair"], "ROOM_SCALE": 1, "SCAN_COLUMNS": 256}
    for name, value in (small | {"STREAMED_VIEWS": 2}).items():
        monkeypatch.setattr(workloads, name, value)
    report = json.loads(CliRunner().invoke(app, ["bench", "--json"], catch_exceptions=False).stdout)
    for job in ("radar frame", "camera message", "camera message: host", "LiDAR message: engines"):
        assert 0 < report["cpu"][job]["median_ms"] <= report["cpu"][job]["p99_ms"]
    assert report["host_share"] == report["cpu"]["camera message: host share"] > 0


def test_the_host_share_is_the_time_outside_the_engines_over_that_inside(monkeypatch):
    spent = []

    def answer(*_):
        spent.append(1)
        OnnxRuntimeEngine.run(None, seconds=3)
        OnnxRuntimeEngine.run(None, seconds=1)

    segmenter = Segmenter(sensor="lidar")
    for module in (speed, timing):
        monkeypatch.setattr(module, "perf_counter", lambda: sum(spent))
    monkeypatch.setattr(speed, "_answer", answer)
    monkeypatch.setattr(OnnxRuntimeEngine, "run", lambda _, seconds: spent.append(seconds))
    report = speed.time_messages("view", segmenter, 2 * [furnished_room(0).cloud()])
    assert report["view: host share"] == 1 / 4
    assert report["view"]["median_ms"] == 5000
