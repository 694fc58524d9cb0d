"""ASAP's XML, in which CAMELYON's annotations come."""

import re
from collections import defaultdict
from dataclasses import replace
from xml.etree.ElementTree import Element

import shapely

from mil_viewer.review.shapes import (
    Colour,
    Geometry,
    Kind,
    Shape,
    box_around,
    cut_holes,
    kind_of,
    outline,
)

TUMOUR_GROUPS = ("_0", "_1", "Tumor")
HOLE_GROUPS = ("_2", "Exclusion")
NO_GROUP = "None"
OWNER = "HoleIn"
"""Our own attribute on an exclusion: the position of the one annotation that it is a hole in."""


def vertices_of(element: Element, tag: str) -> list[tuple[float, float]]:
    found = sorted(element.iter(tag), key=lambda vertex: int(vertex.get("Order", 0)))
    return [(_number(vertex.attrib["X"]), _number(vertex.attrib["Y"])) for vertex in found]


def read_asap(root: Element) -> list[Shape]:
    colours = {group.get("Name"): _colour(group) for group in root.iter("Group")}
    shapes: dict[str, Shape] = {}
    holes: dict[str | None, list[Shape]] = defaultdict(list)
    for position, element in enumerate(root.iter("Annotation")):
        if vertices := vertices_of(element, "Coordinate"):
            shape = _shape(element, vertices, colours)
            if element.get("PartOfGroup") in HOLE_GROUPS and shape.is_area:
                holes[element.get(OWNER)].append(shape)
            else:
                shapes[str(position)] = shape
    loose = holes.pop(None, [])
    for owner, own in holes.items():
        rings = [hole.geometry.exterior for hole in own]
        holed = shapely.Polygon(shapes[str(owner)].geometry.exterior, rings)
        shapes[str(owner)] = replace(shapes[str(owner)], geometry=holed, kind=Kind.POLYGON)
    tumours = [shape for shape in shapes.values() if shape.class_name == "Tumor"]
    if not tumours:
        return [*shapes.values(), *loose]
    cut = {shape.id: shape for shape in cut_holes(tumours, [hole.geometry for hole in loose])}
    return [cut.get(shape.id, shape) for shape in shapes.values()]


def _shape(
    element: Element, vertices: list[tuple[float, float]], colours: dict[str | None, Colour | None]
) -> Shape:
    stated, group = element.get("Type"), element.get("PartOfGroup", NO_GROUP)
    geometry: Geometry = outline(vertices)
    if stated in ("Dot", "PointSet") and len(vertices) > 1:
        geometry = shapely.MultiPoint(vertices)
    elif stated == "Measurement" and len(vertices) > 1:
        geometry = shapely.LineString(vertices)
    elif stated == "Rectangle" and len(vertices) == 2:
        geometry = box_around(vertices)
    kind = kind_of(geometry)
    name = element.get("Name", "")
    return Shape(
        geometry,
        Kind.RULER if stated == "Measurement" and kind is Kind.LINE else kind,
        "Tumor" if group in TUMOUR_GROUPS else "" if group == NO_GROUP else group,
        "" if re.fullmatch(r"(Annotation |_)\d+", name) else name,
        colours.get(group) or _colour(element),
    )


def _colour(element: Element) -> Colour | None:
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", stated := element.get("Color", "")):
        return None
    red, green, blue = bytes.fromhex(stated[1:])
    return red, green, blue


def _number(text: str) -> float:
    return float(text.replace(",", "."))
