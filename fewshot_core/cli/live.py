"""The one place where the command line reaches for ROS."""

from contextlib import closing
from typing import TYPE_CHECKING

from fewshot_core.errors import FewshotError, InputError

if TYPE_CHECKING:
    from fewshot_ros.client.remote import Remote


def running_node(kind: str, node: str | None, **for_files_only: object) -> "closing[Remote]":
    """`for_files_only` are the command's options that a node would ignore."""
    for name, value in for_files_only.items():
        if value:
            raise InputError(
                f"--{name.replace('_', '-')} is for files: a running node has its own settings."
                " Leave it out, or give a file."
            )
    try:
        from fewshot_ros.client.remote import Remote
    except ImportError as error:
        raise FewshotError(
            f"A running node needs ROS ({error}). Run 'source scripts/ros-env.sh', or give a file."
        ) from error
    return closing(Remote(kind, node or "/"))
