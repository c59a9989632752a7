"""Striped boxes on a table and chairs in a room, with their true labels."""

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import pose, transform
from fewshot_core.simulate.room import FURNITURE
from fewshot_core.simulate.solids import Solid

CAMERA = Camera(fx=300.0, fy=300.0, cx=159.5, cy=119.5)
OVER_A_TABLE = Mount(axes="optical", height=0.55, pitch=40)
IN_A_ROOM = Mount(axes="optical", height=1.4, pitch=22)
# Each one's shape, size, and the two colours of its stripes.
THINGS = {
    "red box": ("box", (0.06, 0.16, 0.22), (0.75, 0.1, 0.1), (0.9, 0.85, 0.8)),
    "blue box": ("box", (0.06, 0.15, 0.2), (0.1, 0.2, 0.7), (0.8, 0.75, 0.1)),
    "green box": ("box", (0.09, 0.1, 0.13), (0.1, 0.55, 0.2), (0.1, 0.1, 0.1)),
    "flat box": ("box", (0.16, 0.3, 0.05), (0.85, 0.5, 0.1), (0.5, 0.2, 0.55)),
    "can": ("can", (0.08, 0.08, 0.16), (0.4, 0.4, 0.45), (0.3, 0.3, 0.35)),
    "bowl": ("bowl", (0.1, 0.16, 0.09), (0.9, 0.9, 0.85), (0.9, 0.9, 0.85)),
}
PAINT = {name: colours for name, (_, _, *colours) in THINGS.items()}
PAINT |= {"ground": [(0.6, 0.55, 0.45)] * 2, "wall": [(0.85, 0.85, 0.8)] * 2}
PAINT |= {"chair": [(0.2, 0.35, 0.6)] * 2, "red chair": [(0.7, 0.15, 0.1)] * 2}
GROUND = Solid(0, "ground", pose([0, 0, -0.5], Rotation.identity()), np.array([20, 20, 1.0]))
WALL = Solid(0, "wall", pose([5, 0, 2], Rotation.identity()), np.array([1, 20, 4.0]))


class Shown:
    """A view: its cloud, and each pixel's thing and name."""

    def __init__(self, solids, mount):
        to_level = mount.to_level()
        rays = CAMERA.unproject(np.ones((240, 320))) @ to_level[:3, :3].T
        depths = np.stack([solid.meet(to_level[:3, 3], rays) for solid in solids])
        first = depths.argmin(0)
        rng = np.random.default_rng(0)
        depth = depths.min(0) * rng.normal(1, 0.0007, first.shape)
        xyz = transform(to_level, CAMERA.unproject(depth))
        stripe = (xyz[..., 2] // 0.03 % 2).astype(int)
        colours = np.array([PAINT[solid.name] for solid in solids])[first, stripe]
        colours = (colours * rng.normal(1, 0.04, colours.shape)).clip(0, 1)
        self.cloud = np.dstack([xyz, colours]).astype(np.float32)
        self.things = np.array([solid.thing for solid in solids])[first]
        self.names = np.array([solid.name for solid in solids])[first]


def table(*places):
    """Each place is a name, x, y, a yaw in degrees, and perhaps the height of its bottom."""
    solids = [GROUND]
    for number, (name, x, y, yaw, *lift) in enumerate(places, 1):
        shape, size, *_ = THINGS[name]
        turn = Rotation.from_euler("z", yaw, degrees=True)
        middle = [x, y, sum(lift) + size[2] / 2]
        solids.append(Solid(number, name, pose(middle, turn), np.array(size), shape))
    return Shown(solids, OVER_A_TABLE)


def room(*places):
    solids = [GROUND, WALL]
    for number, (name, x, y, yaw) in enumerate(places, 1):
        chair = pose([x, y, 0], Rotation.from_euler("z", yaw, degrees=True))
        for centre, size in FURNITURE["chair"]:
            part = chair @ pose(centre, Rotation.identity())
            solids.append(Solid(number, name, part, np.array(size)))
    return Shown(solids, IN_A_ROOM)


def things_found(found, shown, least_iou=0.8):
    """The thing that each object is, or 0 if it matches none."""
    things = []
    for number in range(1, len(found.objects) + 1):
        inside = found.instances == number
        thing = np.bincount(shown.things[inside]).argmax()
        truth = shown.things == thing
        things.append(
            int(thing) if (inside & truth).sum() > least_iou * (inside | truth).sum() else 0
        )
    return sorted(things)


LESSON = table(("red box", 0.7, 0.1, 25), ("can", 0.65, -0.15, 0))
HEAP = table(
    ("flat box", 0.72, 0.12, 10),
    ("green box", 0.72, 0.12, 35, 0.05),
    ("red box", 0.72, -0.15, -20),
    ("blue box", 0.68, -0.3, -30),
    ("can", 0.52, -0.02, 0),
)
