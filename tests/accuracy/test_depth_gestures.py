"""People of UTD-MHAD, who do each action four times. A wall and a floor are put around."""

import numpy as np
import pytest
from support.scores import stream_figures

from fewshot_core import GestureRecognizer

ARM_GESTURES = 20  # the first actions; the others move the whole body
SHOTS = 2
PERIOD = 0.1  # seconds between frames
STILL_FRAMES = 12  # before and after an action in a stream
WALL_M = 4.5
NOISE = 0.0015  # of the squared depth, as a Kinect's


class Film:
    def __init__(self, path):
        arrays = np.load(path)
        self.names = arrays["classes"].tolist()
        self._takes = np.split(arrays["depth"], arrays["clip_start"][1:-1])
        self._labels = arrays["label"]
        self._eye = np.float32([0, 0, arrays["camera_height"]])
        fx, fy, cx, cy = arrays["camera"]
        row, column = np.indices(self._takes[0].shape[1:])
        left = (cx - column) / fx
        up = (cy - row) / fy
        self._rays = np.float32(np.dstack([np.ones_like(up), left, up]))
        self._room = np.float32(1 / np.maximum(1 / WALL_M, -up / self._eye[2]))

    def frames(self, name, take, still_frames=0):
        number = np.flatnonzero(self._labels == self.names.index(name))[take]
        millimetres = self._takes[number]
        shown = np.arange(-still_frames, len(millimetres) + still_frames)
        millimetres = millimetres.take(shown, axis=0, mode="clip")
        depth = np.where(millimetres, millimetres / np.float32(1000), self._room)
        depth += NOISE * depth**2 * np.random.default_rng(number).normal(size=depth.shape)
        return [
            (PERIOD * i, self._eye + self._rays * one[..., None]) for i, one in enumerate(depth)
        ]


@pytest.fixture(scope="module")
def film(data):
    return Film(data / "depth-gestures/utd-val.npz")


def taught(film, names, shots):
    recognizer = GestureRecognizer(sensor="depth")
    for name in names:
        for take in range(shots):
            recognizer.teach(name, film.frames(name, take))
    return recognizer


def test_clips_of_other_people(film, data, gate):
    """The validation file holds one person. No weight is trained on the other file either."""
    others = Film(data / "depth-gestures/utd-train.npz")
    names = film.names[:ARM_GESTURES]
    recognizer = taught(film, names, shots=1)
    is_right = [
        recognizer.rank(others.frames(name, take))[0][0] == name
        for name in names
        for take in (0, 5, 10, -1)  # one of each person
    ]
    gate({"named": 100 * np.mean(is_right)}, {"named": 81})


def test_streams_of_the_teacher(film, gate):
    names = film.names[:ARM_GESTURES:2]
    recognizer = taught(film, names, SHOTS)
    shown = [(name, take) for name in names for take in (2, 3)]
    shown += [(name, 3) for name in film.names if name not in names]
    performances = []
    for turn, (name, take) in enumerate(shown):
        heard = []
        for time, cloud in film.frames(name, take, STILL_FRAMES):
            heard += [event.name for event in recognizer.push(100 * turn + time, cloud)]
        performances.append((name, heard))
    gate(stream_figures(recognizer, performances), {"heard once": 85, "ignored": 88})
