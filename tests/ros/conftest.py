import subprocess
import sys

import pytest


@pytest.fixture
def rig(request):
    """Real nodes in real processes. Whatever a test sent them, they must end cleanly."""
    from fewshot_ros.rig import Rig

    with Rig(*getattr(request, "param", [])) as rig:
        yield rig
        for name in list(rig.processes):
            assert (rig.stop(name), "Traceback" in rig.log(name)) == (0, False), rig.log(name)


@pytest.fixture
def board(rig):
    from fewshot_core.simulate.board import EmulatedBoard

    with EmulatedBoard(rig.folder) as board:
        yield board


@pytest.fixture
def diagnosis(rig):
    """Waits until a node says something on /diagnostics, and returns that status."""
    from diagnostic_msgs.msg import DiagnosticArray

    statuses = []
    rig.node.create_subscription(
        DiagnosticArray, "/diagnostics", lambda report: statuses.extend(report.status), 100
    )

    def wait(node, words):
        statuses.clear()
        name = f"{rig.namespace}/{node}"
        return rig.wait(
            f"{node} to say {words!r}",
            lambda: next((s for s in statuses if s.name == name and words in s.message), None),
        )

    return wait


@pytest.fixture
def live(rig, tmp_path):
    """Runs the `fewshot` command while the rig spins. `meanwhile` gets the process and what it has said so far."""

    def run(*words, fails=None, meanwhile=None):
        with (log := tmp_path / "said.txt").open("w") as said:
            command = [sys.executable, "-m", "fewshot_core", *map(str, words)]
            process = subprocess.Popen(
                command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=said, stderr=said
            )
        try:
            if meanwhile:
                meanwhile(process, log.read_text)
            rig.wait(f"fewshot {words}", lambda: process.poll() is not None)
        finally:
            process.kill()
        text = log.read_text()
        assert "Traceback" not in text, text
        assert (process.returncode != 0 and fails in text) if fails else process.returncode == 0, (
            text
        )
        return text

    return run
