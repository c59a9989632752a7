import subprocess
import sys

import pytest


@pytest.fixture
def harness(request):
    """Real nodes in real processes. Whatever a test sent them, they must end cleanly."""
    from fewshot_ros.harness.nodes import NodeHarness

    with NodeHarness(*getattr(request, "param", [])) as harness:
        yield harness
        for name in list(harness.processes):
            assert harness.stop(name) == 0, harness.log(name)
            assert "Traceback" not in harness.log(name), harness.log(name)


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
            command = [sys.executable, "-m", "fewshot_core", *map(str, words)]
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
