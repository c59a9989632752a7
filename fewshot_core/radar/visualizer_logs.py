"""The JSON files that TI's Industrial Visualizer saves for replay."""

import json
import logging
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter

from fewshot_core.errors import InputError
from fewshot_core.radar.decoder import RadarFrame
from fewshot_core.radar.points import from_ti_axes

log = logging.getLogger(__name__)

FILE_PATTERN = "replay_*.json"
SECONDS_PER_MILLISECOND = 1e-3
SNR_COLUMN = 4

Point = Annotated[list[float], Field(min_length=4)]  # x, y, z, Doppler; then SNR, noise, track


class _FrameData(BaseModel):
    number: int | None = Field(None, alias="frameNum", ge=0, lt=2**32)
    points: list[Point] = Field([], alias="pointCloud")
    valid_points: int | None = Field(None, alias="numDetectedPoints", ge=0)
    error: int = 0


class _Entry(BaseModel):
    frame: _FrameData = Field(alias="frameData")
    milliseconds: FiniteFloat | None = Field(None, alias="timestamp")


def visualizer_files(path: Path) -> list[Path]:
    """The file, or a folder's files in order: it starts a new one every 100 frames."""
    if path.is_dir():
        return sorted(path.glob(FILE_PATTERN), key=lambda file: (len(file.name), file.name))
    return [path] if path.suffix.lower() == ".json" else []


def read_visualizer_log(files: list[Path]) -> list[tuple[float | None, RadarFrame]]:
    entries = [entry for file in files for entry in _read_entries(file)]
    whole = [entry for entry in entries if not entry.frame.error]
    if len(whole) < len(entries):
        log.warning("%d frames that are marked as faulty were left out.", len(entries) - len(whole))

    frames = {}  # some versions repeat all earlier frames in each file
    for count, entry in enumerate(whole):
        number = count if entry.frame.number is None else entry.frame.number
        time = entry.milliseconds and entry.milliseconds * SECONDS_PER_MILLISECOND
        key = count if time is None else (time, number)
        frames[key] = (time, _frame_of(number, entry.frame))
    return list(frames.values())


def _read_entries(path: Path) -> list[_Entry]:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not whole JSON; it may be cut off. Copy it again, or leave it out."
        ) from error
    entries = document.get("data") if isinstance(document, dict) else document
    try:
        return TypeAdapter(list[_Entry]).validate_python(entries)
    except ValueError as error:
        raise InputError(
            f"{path} is not a recording of TI's Industrial Visualizer, which has a list 'data' of"
            " 'frameData' with a 'pointCloud'. Save other logs as CSV."
        ) from error


def _frame_of(number: int, data: _FrameData) -> RadarFrame:
    rows = [[*point, np.nan][: SNR_COLUMN + 1] for point in data.points[: data.valid_points]]
    with np.errstate(over="ignore"):
        values = np.array(rows, np.float32).reshape(-1, SNR_COLUMN + 1)
    return RadarFrame(number, from_ti_axes(values[:, :SNR_COLUMN]), values[:, SNR_COLUMN])
