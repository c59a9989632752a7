"""The whole product on simulated input: the three real nodes are taught through ROS, and then put to work."""

import sys
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import FewshotError
from fewshot_core.scenes.selection import middle_of
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.room import CAMERA, FURNITURE, furnished_room
from fewshot_core.simulate.show import GESTURES, in_frames, performance
from fewshot_ros.harness.nodes import NodeHarness
from fewshot_ros.harness.sensors import RadarHarness, SceneHarness

REPETITIONS, TAUGHT_ROOMS, NEW_ROOM = 3, (1, 2), 3


def show_gestures(radar: RadarHarness) -> None:
    rng = np.random.default_rng(0)

    def made(name: str, times: int) -> list[Floats]:
        return [frame for _ in range(times) for frame in in_frames(performance(name, rng))]

    for name in GESTURES:
        print(f"The simulated person shows {name!r} {REPETITIONS} times.")
        print(f"  gesture/teach: {radar.teach(name, REPETITIONS, made(name, REPETITIONS)).message}")
    for name in reversed(GESTURES):
        print(f"The simulated person makes {name!r}.")
        events = [
            f"{event.name} (confidence {event.confidence:.2f}, {event.position.x:.1f} m ahead)"
            for event in radar.play(made(name, 1))
        ]
        print(f"  /gesture: {', '.join(events) or 'nothing'}")


def show_scenes(scenes: SceneHarness, picture: Path) -> None:
    for room in map(furnished_room, TAUGHT_ROOMS):
        print("The simulated camera looks into a room, and its furniture is clicked and named.")
        scenes.show_images(CAMERA, room.depth, room.colours)
        for name in FURNITURE:
            scenes.click(CAMERA.unproject(room.depth)[middle_of(room.things == name)], "camera")
            print(f"  segmentation/teach: {scenes.teach(name).message}")
    print("The simulated camera looks into another room.")
    room, names = furnished_room(NEW_ROOM), scenes.names()
    points = scenes.show_images(CAMERA, room.depth, room.colours)
    for label, name in names.items():
        marked, truth = points["label"] == label, room.things == name
        print(
            f"  /segmentation: {name}, {marked.sum()} points, IoU {(marked & truth).sum() / (marked | truth).sum():.0%}"
        )
    picture.parent.mkdir(parents=True, exist_ok=True)
    scenes.draw(
        points, "/segmentation of a simulated room, taught by clicks in two others"
    ).savefig(picture)
    print(f"Its picture is {picture}.")


def main() -> None:
    print(
        "fewshot demo. The nodes and networks are real; all input is simulated. It takes about a minute."
    )
    try:
        with NodeHarness() as harness, EmulatedBoard(harness.folder) as board:
            try:
                scenes = SceneHarness(harness)
                show_gestures(RadarHarness(harness, board, ready_made=False))
                show_scenes(scenes, Path(sys.argv[1] if sys.argv[1:] else ".") / "segmentation.png")
            finally:
                endings = {name: harness.stop(name) for name in list(harness.processes)}
    except (FewshotError, KeyboardInterrupt) as error:
        sys.exit(str(error) or "Interrupted.")
    if any(endings.values()):
        sys.exit(f"A node did not stop cleanly: {endings}")
    print("All three nodes stopped cleanly.")


if __name__ == "__main__":
    main()
