"""What a person can read off a picture."""

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from fewshot_core import Segmentation
from fewshot_core.library.store import TaughtClass
from fewshot_core.scenes.objects import Object
from fewshot_core.scenes.plan_view import PlanView
from fewshot_core.simulate.room import furnished_room
from fewshot_core.viz.film import Film
from fewshot_core.viz.painting import class_colour, labelled_points
from fewshot_core.viz.scenes import draw_view

pytestmark = pytest.mark.filterwarnings("error:Glyph")
RNG = np.random.default_rng(0)
STREET = RNG.uniform([-40, -30, 0], [40, 30, 0.1], (3000, 3))


def drawn(cloud, names, objects=(), title=""):
    classes = tuple(TaughtClass(name, label, ()) for label, name in names.items())
    points = labelled_points(cloud, Segmentation.background(cloud.shape[:-1], classes))
    return draw_view(points, cloud, names, objects, title)


def car(x, y, name="car"):
    return Object(np.array([x, y, 0.7]), np.array([4, 1.8, 1.4]), 0.0, name, 1, 0.9, np.arange(1))


def test_a_name_in_any_script_can_be_read(tmp_path):
    figure = drawn(STREET, {1: "汽车", 2: "дверь"}, [car(0, 0, "汽车")], title="거리.pcd")
    Film(tmp_path / "street.png").add(figure)
    texts = {text.get_text() for text in figure.findobj(Text)}
    assert texts >= {"QiChe", "QiChe 90%", "дверь", "GeoLi.pcd"}


def test_tags_from_above_hide_no_object_and_no_other_tag(tmp_path):
    cars = [car(x, y) for x in (-5, 0, 5) for y in (-3, 0, 3)]
    figure = drawn(STREET, {1: "car"}, cars)
    Film(tmp_path / "street.png").add(figure)
    (axes,) = figure.axes
    tags = [text.get_bbox_patch().get_window_extent() for text in axes.texts]
    corners = PlanView(STREET).to_pixels(np.vstack([one.corners() for one in cars]))
    assert len(tags) >= 8
    for tag in tags:
        assert tag.count_contains(axes.transData.transform(corners)) == 0
        assert tag.count_overlaps(tags) == 1


def test_a_gifs_legend_has_the_colours_of_classes_that_are_not_in_view(tmp_path):
    cloud = furnished_room(1).cloud()
    cloud[..., 3:] = RNG.uniform(0.2, 0.6, cloud[..., 3:].shape)  # more colours than a GIF has
    film = Film(tmp_path / "room.gif")
    film.add(drawn(cloud, {label: f"class {label}" for label in range(1, 13)}))
    film.save()
    pixels = np.asarray(Image.open(tmp_path / "room.gif").convert("RGB"), int)
    for label in range(1, 13):
        assert np.sum(abs(pixels - class_colour(label)).max(-1) < 20) > 100
