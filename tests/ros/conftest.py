import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ.pop("RMW_IMPLEMENTATION", None)  # as the harness does, but before a test imports rclpy

# A test run in the background ignores Ctrl-C, and its children would too.
HEEDING_CTRL_C = ["env", "--default-signal=INT"]


@pytest.fixture
def harness(request):
    """Real nodes in real processes. Whatever a test sent them, they must end cleanly.

    The test stands for the user's programs, so DDS is on its defaults, with discovery on loopback.
    """
    from fewshot_ros.harness.nodes import NodeHarness

    with NodeHarness(*getattr(request, "param", []), profile=None) as harness:
        yield harness
        for name in list(harness.processes):
            assert harness.stop(name) == 0, harness.log(name)
            assert "Traceback" not in harness.log(name), harness.log(name)


@pytest.fixture
def held_up(tmp_path):
    """The real node, some of whose methods stand still while a file of their name exists."""
    return lambda node: [
        sys.executable,
        Path(__file__).with_name("held_up_node.py"),
        node,
        tmp_path,
    ]


@pytest.fixture
def board(harness):
    from fewshot_core.simulate.board import EmulatedBoard

    with EmulatedBoard(harness.folder) as board:
        yield board


@pytest.fixture
def diagnosis(harness):
    """Waits until a node says something on /diagnostics, and returns that status."""
    from diagnostic_msgs.msg import DiagnosticArray

    statuses = []
    harness.node.create_subscription(
        DiagnosticArray, "/diagnostics", lambda report: statuses.extend(report.status), 100
    )

    def wait(node, words):
        statuses.clear()
        name = f"{harness.namespace}/{node}"
        return harness.wait(
            f"{node} to say {words!r}",
            lambda: next((s for s in statuses if s.name == name and words in s.message), None),
        )

    return wait


@pytest.fixture
def live(harness, tmp_path):
    """Runs the `fewshot` command while the harness spins.

    `meanwhile` gets the process, and a function that gives what it has said so far.
    """

    def run(*words, fails=None, meanwhile=None):
        log = tmp_path / "said.txt"
        with log.open("w") as said:
            command = [*HEEDING_CTRL_C, sys.executable, "-m", "fewshot_core", *map(str, words)]
            process = subprocess.Popen(
                command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=said, stderr=said
            )
        try:
            if meanwhile:
                meanwhile(process, log.read_text)
            harness.wait(f"fewshot {words}", lambda: process.poll() is not None)
        finally:
            process.kill()
        text = log.read_text()
        assert "Traceback" not in text, text
        if fails:
            assert process.returncode != 0, text
            assert fails in text
        else:
            assert process.returncode == 0, text
        return text

    return run
