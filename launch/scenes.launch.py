"""Segmentation of an RGB-D camera's or a LiDAR's clouds."""

from fewshot_ros.launching.description import describe


def generate_launch_description():
    return describe("segmentation")
