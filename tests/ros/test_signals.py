"""A command that talks to a node is ended by a signal."""

import signal
import subprocess
import sys

import pytest

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
from fewshot_msgs.action import TeachGesture, TeachWords
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

# rclpy makes each message that it takes, and would turn an exception from there into a TypeError.
COMMAND_SIGNALLED_INSIDE_RCLPY = """
import signal
from fewshot_core.cli.main import main
from fewshot_msgs.action import TeachWords

# Whatever this test's own process ignores.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
kind = TeachWords.Impl.{message}
make = kind.__init__

def make_and_signal(*arguments):
    kind.__init__ = make
    for number in {signals}:
        signal.raise_signal(number)
    make(*arguments)

kind.__init__ = make_and_signal
main()
"""


@pytest.mark.parametrize(
    ("message", "signals"),
    [
        ("SendGoalService.Request", [signal.SIGTERM]),
        ("SendGoalService.Response", [signal.SIGTERM]),
        ("FeedbackMessage", [signal.SIGTERM]),
        ("FeedbackMessage", [signal.SIGHUP]),
        ("FeedbackMessage", [signal.SIGINT, signal.SIGINT]),
    ],
)
def test_a_command_cancels_its_goal_whenever_the_signal_comes(harness, message, signals):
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
    program = COMMAND_SIGNALLED_INSIDE_RCLPY.format(
        message=message, signals=list(map(int, signals))
    )
    words = ["scenes", "teach", "chair", "--words", "--node", harness.namespace]
    command = subprocess.Popen([sys.executable, "-c", program, *words])
    try:
        exit_code = harness.wait("the command's end", command.poll)
    finally:
        command.kill()
    assert exit_code == 128 + signals[-1]
    assert [goal.is_cancel_requested for goal in goals] == [True]


def test_ctrl_c_ends_the_wait_for_a_node_that_is_not_there(harness, live):
    def interrupt(process, _):
        goals = f"{harness.namespace}/gesture/teach/_action/status"
        harness.wait("the command", lambda: harness.node.count_subscribers(goals))
        process.send_signal(signal.SIGINT)

    teach = ["gestures", "teach", "hail", "--node", harness.namespace]
    live(*teach, meanwhile=interrupt, fails="Cancelled before")


def test_a_second_ctrl_c_says_that_a_slow_node_may_go_on(harness, live):
    heard = []

    async def never_answer(goal):
        heard.append(goal)
        await Future()

    def interrupt_twice(process, _):
        harness.wait("the goal", lambda: heard)
        process.send_signal(signal.SIGINT)
        harness.wait("the cancel", lambda: heard[1:])
        process.send_signal(signal.SIGINT)

    ActionServer(
        harness.node,
        TeachGesture,
        "gesture/teach",
        never_answer,
        callback_group=ReentrantCallbackGroup(),
        cancel_callback=never_answer,
    )
    teach = ["gestures", "teach", "hail", "--node", harness.namespace]
    live(*teach, meanwhile=interrupt_twice, fails="may still be running")
