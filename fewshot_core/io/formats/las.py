"""LAS and LAZ files, as survey scanners and mapping tools write them."""

import re
from pathlib import Path

import laspy
import numpy as np
from laspy.vlrs.known import GeoKeyDirectoryVlr, WktCoordinateSystemVlr

from fewshot_core.errors import InputError
from fewshot_core.io.fields import with_fields
from fewshot_core.io.formats import CloudFile
from fewshot_core.io.limits import check_bytes, check_points

COLOURS = ("red", "green", "blue")
OTHER_FIELDS = ("intensity", "classification", "user_data", "point_source_id")

LINEAR_UNITS_KEY = 3076  # GeoTIFF's ProjLinearUnitsGeoKey
EPSG_UNITS = {9001: "m", 9002: "ft", 9003: str(1200 / 3937)}  # the last is the US survey foot
MODEL_TYPE_KEY = 1024
GEOGRAPHIC_MODEL = 2
WKT_LENGTH_UNIT = re.compile(r'UNIT\["[^"]*(?:met|foot|feet)[^"]*",\s*([\d.]+)', re.IGNORECASE)
WKT_PLANE = re.compile("PROJCS|PROJCRS|LOCAL_CS|ENGCRS")
WKT_SPHERE = re.compile("GEOGCS|GEOGCRS")


def read_las(path: Path) -> CloudFile:
    with laspy.open(path) as reader:
        header = reader.header
        check_points(header.point_count)
        check_bytes(header.point_count * header.point_format.size)
        records = reader.read()
    if len(records) != header.point_count:
        raise InputError(
            f"It declares {header.point_count} points and holds {len(records)}. "
            "Check that the file is whole."
        )

    names = ["x", "y", "z", *OTHER_FIELDS, *header.point_format.extra_dimension_names]
    has_colour_fields = "red" in header.point_format.dimension_names
    if has_colour_fields and any(records[name].any() for name in COLOURS):
        names += COLOURS
    columns = {name: np.asarray(records[name]) for name in names}
    scalars = {name: values for name, values in columns.items() if values.ndim == 1}
    return CloudFile(with_fields(**scalars), _stated_unit(header))


def _stated_unit(header: laspy.LasHeader) -> str:
    """From the coordinate system, in either of the two forms that LAS has for it."""
    for record in [*header.vlrs, *(header.evlrs or [])]:
        if isinstance(record, WktCoordinateSystemVlr):
            return _unit_of_wkt(record.string)
        if isinstance(record, GeoKeyDirectoryVlr):
            keys = {key.id: key.value_offset for key in record.geo_keys}
            if keys.get(MODEL_TYPE_KEY) == GEOGRAPHIC_MODEL:
                raise _in_degrees()
            return EPSG_UNITS.get(keys.get(LINEAR_UNITS_KEY, 0), "")
    return ""


def _unit_of_wkt(wkt: str) -> str:
    if WKT_SPHERE.search(wkt) and not WKT_PLANE.search(wkt):
        raise _in_degrees()
    units = WKT_LENGTH_UNIT.findall(wkt)
    return units[-1] if units else ""


def _in_degrees() -> InputError:
    return InputError(
        "Its x and y are longitude and latitude. Project it to UTM first, with PDAL or LAStools."
    )
