"""Gestures and segmentation together."""

from fewshot_ros.launching.description import describe


def generate_launch_description():
    return describe("radar", "gestures", "segmentation")
