"""Gestures from a depth camera: ready-made ones, awkward situations, a moving camera, and time.

python benchmarks/depth_gestures.py ready-made data/depth-gestures/utd-test.npz
python benchmarks/depth_gestures.py situations
python benchmarks/depth_gestures.py carried data/walks/kitchen
python benchmarks/depth_gestures.py time
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import typer
from PIL import Image

from fewshot_core import GestureRecognizer
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import transform
from fewshot_core.simulate.depth.camera import DepthCamera, Faults
from fewshot_core.simulate.depth.show import GESTURES
from fewshot_core.simulate.depth.situations import SITUATIONS, WALL, Frames, Situation

WHOLE_BODY = set("pickup_throw jog walk sit_to_stand stand_to_sit lunge squat".split())
READY_MADE_NAMES = {"draw_circle_cw": "circle", "draw_circle_ccw": "circle"}
STILL_TIME = 1.5  # seconds after a real take
GAP = 20.0  # seconds between takes
WALK_RATE = 7.5  # frames a second
SHOTS = 3

app = typer.Typer(help=__doc__)
starts = count(0.0, GAP)


@app.command()
def ready_made(takes: Path, model: Path | None = None) -> None:
    """Real people, streamed with all ready-made gestures on."""
    recognizer = GestureRecognizer(model, builtin=True, sensor="depth")
    outcomes = defaultdict(list)
    for name, frames in _real_takes(takes):
        heard = _heard(recognizer, frames)
        if name in recognizer.classes:
            outcomes[name].append(heard == [name])
        else:
            kind = "whole-body motion" if name in WHOLE_BODY else "other arm gestures"
            outcomes[f"{kind} accepted"].append(bool(heard))
    for name, right in outcomes.items():
        print(f"{name}: {sum(right)} of {len(right)}")


@app.command()
def situations(takes: int = 3, model: Path | None = None) -> None:
    """Three simulated gestures are taught at 2.2 m, and made `takes` times in each situation."""
    rng = np.random.default_rng(0)
    recognizer = _taught(model, rng)
    for title, situation in SITUATIONS.items():
        names = takes * list(GESTURES)
        heard = [_heard(recognizer, situation.show(GESTURES[name], rng)) for name in names]
        right = sum(events == [name] for name, events in zip(names, heard, strict=True))
        wrong = len(names) - right - heard.count([])
        print(f"{title}: {right} of {len(names)} recognised once, {wrong} wrong", flush=True)


@app.command()
def carried(walk: Path, model: Path | None = None) -> None:
    """A real camera is carried through a room. Any motion that is spotted counts as an event."""
    recognizer = _taught(model, np.random.default_rng(0))
    recognizer.threshold = 1e-9
    events = []
    suspended = []
    for stamp, cloud in _walk_frames(walk):
        events += recognizer.push(stamp, cloud)
        suspended.append(bool(recognizer.pipeline.suspension))
    print(f"{len(events)} events; suspended in {sum(suspended)} of {len(suspended)} frames")


@app.command("time")
def frame_time(model: Path | None = None) -> None:
    """CPU time for a 640 x 480 frame, while someone gestures."""
    rng = np.random.default_rng(0)
    recognizer = _taught(model, rng)
    frames = Situation(DepthCamera(Camera(525, 525, 319.5, 239.5), (480, 640))).show(
        GESTURES["chop"], rng
    )
    began = time.process_time()
    heard = _heard(recognizer, frames)
    print(f"{1000 * (time.process_time() - began) / len(frames):.1f} ms a frame; heard {heard}")


def _taught(model: Path | None, rng: np.random.Generator) -> GestureRecognizer:
    recognizer = GestureRecognizer(model, backend="cpu", sensor="depth")
    for name, action in GESTURES.items():
        recognizer.teach(name, *(Situation().show(action, rng) for _ in range(SHOTS)))
    return recognizer


def _heard(recognizer: GestureRecognizer, frames: Frames) -> list[str]:
    start = next(starts)
    return [
        event.name for stamp, cloud in frames for event in recognizer.push(start + stamp, cloud)
    ]


def _real_takes(path: Path) -> Iterator[tuple[str, Frames]]:
    """The people were cut out of their room, so they are put before a wall, with new noise."""
    arrays = dict(np.load(path))
    period = float(arrays["frame_period"])
    mount = Mount(axes="optical", height=float(arrays["camera_height"]))
    faults = Faults(noise=0.0012, flying=0)
    camera = DepthCamera(Camera(*arrays["camera"]), arrays["depth"].shape[1:], mount, faults)
    room = camera.depth_of([WALL])
    rng = np.random.default_rng(0)
    takes = np.split(arrays["depth"], arrays["clip_start"][1:-1])
    for name, take in zip(arrays["classes"][arrays["label"]], takes, strict=True):
        person = np.pad(take, [(2, round(STILL_TIME / period)), (0, 0), (0, 0)], "edge")
        depth = np.where(person > 0, person / np.float32(1000), room)
        clouds = camera.level_clouds(camera.measured(depth, rng))
        frames = [(number * period, cloud) for number, cloud in enumerate(clouds)]
        yield READY_MADE_NAMES.get(name, str(name)), frames


def _walk_frames(folder: Path) -> Iterator[tuple[float, np.ndarray]]:
    index = json.loads((folder / "walk.json").read_text())
    camera = Camera(*(index["camera"][key] for key in ("fx", "fy", "cx", "cy")))
    for number, (name, frame) in enumerate(index["frames"].items()):
        depth = np.asarray(Image.open(folder / f"{name}.depth.png")) / 1000
        to_level = np.array(frame["pose"])
        to_level[:2, 3] = 0
        yield number / WALK_RATE, transform(to_level, camera.unproject(depth))


if __name__ == "__main__":
    app()
