"""What callers may do to a node's library. Anyone on the network may be a caller."""

from fewshot_core.errors import InputError
from fewshot_ros.common.settings import RecognizerSettings


def check_may_change(settings: RecognizerSettings) -> None:
    if settings.read_only:
        raise InputError(
            "This node is read_only. Start it without that, or change its library file."
        )


def check_may_teach(settings: RecognizerSettings, is_active: bool, node_name: str) -> None:
    check_may_change(settings)
    if not is_active:
        raise InputError(f"The node is inactive. Run 'ros2 lifecycle set {node_name} activate'.")


def check_may_export(settings: RecognizerSettings) -> None:
    if not settings.allow_export:
        raise InputError(
            "Examples may hold pictures of your rooms, so this node does not hand them out."
            " Run the export on its machine without --node, or start it with allow_export:=true."
        )
