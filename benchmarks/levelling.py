"""How often a single real view is levelled rightly, in each way that users' data comes.

python benchmarks/levelling.py DATA/views/test
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import typer
from PIL import Image
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.geometry.poses import OPTICAL_TO_BODY, pose, transform
from fewshot_core.geometry.transforms import TransformBuffer

MAX_TILT_DEGREES = 10.0
MAX_HEIGHT_ERROR_METRES = 0.2
MIN_FLOOR_SHARE = 0.03  # of the points, for a view that shows the floor
ON_FLOOR_METRES = 0.1


class Case(NamedTuple):
    cloud: Floats
    truth: Floats  # the pose that levels it
    tf: Floats | None = None


def turn(axis: str, degrees: float) -> Floats:
    return pose([0, 0, 0], Rotation.from_euler(axis, degrees, degrees=True))


def lift(metres: float) -> Floats:
    return pose([0, 0, metres], Rotation.identity())


def moved(case: Case, change: Floats, quarter_turns: int | None = None) -> Case:
    """Unorganised, unless the picture turns along."""
    cloud = transform(change, case.cloud)
    cloud = cloud.reshape(-1, 3) if quarter_turns is None else np.rot90(cloud, quarter_turns)
    return Case(cloud, case.truth @ np.linalg.inv(change))


def variants(seen: Case) -> dict[str, Case]:
    truth = seen.truth
    return {
        "as the sensor gives it": seen,
        "level, z up": moved(seen, truth),
        "level, y up": moved(seen, turn("x", -90) @ truth),
        "TF on the floor": seen._replace(tf=truth),
        "TF one storey up": seen._replace(tf=lift(3) @ truth),
        "TF with Gazebo's axes": moved(seen, OPTICAL_TO_BODY)._replace(tf=truth),
        "on its side": moved(seen, turn("z", 90), quarter_turns=-1),
        "upside down": moved(seen, turn("z", 180), quarter_turns=2),
    }


def recorded(folder: Path) -> Iterator[Case]:
    index = json.loads((folder / "views.json").read_text())
    camera = Camera(**index["camera"])
    for name, view in index["views"].items():
        depth = np.asarray(Image.open(folder / f"{name}.depth.png")) / 1000
        yield Case(camera.unproject(depth), np.array(view["pose"]))


def aligner_for(tf: Floats | None) -> GravityAligner:
    transforms = TransformBuffer()
    if tf is None:
        return GravityAligner(transforms)
    shift = dict(zip("xyz", tf[:3, 3], strict=True))
    quaternion = dict(zip("xyzw", Rotation.from_matrix(tf[:3, :3]).as_quat(), strict=True))
    message = SimpleNamespace(
        header=SimpleNamespace(frame_id="odom", stamp=SimpleNamespace(sec=0, nanosec=0)),
        child_frame_id="sensor",
        transform=SimpleNamespace(
            translation=SimpleNamespace(**shift), rotation=SimpleNamespace(**quaternion)
        ),
    )
    transforms.add(message, static=True)
    return GravityAligner(transforms, "odom")


def floor_points(case: Case) -> Floats:
    """The nearer half, where the true pose errs least. Empty if too little floor shows."""
    points = case.cloud[np.isfinite(case.cloud[..., 0])][::10]
    level = transform(case.truth, points)
    on_floor = abs(level[:, 2]) < ON_FLOOR_METRES
    if on_floor.mean() < MIN_FLOOR_SHARE:
        return points[:0]
    ranges = np.linalg.norm(level[on_floor, :2], axis=1)
    return points[on_floor][ranges <= np.median(ranges)]


def is_right(case: Case, found: Floats) -> bool:
    """Without a floor in view, only the direction can be known, unless TF has the height."""
    if found[2, :3] @ case.truth[2, :3] < np.cos(np.radians(MAX_TILT_DEGREES)):
        return False
    floor = floor_points(case)
    if not len(floor):
        is_tf_right = case.tf is not None and np.allclose(case.tf, case.truth)
        return not is_tf_right or abs(found[2, 3] - case.truth[2, 3]) < MAX_HEIGHT_ERROR_METRES
    return bool(abs(np.median(transform(found, floor)[:, 2])) < MAX_HEIGHT_ERROR_METRES)


def outcome_of(case: Case) -> str:
    aligner = aligner_for(case.tf)
    found = aligner.to_level(case.cloud, "sensor")
    if "--up" in aligner.warning:
        return "asks"
    if is_right(case, found):
        return "right"
    return "wrong, with a warning" if aligner.warning else "wrong, without one"


def main(folder: Path, every: int = 1) -> None:
    outcomes = defaultdict[str, Counter[str]](Counter)
    for seen in list(recorded(folder))[::every]:
        for name, case in variants(seen).items():
            outcomes[name][outcome_of(case)] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    typer.run(main)
