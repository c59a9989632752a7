"""What a mmWave radar with clutter removal reports of a moving body.

It sees few points, with good ranges, poor angles and some ghosts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats, Ints
from fewshot_core.simulate.person import Movement, Reflectors, perform

RANGE_STEP = 0.047  # metres
RANGE_NOISE = 0.04  # metres
SINE_STEP = 1 / 32  # of the azimuth
SINE_NOISE = np.array([0.02, 0.065])  # of the azimuth and of the elevation
GHOST_SINE_NOISE = np.array([0.8, 0.6])
LARGEST_SINE = 0.7
CLUTTER_SPEED = 0.11  # m/s; clutter removal hides what is much slower
POINTS_PER_REFLECTOR = 1.5  # in a frame, at strength and sensitivity 1
MOST_POINTS = 64  # in a frame
REFLECTORS_PER_GLINT = 5  # neighbours on a limb, whose angles err together


@dataclass(frozen=True)
class Stage:
    """Where the person stands before the radar, and how well it sees them."""

    distance: float = 1.6  # metres
    azimuth: float = 0.0  # radians
    facing: float = 0.0  # radians away from the radar's direction
    shoulders_above: float = 0.2  # metres above the radar
    sensitivity: float = 1.0
    angle_noise: float = 1.0
    ghosts: float = 0.08  # the share of points at a wrong angle
    echoes: float = 0.0  # the share of points that come by way of the floor or a wall
    velocity_step: float = 0.356  # m/s
    period: float = 0.1  # seconds

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Stage":
        distance = rng.uniform(1.0, 3.3)
        return cls(
            distance,
            azimuth=rng.normal(0, 0.15),
            facing=rng.normal(0, 0.2),
            shoulders_above=rng.uniform(-0.1, 0.5),
            sensitivity=np.exp(rng.normal(0, 0.45)) * (1.8 / distance) ** 0.6,
            angle_noise=np.exp(rng.normal(0, 0.3)),
            ghosts=rng.uniform(0, 0.25),
            echoes=max(0, rng.uniform(-0.4, 0.25)),
            velocity_step=rng.choice([0.356, 0.335, 0.25, 0.13], p=[0.6, 0.2, 0.1, 0.1]),
        )

    @classmethod
    def random_close(cls, rng: np.random.Generator) -> "Stage":
        """For a hand that is held up to the radar."""
        return cls(
            distance=rng.uniform(0.35, 0.9),
            azimuth=rng.normal(0, 0.12),
            facing=rng.normal(0, 0.15),
            shoulders_above=rng.normal(0, 0.06),
            sensitivity=np.exp(rng.normal(-0.4, 0.45)),
            angle_noise=np.exp(rng.normal(0.7, 0.35)),
            ghosts=rng.uniform(0, 0.15),
            velocity_step=rng.choice([0.3, 0.13, 0.07]),
            period=rng.choice([0.1, 0.05, 0.033]),
        )


def record(
    movement: Movement, stage: Stage, rng: np.random.Generator, freedom: float = 1.0
) -> Floats:
    """An [N, 5] clip of one performance."""
    return observe(perform(movement, stage.period, rng, freedom), stage, rng)


def observe(reflectors: Reflectors, stage: Stage, rng: np.random.Generator) -> Floats:
    """An [N, 5] clip of a body whose frames are `stage.period` apart."""
    body = _placed(reflectors, stage)
    distances = np.linalg.norm(body.positions, axis=2)
    velocities = (body.positions * body.velocities).sum(2) / distances
    frame, reflector = _detections(velocities, body.strengths, stage, rng)
    distance = distances[frame, reflector]

    velocity = velocities[frame, reflector] + rng.normal(0, stage.velocity_step / 2, len(frame))
    ranges = _measured_ranges(distance, stage, rng)
    sines = body.positions[frame, reflector, 1:] / distance[:, None]
    directions = _measured_directions(sines, frame, reflector, stage, rng)
    positions = directions * ranges[:, None]
    times = frame * stage.period
    return np.column_stack([positions, _rounded(velocity, stage.velocity_step), times])


def _placed(body: Reflectors, stage: Stage) -> Reflectors:
    turn = Rotation.from_euler("z", np.pi + stage.azimuth + stage.facing).as_matrix().T
    ahead = stage.distance * np.cos(stage.azimuth)
    left = stage.distance * np.sin(stage.azimuth)
    positions = body.positions @ turn + [ahead, left, stage.shoulders_above]
    return Reflectors(positions, body.velocities @ turn, body.strengths)


def _detections(
    velocities: Floats, strengths: Floats, stage: Stage, rng: np.random.Generator
) -> tuple[Ints, ...]:
    """Each point's frame and reflector."""
    frame_fading = rng.gamma(6, 1 / 6, (len(velocities), 1))
    own_fading = rng.gamma(2, 1 / 2, velocities.shape)
    passes_clutter_removal = 1 - np.exp(-np.square(velocities / CLUTTER_SPEED))
    doppler_cells = 1 + abs(velocities).clip(max=1.5)  # a fast limb smears over several

    expected = POINTS_PER_REFLECTOR * stage.sensitivity * strengths * (frame_fading * own_fading)
    expected *= passes_clutter_removal
    expected *= doppler_cells
    in_frame = expected.sum(1, keepdims=True) + 1e-9
    expected *= np.minimum(1, 0.9 * MOST_POINTS / in_frame)
    detected = np.repeat(np.arange(velocities.size), rng.poisson(expected).ravel())
    return np.unravel_index(detected, velocities.shape)


def _measured_ranges(distance: Floats, stage: Stage, rng: np.random.Generator) -> Floats:
    is_echo = rng.random(len(distance)) < stage.echoes
    detour = is_echo * rng.uniform(0.3, 1.0)
    noise = rng.normal(0, RANGE_NOISE, len(distance))
    return _rounded(distance + detour + noise, RANGE_STEP)


def _measured_directions(
    sines: Floats, frame: Ints, reflector: Ints, stage: Stage, rng: np.random.Generator
) -> Floats:
    spread = stage.angle_noise * SINE_NOISE
    glints = rng.normal(0, 0.6 * spread, (frame.max(initial=0) + 1, 8, 2))
    glint = glints[frame, reflector // REFLECTORS_PER_GLINT]
    is_ghost = rng.random((len(sines), 1)) < stage.ghosts
    ghost = is_ghost * rng.normal(0, GHOST_SINE_NOISE, sines.shape)
    noise = spread * rng.standard_t(4, sines.shape) * 0.7
    left, up = (sines + glint + ghost + noise).clip(-LARGEST_SINE, LARGEST_SINE).T
    left = _rounded(left, SINE_STEP)
    ahead = np.sqrt(1 - left**2 - up**2)
    return np.column_stack([ahead, left, up])


def _rounded(values: Floats, step: float) -> Floats:
    return np.round(values / step) * step
