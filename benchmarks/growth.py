"""Time and memory at the usual size and at ten times it: of examples, map objects and recordings.

Each line gives a figure for both sizes. Times are CPU times, and all input is simulated.
`fewshot bench` does the same for points and classes.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

from fewshot_core import GestureRecognizer, Segmenter, SemanticMap
from fewshot_core.bench import workloads
from fewshot_core.bench.timing import peak_megabytes
from fewshot_core.geometry.poses import transform
from fewshot_core.io.bag_writer import new_bag
from fewshot_core.io.fields import cloud_fields
from fewshot_core.radar.clouds import radar_fields
from fewshot_core.simulate.room import MOUNT, furnished_room

FACTOR = 10
USUAL_EXAMPLES = 5
USUAL_ROOMS = 20  # in a map
USUAL_VIEWS = 10  # in a recording
USUAL_RADAR_FRAMES = 1200  # two minutes
VISITS = 4  # of each room, which confirms its objects
ROOM_SPACING = 12.0  # metres
PERIOD = 0.1  # seconds between views or frames
THINGS = ("chair", "table", "sofa")
# It reports for itself, as the peak that a parent is told includes the parent's own memory.
MEASURED_COMMAND = """
import atexit, time
atexit.register(lambda: print("CPU:", time.process_time(), open("/proc/self/status").read()))
from fewshot_core.cli.main import main
main()
"""

Figures = dict[str, float]


def examples(folder: Path, scale: int) -> Figures:
    segmenter = Segmenter(library=folder / "examples.db", threads=1)
    stored = sum(len(taught.examples) for taught in segmenter.library.classes())
    for seed in range(stored, scale * USUAL_EXAMPLES):
        room = furnished_room(seed)
        teaching = _milliseconds(segmenter.teach, "chair", room.cloud(), room.things == "chair")
    view = furnished_room(1000).cloud()
    return {
        "ms to teach the last": teaching,
        "ms to label a view": min(_milliseconds(segmenter.segment, view) for _ in range(3)),
        "MB": peak_megabytes(),
    }


def map_objects(folder: Path, scale: int) -> Figures:
    """The same room, again and again along a corridor."""
    cloud = furnished_room(0).cloud()
    found = Segmenter(library=folder / "taught.db").segment(cloud)
    world = SemanticMap()
    updates = []
    for number in range(scale * USUAL_ROOMS * VISITS):
        shift = np.array([ROOM_SPACING * (number // VISITS), 0, 0])
        moved = tuple(replace(one, position=one.position + shift) for one in found.objects)
        view = (cloud[..., :3] + shift, replace(found, objects=moved))
        sensor = MOUNT.to_level()[:3, 3] + shift
        updates.append(_milliseconds(world.update, number * PERIOD, *view, sensor))
    file = folder / f"{scale}.map"
    world.save(file)
    return {
        "objects": len(world.objects),
        "ms for an update": round(float(np.mean(updates[-USUAL_ROOMS:]))),
        "ms to find the chairs": _milliseconds(world.find, "chair"),
        "kB saved": file.stat().st_size // 1000,
    }


def camera_recording(folder: Path, scale: int) -> Figures:
    to_camera = np.linalg.inv(MOUNT.to_level())
    points = cloud_fields(transform(to_camera, furnished_room(0).cloud()).astype(np.float32))
    with new_bag(folder / f"camera{scale}.mcap") as bag:
        for number in range(scale * USUAL_VIEWS):
            bag.add_cloud("/points", 1 + number * PERIOD, "camera", points)
    return _command(folder, f"scenes run camera{scale}.mcap --out labelled{scale}.mcap")


def radar_recording(folder: Path, scale: int) -> Figures:
    frames = workloads.simulated_frames()
    with new_bag(folder / f"radar{scale}.mcap") as bag:
        for number in range(scale * USUAL_RADAR_FRAMES):
            _, points = frames[number % len(frames)]
            fields = radar_fields(points, np.ones(len(points)))
            bag.add_cloud("/radar/points", 1 + number * PERIOD, "radar", fields)
    return _command(folder, f"gestures run radar{scale}.mcap")


def _milliseconds(work: Callable[..., object], *arguments: object) -> float:
    began = process_time()
    work(*arguments)
    return round(1000 * (process_time() - began), 1)


def _command(folder: Path, command: str) -> Figures:
    words = [sys.executable, "-c", MEASURED_COMMAND, *command.split(), "--library", "taught.db"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True)
    seconds, peak_kilobytes = re.findall(r"CPU: (\S+).*VmHWM:\s*(\d+)", done.stdout, re.DOTALL)[0]
    return {"seconds": round(float(seconds), 1), "MB": int(peak_kilobytes) // 1024}


def teach(library: Path) -> None:
    room = furnished_room(0)
    segmenter = Segmenter(library=library)
    for thing in THINGS:
        segmenter.teach(thing, room.cloud(), room.things == thing)
    GestureRecognizer(library=library).teach("0", *workloads.performances(0, 5, seed=0))


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        teach(folder / "taught.db")
        for study in (radar_recording, camera_recording, map_objects, examples):
            usual, larger = (study(folder, scale) for scale in (1, FACTOR))
            figures = {name: [usual[name], larger[name]] for name in usual}
            print(json.dumps({study.__name__: figures}), flush=True)


if __name__ == "__main__":
    main()
