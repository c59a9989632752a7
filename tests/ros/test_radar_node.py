import signal

import numpy as np
import pytest
from support.radar import PROFILE

from fewshot_core.geometry.stamps import seconds
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.simulate.frames import encode_frame

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
from sensor_msgs.msg import PointCloud2


def test_frames_are_published_through_damage_and_an_unplug(harness, board, diagnosis):
    board.unplug()
    harness.start(
        "radar",
        command_port=board.command_port,
        data_port=board.data_port,
        profile=PROFILE,
        frame_id="chest",
    )
    frames = harness.collect(PointCloud2, "radar/points")
    assert diagnosis("radar", "does not exist").level == b"\x02"
    for _ in range(2):
        board.plug()
        diagnosis("radar", "SDK 03.05")
        frames.clear()
        board.play([encode_frame(1, np.ones((9, 4)))[:99], np.array([[2, 0.5, 0.25, -1]])])
        (cloud,) = harness.wait("the point", lambda: [frame for frame in frames if frame.width])
        assert decode_points(cloud).tolist() == [(2, 0.5, 0.25, -1, 15)]
        assert decode_points(cloud).dtype.names == ("x", "y", "z", "velocity", "intensity")
        assert cloud.header.frame_id == "chest"
        assert seconds(cloud.header.stamp) == pytest.approx(
            harness.node.get_clock().now().nanoseconds / 1e9, abs=60
        )
        figures = {pair.key: float(pair.value) for pair in diagnosis("radar", "SDK").values}
        assert figures["damaged"] == figures["lost"] == figures["connections"]
        assert figures["rate"] > 0
        board.unplug()
        diagnosis("radar", board.data_port)


def test_sigterm_stops_the_sensor(harness, board, diagnosis):
    harness.start(
        "radar", command_port=board.command_port, data_port=board.data_port, profile=PROFILE
    )
    diagnosis("radar", "SDK")
    assert harness.stop("radar", signal.SIGTERM) == 0
    assert not board.firmware.streaming


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"profile": "missing.cfg"}, "missing.cfg"),
        ({"stall_time": -1}, "radar.yaml). stall_time"),
        ({"autostart": "maybe"}, "autostart"),
        ({"frameid": "a"}, "radar.yaml). frameid"),
    ],
)
def test_a_bad_parameter_stops_the_start_with_its_name(harness, parameters, cause):
    harness.start("radar", **parameters)
    assert harness.processes["radar"].wait(60) == 1
    assert harness.stop("radar") == 1
    assert cause in harness.log("radar")
    assert "Traceback" not in harness.log("radar")
