"""Runs the real nodes on stand-ins for the sensors: for the demo, replays and tests."""

import os

# ROS's default RMW is Fast DDS, which needs no router and can be held to loopback. rclpy reads this
# variable when it is imported, so the harness must be imported first.
os.environ.pop("RMW_IMPLEMENTATION", None)
