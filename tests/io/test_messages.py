import contextlib
from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fewshot_core.errors import InputError
from fewshot_core.io.fields import cloud_of, packed_rgb, with_fields
from fewshot_core.io.pointcloud2 import decode_points, describe_points

XYZ = np.arange(1, 19, dtype=np.float32).reshape(2, 3, 3)
RGB = np.arange(100, 118, dtype=np.uint8).reshape(2, 3, 3)


def field(name, offset, datatype=7, count=1):
    return SimpleNamespace(name=name, offset=offset, datatype=datatype, count=count)


@given(
    st.booleans(),
    st.integers(0, 5),
    st.integers(0, 9),
    st.integers(0, 9),
    st.sampled_from(["rgb", "rgba"]),
)
def test_any_padding_and_byte_order_give_the_same_cloud(
    big, lead, point_padding, row_padding, colour
):
    values = np.dstack([XYZ, packed_rgb(RGB)]).astype(">f4" if big else "<f4")
    rows = [
        b"".join(b"\xff" * lead + point.tobytes() + b"\xff" * point_padding for point in row)
        + bytes(row_padding)
        for row in values
    ]
    fields = [field(name, lead + 4 * index) for index, name in enumerate(["x", "y", "z", colour])]
    sizes = {
        "height": 2,
        "width": 3,
        "point_step": lead + 16 + point_padding,
        "row_step": len(rows[0]),
    }
    message = SimpleNamespace(fields=fields, is_bigendian=big, data=b"".join(rows), **sizes)
    np.testing.assert_allclose(
        cloud_of(decode_points(message)), np.dstack([XYZ, RGB / 255]), rtol=1e-6
    )


def test_what_is_described_decodes_to_itself():
    points = with_fields(x=XYZ[..., 0], label=RGB[..., 0].astype(np.uint16), confidence=XYZ[..., 1])
    message = SimpleNamespace(data=points.tobytes(), **describe_points(points, SimpleNamespace))
    assert decode_points(message).tolist() == points.tolist()


sizes = st.integers(0, 20) | st.just(2**32 - 1)
fields = st.builds(
    field,
    st.sampled_from(["x", "y", "z", "rgb", ""]),
    sizes,
    st.integers(0, 9),
    st.integers(0, 2) | sizes,
)
sound_fields = [field("x", 0), field("y", 4), field("z", 8)]


@settings(max_examples=400)
@given(
    st.lists(fields, max_size=3), sizes, sizes, sizes, sizes, st.binary(min_size=200, max_size=200)
)
def test_a_lying_message_is_read_or_refused(odd_fields, height, width, point_step, row_step, data):
    stated = {"height": height, "width": width, "point_step": point_step, "row_step": row_step}
    message = SimpleNamespace(
        fields=sound_fields + odd_fields, is_bigendian=False, data=data, **stated
    )
    with contextlib.suppress(InputError):
        assert cloud_of(decode_points(message))[..., 0].size == height * width


def test_a_return_at_the_origin_is_missing():
    column = np.array([0, 1], np.float32)
    assert np.isnan(cloud_of(with_fields(x=column, y=column, z=column))).all(1).tolist() == [
        True,
        False,
    ]
