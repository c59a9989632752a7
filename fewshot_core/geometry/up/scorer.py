"""How much a cloud looks like a place stood upright, judged by its height profile.

Furniture stands on a floor, has level tops at hand height, and thins out upwards. A small
perceptron reads that from histograms over height. `fewshot_core.training.up` fits it.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fewshot_core.arrays import Bools, Floats
from fewshot_core.geometry.box import trimmed_range
from fewshot_core.geometry.surfaces import Surfaces

CARD_FILE = Path(__file__).parents[2] / "models/up/scorer.json"
PROFILE_POINTS = 1000
OUTLIER_SHARE = 0.01  # of the points, at the bottom and at the top
ROOM_RADIUS_METRES = 3.0  # a larger place, such as a street, is shrunk to this
HEIGHT_EDGES_METRES = np.array([0.05, 0.12, 0.35, 0.65, 1.05, 1.5, 2.2, 3.2])
DEPTH_EDGES_METRES = np.array([0.12, 0.5])  # down from the top
LEVEL_COSINE = np.cos(np.radians(12))
UPRIGHT_COSINE = np.sin(np.radians(12))
SMALLEST_LENGTH_METRES = 0.02  # keeps logarithms finite


class Card(NamedTuple):
    layers: list[tuple[Floats, Floats]]  # weights and biases
    shape_weight: float  # of the perceptron's logits, against the log-odds
    log_odds: dict[str, float]  # of a way up, by what is known of it; the usual case has 0


class Scores(NamedTuple):
    """One value for each candidate direction."""

    up_logits: Floats
    floor_chances: Floats  # that, if it is up, the lowest broad plane is a floor and not furniture


def score(surfaces: Surfaces, ups: Floats) -> Scores:
    *hidden_layers, last_layer = card().layers
    values = height_profiles(surfaces, ups)
    for weight, bias in hidden_layers:
        values = np.maximum(values @ weight.T + bias, 0)
    weight, bias = last_layer
    up_logits, floor_logits = (values @ weight.T + bias).T
    return Scores(up_logits, expit(floor_logits))


def height_profiles(surfaces: Surfaces, ups: Floats) -> Floats:
    """[K, F] features of the cloud as it stands with each of [K, 3] directions up."""
    points = surfaces.points[:PROFILE_POINTS]
    middle = points.mean(0)
    radius = np.median(np.linalg.norm(points - middle, axis=1))
    scale = max(1.0, radius / ROOM_RADIUS_METRES)
    points = (points - middle) / scale
    centres = (surfaces.patches.centres - middle) / scale

    heights = ups @ points.T
    bottom, top = trimmed_range(heights[:, None], OUTLIER_SHARE)

    patch_heights = ups @ centres.T
    cosines = abs(ups @ surfaces.patches.normals.T)
    is_level = cosines > LEVEL_COSINE
    is_upright = cosines < UPRIGHT_COSINE
    every_point = np.ones(heights.shape, bool)
    histograms = [
        _histograms(heights - bottom, every_point, HEIGHT_EDGES_METRES),
        _histograms(patch_heights - bottom, is_level, HEIGHT_EDGES_METRES),
        _histograms(patch_heights - bottom, is_upright, HEIGHT_EDGES_METRES),
        _histograms(top - heights, every_point, DEPTH_EDGES_METRES),
        _histograms(top - patch_heights, is_level, DEPTH_EDGES_METRES),
    ]
    is_low = heights - bottom < HEIGHT_EDGES_METRES[1]
    lengths = [
        top - bottom,
        -bottom,
        heights.std(1, keepdims=True),
        _spreads(points, every_point, ups),
        _spreads(points, is_low, ups),
        _spreads(points, heights > 0, ups),
        np.full_like(top, scale),
    ]
    log_lengths = np.log(abs(np.hstack(lengths)) + SMALLEST_LENGTH_METRES)
    return np.hstack([*histograms, log_lengths])


def _histograms(heights: Floats, counted: Bools, edges: Floats) -> Floats:
    """[K, bins] roots of the shares in each bin, so that a little floor counts for much."""
    candidates, samples = heights.shape
    bin_count = len(edges) + 1
    bins = np.searchsorted(edges, heights) + bin_count * np.arange(candidates)[:, None]
    counts = np.bincount(bins[counted], minlength=candidates * bin_count)
    return np.sqrt(counts.reshape(candidates, bin_count) / max(samples, 1))


def _spreads(points: Floats, members: Bools, ups: Floats) -> Floats:
    """[K, 3]: the members' horizontal offset from the middle, and their width and length."""
    weights = members / members.sum(1, keepdims=True).clip(1)
    means = weights @ points
    products = (points[:, :, None] * points[:, None]).reshape(-1, 9)
    covariances = (weights @ products).reshape(-1, 3, 3) - means[:, :, None] * means[:, None]
    flatten = np.eye(3) - ups[:, :, None] * ups[:, None]
    variances = np.linalg.eigvalsh(flatten @ covariances @ flatten)[:, 1:]
    offsets = np.linalg.norm(flatten @ means[..., None], axis=1)
    return np.hstack([offsets, np.sqrt(abs(variances))])


@cache
def card() -> Card:
    stored = json.loads(CARD_FILE.read_text())
    layers = [(np.array(layer["weight"]), np.array(layer["bias"])) for layer in stored["layers"]]
    return Card(layers, stored["shape_weight"], stored["log_odds"])
