import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support.sensor_files import image

from fewshot_core.errors import InputError
from fewshot_core.io.masks import decode_mask, read_mask

ROWS, COLUMNS = np.mgrid[:120, :160]
CHAIR = np.hypot(ROWS - 90, COLUMNS - 70) < 37  # it touches the bottom
WALL = ROWS < 90
NOISE = np.random.default_rng(0).normal(size=(120, 160, 3))
PHOTO = (128 + 900 * ndimage.gaussian_filter(NOISE, (5, 5, 0))).clip(20, 255)

BLACK = (0, 0, 0)
WHITE = (255, 255, 255)
RED = (255, 0, 0)


def painted(paint, background, where=CHAIR):
    return np.where(where[..., None], paint, background).astype(np.uint8)


def saved(tmp_path, pixels, name="mask.png"):
    Image.fromarray(pixels).save(tmp_path / name)
    return tmp_path / name


@pytest.mark.parametrize("name", ["mask.png", "mask.jpg", "mask.webp", "mask.gif"])
@pytest.mark.parametrize(
    "pixels",
    [
        painted(WHITE, BLACK),
        painted(RED, BLACK),
        painted((0, 0, 128), BLACK),
        painted((60, 60, 60), BLACK),
        painted(RED, WHITE),
        painted((0, 160, 0), (128, 128, 128)),
        painted((253, 231, 36), (68, 1, 84)),  # matplotlib's imsave
        ndimage.gaussian_filter(CHAIR * 255.0, 1.5).astype(np.uint8),
    ],
)
def test_any_paint_in_any_format_selects_the_object(tmp_path, pixels, name):
    wrong = read_mask(saved(tmp_path, pixels, name)) != CHAIR
    assert wrong.sum() < 0.05 * CHAIR.sum()  # a rim of one pixel


@pytest.mark.parametrize(
    "pixels",
    [
        CHAIR,
        CHAIR.astype(np.uint8),
        CHAIR * np.uint16(1),
        (CHAIR * (1 + ROWS // 20 * 5 + COLUMNS // 25)).astype(np.uint8),
        CHAIR * np.uint16(65_535),
        (CHAIR * np.where(COLUMNS < 70, 1, 255)).astype(np.uint8),
        painted((0, 0, 0, 255), (0, 0, 0, 0)),
        painted((255, 0, 0, 100), (255, 255, 255, 0)),
        painted((30, 0, 0), BLACK),
        painted(PHOTO, BLACK),
        np.dstack([PHOTO, CHAIR * 255]).astype(np.uint8),
        np.dstack([painted(WHITE, BLACK), (ROWS > 9) * 255]).astype(np.uint8),
    ],
)
def test_ids_and_transparency_select_exactly_the_object(tmp_path, pixels):
    np.testing.assert_array_equal(read_mask(saved(tmp_path, pixels)), CHAIR)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (painted(BLACK, WHITE), "inverted"),
        (painted((90, 90, 90), WHITE), "inverted"),
        (painted((68, 1, 84), (253, 231, 36)), "inverted"),
        (painted(BLACK, PHOTO), "inverted"),
        (np.dstack([PHOTO, ~CHAIR * 255]).astype(np.uint8), "inverted"),
        (painted(WHITE, BLACK, WALL), "paint it red"),
        (PHOTO.astype(np.uint8), "like a photograph"),
        (painted(RED, PHOTO), "like a photograph"),
        ((PHOTO - 150).clip(0).astype(np.uint8), "like a photograph"),
        (painted(BLACK, BLACK), "all black"),
        (painted(WHITE, WHITE), "all one colour"),
    ],
)
def test_a_mask_that_may_mean_something_else_is_refused(tmp_path, pixels, cause):
    with pytest.raises(InputError, match=cause):
        read_mask(saved(tmp_path, pixels))


def test_a_wall_is_selected_by_a_colour_or_an_id(tmp_path):
    np.testing.assert_array_equal(read_mask(saved(tmp_path, painted(RED, BLACK, WALL))), WALL)
    np.testing.assert_array_equal(decode_mask(image(WALL.astype(np.uint8), "mono8")), WALL)


@pytest.mark.parametrize(
    "message",
    [
        image(CHAIR * np.uint8(255), "mono8"),
        image(CHAIR * np.uint16(300), "16UC1"),
        image(painted(RED, WHITE), "bgr8"),
        image(painted((0, 0, 0, 255), (0, 0, 0, 0)), "rgba8"),
    ],
)
def test_messages_are_read_like_files(message):
    np.testing.assert_array_equal(decode_mask(message), CHAIR)


def test_a_file_that_is_no_image_is_refused_in_plain_words(tmp_path):
    (tmp_path / "mask.png").write_text("chair")
    with pytest.raises(InputError, match=r"mask\.png: it is damaged, or not an image"):
        read_mask(tmp_path / "mask.png")
