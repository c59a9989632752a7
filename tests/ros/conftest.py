import pytest


@pytest.fixture
def rig():
    """Real nodes in real processes. Whatever a test sent them, they must end cleanly."""
    from fewshot_ros.rig import Rig

    with Rig() as rig:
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
    rig.node.create_subscription(DiagnosticArray, "/diagnostics", lambda report: statuses.extend(report.status), 100)

    def wait(node, words):
        statuses.clear()
        name = f"{rig.namespace}/{node}"
        return rig.wait(
            f"{node} to say {words!r}",
            lambda: next((s for s in statuses if s.name == name and words in s.message), None),
        )

    return wait
