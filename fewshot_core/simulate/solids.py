"""Where rays meet simple solids. Rays are [..., 3] from `start`; a miss is infinitely far."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.poses import transform


@dataclass(frozen=True)
class Solid:
    thing: int  # of which it is a part
    name: str  # of that thing's class
    place: Floats
    size: Floats  # of a box; or a vessel's bottom diameter, top diameter and height
    shape: Literal["box", "can", "bowl"] = "box"

    def meet(self, start: Floats, rays: Floats) -> Floats:
        own_start, own_rays = transform(np.linalg.inv(self.place), start), rays @ self.place[:3, :3]
        if self.shape == "box":
            return meet_box(own_start, own_rays, self.size)[0]
        return meet_vessel(
            own_start,
            own_rays,
            (self.size[0] / 2, self.size[1] / 2),
            self.size[2],
            self.shape == "can",
        )


def meet_box(start: Floats, rays: Floats, size: Floats) -> tuple[Floats, Ints]:
    """A box around the origin. How far along each ray it is, and the axis of the face that is met."""
    middle, half = -start / (rays + 1e-12), size / 2 / abs(rays + 1e-12)
    enters, leaves = (middle - half).max(-1), (middle + half).min(-1)
    return np.where((enters < leaves) & (enters > 0), enters, np.inf), (middle - half).argmax(-1)


def meet_vessel(
    start: Floats, rays: Floats, radii: tuple[float, float], height: float, lid: bool
) -> Floats:
    """A can, cup or bowl around the origin, with the radii of its bottom and its top."""
    slope = (radii[1] - radii[0]) / height
    radius, widening = np.mean(radii) + slope * start[2], slope * rays[..., 2]
    a = np.square(rays[..., :2]).sum(-1) - widening**2
    b, c = rays[..., :2] @ start[:2] - radius * widening, start[:2] @ start[:2] - radius**2
    with np.errstate(invalid="ignore", divide="ignore"):
        walls = [(-b + sign * np.sqrt(b * b - a * c)) / a for sign in (-1, 1)]
        meetings = [
            np.where(abs(start[2] + far * rays[..., 2]) < height / 2, far, np.inf) for far in walls
        ]
        for level, rim in [(0.003 - height / 2, radii[0]), (height / 2, radii[1])][: 1 + lid]:
            far = (level - start[2]) / rays[..., 2]
            meetings.append(
                np.where(
                    np.square(start[:2] + far[..., None] * rays[..., :2]).sum(-1) < rim**2,
                    far,
                    np.inf,
                )
            )
    return np.where(np.array(meetings) > 0, meetings, np.inf).min(0)
