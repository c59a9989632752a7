"""A command that talks to a node is ended by a signal."""

import signal
import subprocess
import sys

import pytest

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
from fewshot_msgs.action import TeachWords
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

# rclpy makes each message that it takes, and would turn an exception from there into a TypeError.
COMMAND_SIGNALLED_INSIDE_RCLPY = """
import signal
from fewshot_core.cli.main import main
from fewshot_msgs.action import TeachWords

kind = TeachWords.Impl.{message}
make = kind.__init__

def make_and_signal(*arguments):
    kind.__init__ = make
    signal.raise_signal(signal.SIGTERM)
    make(*arguments)

kind.__init__ = make_and_signal
main()
"""


@pytest.mark.parametrize("message", ["SendGoalService.Response", "FeedbackMessage"])
def test_a_command_cancels_its_goal_whenever_the_signal_comes(harness, message):
    goals = []

    async def execute(goal):
        goals.append(goal)
        harness.node.create_timer(0.1, lambda: goal.publish_feedback(TeachWords.Feedback()))
        await Future()

    ActionServer(
        harness.node,
        TeachWords,
        "segmentation/teach_words",
        execute,
        callback_group=ReentrantCallbackGroup(),
        cancel_callback=lambda _: CancelResponse.ACCEPT,
    )
    program = COMMAND_SIGNALLED_INSIDE_RCLPY.format(message=message)
    words = ["scenes", "teach", "chair", "--words", "--node", harness.namespace]
    command = subprocess.Popen([sys.executable, "-c", program, *words])
    try:
        exit_code = harness.wait("the command's end", command.poll)
    finally:
        command.kill()
    assert exit_code == 128 + signal.SIGTERM
    assert [goal.is_cancel_requested for goal in goals] == [True]
