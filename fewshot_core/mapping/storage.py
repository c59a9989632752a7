"""A map as bytes: a line that names the format, a SHA-256 of the rest, and plain arrays."""

from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field

from fewshot_core.arrays import Array, Floats
from fewshot_core.errors import InputError
from fewshot_core.library.store import TaughtClass
from fewshot_core.mapping.evidence import LandmarkEvidence
from fewshot_core.mapping.landmark import Landmark
from fewshot_core.mapping.surroundings import VOXEL

SIGNATURE = b"fewshot map, format 1\n"
DIGEST_BYTES = 32
VOXEL_FIELDS = ("point", "kind", "votes")


@dataclass(frozen=True)
class StoredMap:
    frame: str
    last_id: int
    classes: dict[int, TaughtClass]  # by kind
    forgotten: list[int]  # kinds
    landmarks: list[Landmark]
    voxels: Array  # of the surroundings


class _LandmarkRecord(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, from_attributes=True)

    id: int = Field(gt=0)
    voxel_size: float = Field(gt=0)
    evidence: LandmarkEvidence
    last_seen: float
    floor: float


class _Index(BaseModel):
    frame: str
    last_id: int = Field(ge=0)
    classes: dict[int, TaughtClass]
    forgotten: list[int] = []
    landmarks: list[_LandmarkRecord]


def encode_map(stored: StoredMap) -> bytes:
    body = safetensors.numpy.save(_arrays_of(stored))
    return SIGNATURE + sha256(body).digest() + body


def decode_map(content: bytes, path: Path) -> StoredMap:
    if not content.startswith(SIGNATURE):
        raise InputError(
            f"{path} is not a map that this version of fewshot saved. Name another file."
        )
    digest = content[len(SIGNATURE) : len(SIGNATURE) + DIGEST_BYTES]
    body = content[len(SIGNATURE) + DIGEST_BYTES :]
    damaged = InputError(
        f"The map {path} is cut off or damaged. Copy it again, or use the save before it,"
        f" {path.name}.previous."
    )
    if sha256(body).digest() != digest:
        raise damaged
    try:
        return _map_of(safetensors.numpy.load(body))
    except (safetensors.SafetensorError, LookupError, ValueError) as error:
        raise damaged from error


def _arrays_of(stored: StoredMap) -> dict[str, Array]:
    index = _Index(
        frame=stored.frame,
        last_id=stored.last_id,
        classes={kind: _without_ids(one) for kind, one in stored.classes.items()},
        forgotten=stored.forgotten,
        landmarks=[_LandmarkRecord.model_validate(one) for one in stored.landmarks],
    )
    arrays = {"index": np.frombuffer(index.model_dump_json().encode(), np.uint8)}
    for one in stored.landmarks:
        arrays[f"object {one.id}"] = np.column_stack([one.points, one.support])
    arrays |= {name: stored.voxels[name] for name in VOXEL_FIELDS}
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def _map_of(arrays: dict[str, Array]) -> StoredMap:
    index = _Index.model_validate_json(arrays["index"].tobytes())
    landmarks = [_landmark_of(one, arrays[f"object {one.id}"]) for one in index.landmarks]
    voxels = np.zeros(len(arrays["kind"]), VOXEL)
    for name in VOXEL_FIELDS:
        voxels[name] = arrays[name]
    return StoredMap(index.frame, index.last_id, index.classes, index.forgotten, landmarks, voxels)


def _without_ids(taught: TaughtClass) -> TaughtClass:
    """An example's id means nothing outside its library."""
    return replace(taught, examples=())


def _landmark_of(record: _LandmarkRecord, rows: Floats) -> Landmark:
    return Landmark(points=rows[:, :3], support=rows[:, 3], **dict(record))
