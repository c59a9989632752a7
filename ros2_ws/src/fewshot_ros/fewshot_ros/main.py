"""The three executables.

Each takes the signals over first, and only then does its slow imports, which start threads.
"""

import signal

from fewshot_ros.common.dds import room_for_clouds
from fewshot_ros.common.stop import Stop

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def radar() -> None:
    stop = Stop(STOP_SIGNALS)
    from fewshot_ros.common.process import run
    from fewshot_ros.radar.node import RadarNode

    run(RadarNode, stop)


def gestures() -> None:
    stop = Stop(STOP_SIGNALS)
    from fewshot_ros.common.process import run
    from fewshot_ros.gestures.node import GesturesNode

    run(GesturesNode, stop)


def segmentation() -> None:
    stop = Stop(STOP_SIGNALS)
    from fewshot_ros.common.process import run
    from fewshot_ros.segmentation.node import SegmentationNode

    def make_node() -> SegmentationNode:
        with room_for_clouds():
            return SegmentationNode()

    run(make_node, stop)
