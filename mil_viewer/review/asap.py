"""ASAP's XML, in which CAMELYON's annotations come."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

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


def write_asap(shapes: Iterable[Shape]) -> bytes:
    """ASAP has no holes and no shapes in parts: holes become exclusions, and parts annotations."""
    root = Element("ASAP_Annotations")
    annotations, declared = SubElement(root, "Annotations"), SubElement(root, "AnnotationGroups")
    groups: dict[str, str] = {}

    def add(shape: Shape, kind: str, geometry: Geometry, group: str, **extra: str) -> None:
        colour = f"#{bytes(shape.shown_colour).hex()}"
        name, group = _printable(shape.name) or f"Annotation {len(annotations)}", _printable(group)
        groups.setdefault(group or NO_GROUP, colour)
        attributes = {"Name": name, "Type": kind, "PartOfGroup": group or NO_GROUP, "Color": colour}
        parent = SubElement(
            SubElement(annotations, "Annotation", attributes | extra), "Coordinates"
        )
        points = shapely.get_coordinates(geometry)[
            : -1 if geometry.geom_type == "LinearRing" else None
        ]
        for order, (x, y) in enumerate(points.tolist()):
            SubElement(parent, "Coordinate", Order=str(order), X=repr(x), Y=repr(y))

    for shape in shapes:
        if shape.geometry.geom_type == "MultiPoint":
            add(shape, "PointSet", shape.geometry, shape.class_name)
            continue
        for part in shapely.get_parts(shape.geometry):
            owner = {OWNER: str(len(annotations))}
            if not shape.is_area:
                add(shape, "Measurement" if part.length else "Dot", part, shape.class_name)
                continue
            kind = "Rectangle" if kind_of(part) is Kind.RECTANGLE else "Polygon"
            add(shape, kind, part.exterior, shape.class_name)
            for hole in part.interiors:
                add(shape, "Polygon", hole, HOLE_GROUPS[-1], **owner)
    for name, colour in groups.items():
        if name != NO_GROUP:
            group = SubElement(declared, "Group", Name=name, PartOfGroup=NO_GROUP, Color=colour)
            SubElement(group, "Attributes")
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", text)
