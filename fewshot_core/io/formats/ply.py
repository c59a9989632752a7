"""PLY files. plyfile reads the vertices, from a copy whose header holds only what it needs."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np
from numpy.lib.recfunctions import repack_fields
from plyfile import PlyData, PlyElement, PlyElementParseError, PlyHeaderParseError

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError
from fewshot_core.geometry.poses import position_type
from fewshot_core.io.fields import XYZ, with_fields
from fewshot_core.io.formats import CloudFile
from fewshot_core.io.formats.text import header_lines, tidy_lines, unit_in, whole_number
from fewshot_core.io.limits import check_bytes, check_points
from fewshot_core.paths import writing_temporary_copy

FLOAT32_NAMES = ("float", "float32")


@dataclass
class PlyHeader:
    encoding: str = ""
    # The element and property lines up to the vertices' last. Faces after them are never read.
    declarations: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of the vertices' properties
    info: dict[str, str] = field(default_factory=dict)  # of the obj_info lines
    unit: str = ""


def read_ply(path: Path) -> CloudFile:
    check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        header = _read_header(file)
        vertices = _read_vertices(file, header)
    points = _named_points(vertices, header)

    # PCL keeps the shape of an organised cloud in these two lines.
    height = whole_number(header.info.get("num_rows", "1"), "num_rows")
    width = whole_number(header.info.get("num_cols", "0"), "num_cols")
    is_organised = height > 1 and height * width == len(points)
    return CloudFile(points.reshape(height, width) if is_organised else points, header.unit)


def write_ply(path: Path, points: Array) -> None:
    vertices = PlyElement.describe(repack_fields(points.ravel()), "vertex")
    PlyData([vertices]).write(path)


def _read_header(file: BinaryIO) -> PlyHeader:
    header = PlyHeader()
    element = ""
    for words in header_lines(file):
        is_after_vertices = bool(header.names) and element != "vertex"
        match words:
            case ["end_header", *_]:
                break
            case ["format", encoding, *_]:
                header.encoding = encoding
            case ["obj_info", "num_rows" | "num_cols" as key, value]:
                header.info[key] = value
            case ["comment" | "obj_info", *comment]:
                header.unit = header.unit or unit_in(comment)
            case ["element", element, count] if not header.names:
                check_points(whole_number(count, "an element"))
                header.declarations.append(f"element {element} {count}")
            case ["element", element, _]:
                pass
            case ["property", *types, name] if not is_after_vertices:
                _declare_property(header, element, " ".join(types), name)
    if not header.encoding or not header.names:
        raise InputError("Its header declares no format or no vertices. Export it as a cloud.")
    return header


def _declare_property(header: PlyHeader, element: str, type_name: str, name: str) -> None:
    """Properties are named by number, as the real names may repeat or not be ASCII."""
    if header.encoding == "ascii" and name.lower() in XYZ and type_name in FLOAT32_NAMES:
        type_name = "double"  # text may hold a map coordinate that float32 cannot
    if type_name == "bool":
        type_name = "uchar"  # not in the standard, but pyntcloud writes it
    header.declarations.append(f"property {type_name} p{len(header.declarations)}")
    if element == "vertex":
        header.names.append(name)


def _read_vertices(body: BinaryIO, header: PlyHeader) -> Array:
    """The copy is a real file, as plyfile is quick only on one that it can map."""
    lines = ["ply", f"format {header.encoding} 1.0", *header.declarations, "end_header\n"]
    with writing_temporary_copy(), TemporaryFile() as copy:
        copy.write("\n".join(lines).encode())
        if header.encoding == "ascii":
            copy.writelines(tidy_lines(body))
        else:
            shutil.copyfileobj(body, copy)
        copy.seek(0)
        try:
            return np.array(PlyData.read(copy)["vertex"].data)
        except (PlyHeaderParseError, UnicodeError) as error:
            raise InputError("It has an unknown format or property type, or stray text.") from error
        except PlyElementParseError as error:
            raise InputError(
                f"It ends or is damaged at point {error.row}. Check that the file is whole."
            ) from error


def _named_points(vertices: Array, header: PlyHeader) -> Array:
    """Only the properties that have one number each."""
    columns: dict[str, Array] = {}
    for name, numbered in zip(header.names, vertices.dtype.names or (), strict=True):
        values = vertices[numbered]
        if values.dtype.hasobject or name in columns:
            continue
        if header.encoding == "ascii" and name.lower() in XYZ and values.dtype.kind == "f":
            values = values.astype(position_type(values))
        columns[name] = values
    return with_fields(**columns)
