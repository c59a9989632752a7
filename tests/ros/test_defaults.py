"""Python, the command line and the nodes agree on every default that they share."""

import inspect
from pathlib import Path

import pytest
import yaml

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.cli import calibrate, gestures, scenes
from fewshot_core.cli.common import existing
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.gestures.lessons import LIVE_REPETITIONS
from fewshot_core.scenes.pipeline import ScenePipeline

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
from fewshot_msgs.action import TeachGesture
from fewshot_ros.common.settings import SETTINGS, GestureSettings, SegmentationSettings

GESTURE_CALLS = [GestureRecognizer, GravityAligner, gestures.run, gestures.teach]
SCENE_CALLS = [Segmenter, ScenePipeline, GravityAligner, scenes.run, scenes.teach]


def defaults(call):
    """ROS has no None, so "", 0 and [] all mean that a setting is left out."""
    return {name: one.default or None for name, one in inspect.signature(call).parameters.items()}


@pytest.mark.parametrize(
    ("settings", "calls", "other_names"),
    [
        (GestureSettings, GESTURE_CALLS, {"switch_on": "switched_on"}),
        (SegmentationSettings, [*SCENE_CALLS, calibrate.calibrate], {"sensor": "sensor_kind"}),
    ],
)
def test_every_call_has_the_nodes_defaults(settings, calls, other_names):
    of_node = settings().model_dump()
    for call in calls:
        named = {other_names.get(name, name): value for name, value in defaults(call).items()}
        shared = named.keys() & of_node.keys()
        assert shared
        assert {key: named[key] for key in shared} == {key: of_node[key] or None for key in shared}


def test_the_parameter_file_and_the_action_repeat_the_defaults():
    stated = yaml.safe_load((Path(__file__).parents[2] / "launch/parameters.yaml").read_text())
    for node, settings in SETTINGS.items():
        assert settings(**stated[f"/**/{node}"]["ros__parameters"]) == settings()
    assert TeachGesture.Goal().repetitions == LIVE_REPETITIONS
    assert GestureSettings().gestures_from == defaults(GestureRecognizer)["sensor"]


def test_only_python_starts_with_no_library_and_nothing_ready_made():
    recognizer = GestureRecognizer()
    assert (recognizer.library.path, recognizer.classes) == (None, [])
    assert GestureSettings().ready_made
    assert GestureSettings().library_path() == SegmentationSettings().library_path()
    assert GestureSettings().library_path() == existing(None)
