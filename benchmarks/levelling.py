"""How often a single real view is levelled rightly, in each way that users' data comes.

python benchmarks/levelling.py DATA/views/test      # or objects/test, or lidar/test
"""

import json
import time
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
    cases = {
        "as the sensor gives it": seen,
        "level, z up": moved(seen, truth),
        "level, y up": moved(seen, turn("x", -90) @ truth),
        "level, floor at +1 m": moved(seen, lift(1) @ truth),
        "TF on the floor": seen._replace(tf=truth),
        "TF at the sensor's height": seen._replace(tf=lift(-truth[2, 3]) @ truth),
        "TF one storey up": seen._replace(tf=lift(3) @ truth),
    }
    if seen.cloud.ndim == 2:
        cases["y up"] = moved(seen, turn("x", -90))
        cases["upside down"] = moved(seen, turn("x", 180))
        return cases
    cases["body axes"] = moved(seen, OPTICAL_TO_BODY)
    cases["y up"] = moved(seen, turn("x", 180))
    cases["on its side"] = moved(seen, turn("z", 90), quarter_turns=-1)
    cases["upside down"] = moved(seen, turn("z", 180), quarter_turns=2)
    cases["on its side, with TF"] = cases["on its side"]._replace(tf=cases["on its side"].truth)
    cases["TF with Gazebo's axes"] = moved(seen, OPTICAL_TO_BODY)._replace(tf=truth)
    return cases


def recorded(folder: Path) -> Iterator[Case]:
    if (folder / "index.json").exists():
        for name, scan in json.loads((folder / "index.json").read_text())["scans"].items():
            yield Case(np.load(folder / f"{name}.npz")["xyz"] / 100, lift(scan["height"]))
        return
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
    """The nearer half, as a street is not flat. Empty if the view shows too little floor."""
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


def main(folder: Path, every: int = 1) -> None:
    outcomes = defaultdict[tuple[str, str], Counter[str]](Counter)
    seconds = defaultdict[str, list[float]](list)
    for seen in list(recorded(folder))[::every]:
        group = "floor in view" if len(floor_points(seen)) else "no floor"
        for name, case in variants(seen).items():
            aligner = aligner_for(case.tf)
            began = time.process_time()
            found = aligner.to_level(case.cloud, "sensor")
            seconds[name].append(time.process_time() - began)
            if "--up" in aligner.warning:
                outcome = "asks"
            elif is_right(case, found):
                outcome = "right"
            else:
                outcome = "warns" if aligner.warning else "silent"
            outcomes[group, name][outcome] += 1
    print("| Views | Data | Right | Asks for --up | Wrong, warns | Wrong, silent | CPU ms |")
    for (group, name), counts in sorted(outcomes.items(), key=lambda item: item[0][0]):
        cells = " | ".join(str(counts[key]) for key in ("right", "asks", "warns", "silent"))
        print(f"| {group} | {name} | {cells} | {1000 * np.median(seconds[name]):.1f} |")


if __name__ == "__main__":
    typer.run(main)
