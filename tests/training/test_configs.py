"""The shipped configs name only what exists. A misspelt class would leak into its fold's model."""

import numpy as np
import pytest

from fewshot_core.settings import read_settings
from fewshot_core.simulate.lidar.places import PLACES
from fewshot_core.simulate.lidar.sensors import PATTERNS
from fewshot_core.training.recipe import find_config
from fewshot_core.training.scenes.datasets import NYU_40, S3DIS_CLASSES

pytest.importorskip("torch")
from fewshot_core.training.depth_gestures.config import DepthGestureRecipe
from fewshot_core.training.gestures.config import GestureRecipe
from fewshot_core.training.scans.recipe import ScanRecipe
from fewshot_core.training.scans.samples import VIEWS
from fewshot_core.training.scenes.recipe import SceneRecipe


def assert_folds_split(recipe, classes):
    first, second = map(set, recipe.folds.values())
    assert first.isdisjoint(second)
    assert first | second <= set(classes)


def classes_in(path):
    return np.load(path)["classes"].tolist()


@pytest.mark.parametrize(
    ("name", "classes"),
    [("scenes", NYU_40), ("paper-scannet", NYU_40), ("paper-s3dis", S3DIS_CLASSES)],
)
def test_scenes(name, classes):
    recipe = read_settings(SceneRecipe, find_config(name))
    assert_folds_split(recipe, classes)
    assert recipe.needs_images() == (recipe.layout == "views")
    assert set(recipe.surface_classes) <= set(classes)


def test_scans():
    recipe = read_settings(ScanRecipe, find_config("scans"))
    assert recipe.places.keys() == {*PLACES, VIEWS}
    assert recipe.patterns.keys() == set(PATTERNS)


def test_radar_gestures(data):
    recipe = read_settings(GestureRecipe, find_config("gestures"))
    classes = [name for file in recipe.training_files() for name in classes_in(data / file)]
    assert_folds_split(recipe, classes)
    assert set(recipe.ready_made) <= set(recipe.training_files())
    for file in recipe.validation:
        assert file.endswith("-val.npz")
        assert (data / file).is_file()


def test_depth_gestures(data):
    recipe = read_settings(DepthGestureRecipe, find_config("depth-gestures"))
    motions = classes_in(data / recipe.motions)
    for word in recipe.whole_body:
        assert any(word in motion for motion in motions), word
