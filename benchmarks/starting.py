"""How long commands and nodes take to start: with no example, and with 200 of each kind.

The figures are CPU seconds. `--nodes` needs ROS.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.bench import workloads
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.files import write_points
from fewshot_core.library.store import Library
from fewshot_core.scenes.examples import Statement, as_example
from fewshot_core.simulate.room import furnished_room

CLASSES = 10
SHOTS = 20
ROOMS = 3  # each class has its own mix of their things, which spares most of the first embedding
COMMANDS = (
    "--help",
    "scenes list --library LIBRARY",
    "scenes run room.ply --library LIBRARY",
    "scenes teach thing_0 room.ply --label 1 --library LIBRARY",
)
NODES = {"gestures": "gesture/list", "segmentation": "segmentation/list"}
REPEATS = 2  # of which the quickest counts


def fill(path: Path) -> None:
    """With 640 x 480 views, and with the cache that teaching leaves."""
    rooms = [furnished_room(seed, scale=2) for seed in range(ROOMS)]
    masks = [(room, room.things == thing) for room in rooms for thing in ("chair", "table")]
    examples = [as_example(room.cloud(), mask, Statement()) for room, mask in masks]
    rng = np.random.default_rng(0)
    recognizer = GestureRecognizer(library=path)
    for number in range(CLASSES):
        chosen = rng.permutation(list(islice(cycle(range(len(examples))), SHOTS)))
        Library("scenes", path).add(f"thing_{number}", [examples[index] for index in chosen])
        recognizer.teach(f"gesture_{number}", *workloads.performances(number, SHOTS, seed=0))
    Segmenter(library=path).prototypes.catch_up()


def command_seconds(command: str, library: Path) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    words = [
        sys.executable,
        "-m",
        "fewshot_core",
        *command.replace("LIBRARY", library.name).split(),
    ]
    before = spent()
    subprocess.run(words, cwd=library.parent, capture_output=True, check=True)
    return round(spent() - before, 2)


def node_seconds(name: str, library: Path) -> float:
    """Until it answers a service."""
    from fewshot_msgs.srv import ListClasses
    from fewshot_ros.harness.nodes import NodeHarness

    with NodeHarness() as harness:
        harness.start(name, library=library)
        harness.call(ListClasses, NODES[name])
        fields = Path(f"/proc/{harness.processes[name].pid}/stat").read_text().split()
    user_ticks, system_ticks = map(int, fields[13:15])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def main(nodes: bool = False) -> None:
    with TemporaryDirectory() as scratch:
        room = furnished_room(ROOMS, scale=2)
        chair = (room.things == "chair").astype(np.uint8)
        write_points(Path(scratch, "room.ply"), cloud_fields(room.cloud(), label=chair))
        full = Path(scratch, "full.db")
        fill(full)
        cache_bytes = sum(file.stat().st_size for file in Path(scratch).glob("*-cache/*/*/*"))
        print(
            json.dumps(
                {"library_mb": full.stat().st_size // 10**6, "cache_mb": cache_bytes // 10**6}
            )
        )

        empty = Path(scratch, "empty.db")
        Library("scenes", empty).close()
        for name in NODES if nodes else ():
            print(json.dumps({name: [node_seconds(name, one) for one in (empty, full)]}))
        for command in COMMANDS:
            seconds = [
                min(command_seconds(command, library) for _ in range(REPEATS))
                for library in (empty, full)
            ]
            print(json.dumps({command: seconds}))
        if nodes:
            shutil.rmtree(f"{full}-cache")
            print(json.dumps({"segmentation, no cache": node_seconds("segmentation", full)}))


if __name__ == "__main__":
    typer.run(main)
