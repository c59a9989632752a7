"""What a mmWave radar with clutter removal reports of a moving person: few points, with poor angles and ghosts."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats, Ints
from fewshot_core.simulate.person import Movement, Reflectors, perform

RANGE_STEP, SINE_STEP, MOST_POINTS = 0.047, 1 / 32, 64


@dataclass(frozen=True)
class Stage:
    """Where the person stands before the radar, and how well it sees them."""

    distance: float = 1.6
    azimuth: float = 0.0  # radians
    facing: float = 0.0  # radians away from the radar's direction
    shoulders_above: float = 0.2  # metres above the radar
    sensitivity: float = 1.0
    angle_noise: float = 1.0
    ghosts: float = 0.08  # the share of points at a wrong angle
    echoes: float = 0.0  # the share of points that come by way of the floor or a wall
    velocity_step: float = 0.356
    period: float = 0.1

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


def record(
    movement: Movement, stage: Stage, rng: np.random.Generator, freedom: float = 1.0
) -> Floats:
    """An [N, 5] clip of one performance."""
    body = _placed(perform(movement, stage.period, rng, freedom), stage)
    distance = np.linalg.norm(body.positions, axis=2)
    velocity = (body.positions * body.velocities).sum(2) / distance
    frame, reflector = _detections(velocity, body.strengths, stage, rng)

    measured = velocity[frame, reflector] + rng.normal(0, 0.5 * stage.velocity_step, len(frame))
    detour = (rng.random(len(frame)) < stage.echoes) * rng.uniform(0.3, 1.0)
    ranges = _rounded(
        distance[frame, reflector] + detour + rng.normal(0, 0.04, len(frame)), RANGE_STEP
    )
    sines = body.positions[frame, reflector, 1:] / distance[frame, reflector, None]
    directions = _blurred(sines, frame, reflector, stage, rng)
    return np.column_stack(
        [
            directions * ranges[:, None],
            _rounded(measured, stage.velocity_step),
            frame * stage.period,
        ]
    )


def _placed(body: Reflectors, stage: Stage) -> Reflectors:
    turn = Rotation.from_euler("z", np.pi + stage.azimuth + stage.facing).as_matrix().T
    spot = [
        stage.distance * np.cos(stage.azimuth),
        stage.distance * np.sin(stage.azimuth),
        stage.shoulders_above,
    ]
    return Reflectors(body.positions @ turn + spot, body.velocities @ turn, body.strengths)


def _detections(
    velocity: Floats, strengths: Floats, stage: Stage, rng: np.random.Generator
) -> tuple[Ints, ...]:
    """Clutter removal hides what barely moves, and echoes fade from frame to frame."""
    fading = rng.gamma(6, 1 / 6, (len(velocity), 1)) * rng.gamma(2, 1 / 2, velocity.shape)
    expected = (
        1.5 * stage.sensitivity * strengths * fading * (1 - np.exp(-np.square(velocity / 0.11)))
    )
    expected *= 1 + abs(velocity).clip(max=1.5)  # a fast limb smears over more Doppler cells
    expected *= np.minimum(1, 0.9 * MOST_POINTS / (expected.sum(1, keepdims=True) + 1e-9))
    return np.unravel_index(
        np.repeat(np.arange(velocity.size), rng.poisson(expected).ravel()), velocity.shape
    )


def _blurred(
    sines: Floats, frame: Ints, reflector: Ints, stage: Stage, rng: np.random.Generator
) -> Floats:
    spread = stage.angle_noise * np.array([0.02, 0.065])
    glint = rng.normal(0, 0.6 * spread, (frame.max(initial=0) + 1, 8, 2))[frame, reflector // 5]
    ghost = (rng.random((len(sines), 1)) < stage.ghosts) * rng.normal(0, [0.8, 0.6], sines.shape)
    left, up = (
        (sines + glint + ghost + spread * rng.standard_t(4, sines.shape) * 0.7).clip(-0.7, 0.7).T
    )
    left = _rounded(left, SINE_STEP)
    return np.column_stack([np.sqrt(1 - left**2 - up**2), left, up])


def _rounded(values: Floats, step: float) -> Floats:
    return np.round(values / step) * step
