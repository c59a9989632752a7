"""The nodes' parameters."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from pydantic import Field

from fewshot_core.errors import InputError
from fewshot_core.library.store import default_library
from fewshot_core.radar.link import LinkSettings
from fewshot_core.runtime.engine import Backend
from fewshot_core.settings import Settings

LIVE = (
    "threshold",
    "max_rate",
    "max_range",
    "filter",
)  # the others are fixed at start, so no caller can name a file


class NodeSettings(Settings):
    autostart: bool = Field(
        True, description="Configure and activate at once. False: wait for a lifecycle manager."
    )


class RadarSettings(NodeSettings, LinkSettings):
    profile: str = Field(
        "", description="The chirp profile (.cfg). Empty: only listen to a board that is streaming."
    )
    frame_id: str = Field("radar", description="Frame of the points: x forward, y left, z up.")


class RecognizerSettings(NodeSettings):
    library: str = Field(
        "", description="File of the taught examples. Empty: fewshot/library.db in the user's data."
    )
    read_only: bool = Field(
        False, description="Refuse every call that would change what is taught."
    )
    allow_export: bool = Field(
        False, description="Hand the stored examples to whoever calls export."
    )
    model: str = Field("", description="A model folder. Empty: the shipped one.")
    backend: Backend = Field(
        "auto", description="auto, tensorrt, cuda or cpu. auto takes the fastest that works."
    )
    threshold: float = Field(
        0.0, ge=0, le=1, description="Least confidence that is reported. 0: the model's own."
    )
    fixed_frame: str = Field(
        "", description="A TF frame with z up from the floor, in which to level the input."
    )
    mount: str = Field(
        "", description="A mount file, to level the input by when there is no fixed_frame."
    )

    def library_path(self) -> Path:
        return Path(self.library) if self.library else default_library()


class GestureSettings(RecognizerSettings):
    ready_made: bool = Field(True, description="Also recognise the ready-made gestures.")
    switched_off: list[str] = Field([], description="Ready-made gestures to leave out.")


class SegmentationSettings(RecognizerSettings):
    dinov2: str = Field(
        "", description="Folder with DINOv2-small's model.safetensors. Empty: the fetched copy."
    )
    threads: int = Field(
        0, ge=0, le=256, description="CPU threads for the networks. 0: one for each core."
    )
    max_rate: float = Field(
        0.0, ge=0, le=1000, description="Views a second, at most. 0: as many as can be done."
    )
    max_range: float = Field(
        0.0, ge=0, le=500, description="Metres beyond which points are background. 0: no limit."
    )
    filter: list[str] = Field(
        [], description="The classes whose points go to segmentation/filtered. None: all."
    )


SETTINGS: dict[str, type[NodeSettings]] = {
    "radar": RadarSettings,
    "gestures": GestureSettings,
    "segmentation": SegmentationSettings,
}


def check_spelling(keys: Iterable[str], source: str) -> list[str]:
    """ROS ignores unknown keys, and a file may serve other nodes too. Returns those that are like none of ours."""
    ours = {"use_sim_time", *(name for kind in SETTINGS.values() for name in kind.model_fields)}
    unknown = [
        key
        for key in keys
        if key not in ours and "." not in key and key != "start_type_description_service"
    ]
    for key in unknown:
        if meant := get_close_matches(key.lower(), ours, 1, cutoff=0.8):
            raise InputError(
                f"Correct {source}. {key}: there is no such parameter. Is it {meant[0]}?"
            )
    return unknown
