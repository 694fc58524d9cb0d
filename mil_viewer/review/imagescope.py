"""Aperio ImageScope's XML, and HALO's, which differs in little but a tag's name."""

from xml.etree.ElementTree import Element

import shapely

from mil_viewer.review.asap import vertices_of
from mil_viewer.review.shapes import (
    Colour,
    Kind,
    Shape,
    box_around,
    cut_holes,
    ellipse_within,
    kind_of,
    outline,
)

_TWO_CORNERS = {
    "1": (Kind.RECTANGLE, box_around),
    "rectangle": (Kind.RECTANGLE, box_around),
    "2": (Kind.ELLIPSE, ellipse_within),
    "ellipse": (Kind.ELLIPSE, ellipse_within),
    "3": (Kind.ARROW, shapely.LineString),
    "4": (Kind.RULER, shapely.LineString),
    "ruler": (Kind.RULER, shapely.LineString),
}
_NO_LABEL = ("", "null", "Description")


def read_imagescope(root: Element) -> list[Shape]:
    return [shape for layer in root.iter("Annotation") for shape in _layer_shapes(layer)]


def _layer_shapes(layer: Element) -> list[Shape]:
    attributes = (each.get("Name", "") for each in layer.iterfind("Attributes/Attribute"))
    layer_label = next((n for n in (layer.get("Name", ""), *attributes) if n not in _NO_LABEL), "")
    shapes, holes = [], []
    for region in layer.iter("Region"):
        vertices = vertices_of(region, "Vertex") or vertices_of(region, "V")
        if not vertices:
            continue
        # Real files hold "rectangles" of a thousand vertices, so the type counts only with two.
        geometry = outline(vertices)
        kind = kind_of(geometry)
        stated = _TWO_CORNERS.get(region.get("Type", "").lower())
        if stated and (kind is Kind.LINE or (kind, stated[0]) == (Kind.RECTANGLE, Kind.ELLIPSE)):
            kind, geometry = stated[0], stated[1](vertices)
        text = "" if region.get("Text", "") in _NO_LABEL else region.attrib["Text"]
        shape = Shape(
            geometry, kind, layer_label or text, text if layer_label else "", _colour(layer)
        )
        if region.get("NegativeROA") == "1" and shape.is_area:
            holes.append(geometry)
        else:
            shapes.append(shape)
    return cut_holes(shapes, holes)


def _colour(layer: Element) -> Colour | None:
    if not (stated := layer.get("LineColor", "")).isdecimal():
        return None
    blue, green, red = (int(stated) & 0xFFFFFF).to_bytes(3)
    return red, green, blue
