"""The whole product on simulated input: the three real nodes are taught, and then put to work."""

import sys
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import FewshotError
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.scenes.selection import middle_of
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.room import CAMERA, FURNITURE, furnished_room
from fewshot_core.simulate.show import GESTURES, in_frames, performance
from fewshot_ros.harness.nodes import NodeHarness
from fewshot_ros.harness.pictures import draw_result, unused_picture_path
from fewshot_ros.harness.sensors import RadarHarness, SceneHarness

REPETITIONS = 3
TAUGHT_ROOM_SEEDS = (1, 2)
NEW_ROOM_SEED = 3


def teach_gestures(radar: RadarHarness, rng: np.random.Generator) -> None:
    for name in GESTURES:
        print(f"The simulated person shows {name!r} {REPETITIONS} times.")
        result = radar.teach(name, REPETITIONS, _perform(name, REPETITIONS, rng))
        print(f"  gesture/teach: {result.message}")


def recognise_gestures(radar: RadarHarness, rng: np.random.Generator) -> None:
    for name in reversed(GESTURES):
        print(f"The simulated person makes {name!r}.")
        events = [
            f"{event.name} (confidence {event.confidence:.2f}, {event.position.x:.1f} m ahead)"
            for event in radar.play(_perform(name, 1, rng))
        ]
        print(f"  /gesture: {', '.join(events) or 'nothing'}")


def teach_furniture(scenes: SceneHarness) -> None:
    for room in map(furnished_room, TAUGHT_ROOM_SEEDS):
        print("The simulated camera looks into a room, and its furniture is clicked and named.")
        scenes.show_images(CAMERA, room.depth, room.colours)
        cloud = CAMERA.unproject(room.depth)
        for name in FURNITURE:
            scenes.click(cloud[middle_of(room.things == name)], "camera")
            print(f"  segmentation/teach: {scenes.teach(name).message}")


def label_new_room(scenes: SceneHarness, folder: Path) -> None:
    print("The simulated camera looks into another room.")
    room = furnished_room(NEW_ROOM_SEED)
    names = scenes.names()
    points = scenes.show_images(CAMERA, room.depth, room.colours)
    objects = scenes.last_objects()
    for label, name in names.items():
        marked = points["label"] == label
        truth = room.things == name
        iou = (marked & truth).sum() / (marked | truth).sum()
        boxes = sum(one.id == label for one in objects.objects)
        print(f"  /segmentation: {name}, {marked.sum()} points, IoU {iou:.0%}, objects: {boxes}")

    folder.mkdir(parents=True, exist_ok=True)
    picture = unused_picture_path(folder)
    title = "/segmentation of a simulated room, taught by clicks in two others"
    draw_result(points, objects, names, title, GravityAligner()).savefig(picture)
    print(f"Its picture is {picture}.")


def run(folder: Path) -> None:
    rng = np.random.default_rng(0)
    with NodeHarness() as harness, EmulatedBoard(harness.folder) as board:
        try:
            scenes = SceneHarness(harness)
            radar = RadarHarness(harness, board, ready_made=False)
            teach_gestures(radar, rng)
            recognise_gestures(radar, rng)
            teach_furniture(scenes)
            label_new_room(scenes, folder)
        finally:  # while the board is still there to be stopped
            exit_codes = {name: harness.stop(name) for name in list(harness.processes)}
    if any(exit_codes.values()):
        raise FewshotError(f"A node did not stop cleanly: {exit_codes}")
    print("All three nodes stopped cleanly.")


def _perform(name: str, times: int, rng: np.random.Generator) -> list[Floats]:
    frames: list[Floats] = []
    for _ in range(times):
        frames += in_frames(performance(name, rng))
    return frames


def main() -> None:
    """The one argument, which is optional, is the folder for the picture."""
    print(
        "fewshot demo. The nodes and networks are real; all input is simulated."
        " It takes about a minute."
    )
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    try:
        run(folder)
    except FewshotError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted.")


if __name__ == "__main__":
    main()
