"""Asks the nodes' Python what a launch should start."""

import json
import subprocess
from pathlib import Path
from typing import Any, TypedDict

from ament_index_python.packages import PackageNotFoundError, get_package_prefix

REBUILD = "Run 'make setup' in fewshot's folder, with ROS sourced, and source the workspace again."


class Request(TypedDict):
    nodes: list[str]
    arguments: dict[str, str]  # only those that were given
    outer_namespace: str  # pushed by a launch file that includes ours


class PlannedNode(TypedDict):
    package: str
    executable: str
    namespace: str
    parameters: dict[str, Any]
    remappings: dict[str, str]
    arguments: list[str]


class Plan(TypedDict):
    nodes: list[PlannedNode]
    commands: list[list[str]]


class LaunchError(Exception):
    """The launch cannot start. The message names the cause and the remedy."""


def ask_for_plan(request: Request) -> Plan:
    program = _planning_program()
    try:
        finished = subprocess.run(
            [program], input=json.dumps(request), capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise LaunchError(f"{program} or its Python is missing. {REBUILD}") from error
    if finished.returncode:
        cause = finished.stderr.strip().rpartition("\n")[2]
        raise LaunchError(f"The nodes' Python cannot load fewshot ({cause}). {REBUILD}")
    answer = json.loads(finished.stdout)
    if "refusal" in answer:
        raise LaunchError(answer["refusal"])
    return answer


def _planning_program() -> Path:
    """It is installed beside the nodes, so it runs on the same Python as they do."""
    try:
        prefix = get_package_prefix("fewshot_ros")
    except (PackageNotFoundError, OSError) as error:  # OSError: no workspace is sourced
        raise LaunchError(
            "ROS cannot find the package fewshot_ros. Source scripts/ros-env.sh."
        ) from error
    return Path(prefix, "lib/fewshot_ros/plan_launch")
