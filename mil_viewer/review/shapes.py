"""An annotation."""

import uuid
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import affinity

from mil_viewer.arrays import Mask
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.regions import centres_within

Colour = tuple[int, int, int]
Geometry = Any
"""A shapely geometry, in uncropped level-0 pixels."""
ELLIPSE_VERTICES = 96
MAX_COORDINATE = 1e8
DEFAULT_COLOUR = (130, 255, 60)
_CLASS_COLOURS = ((255, 235, 0), (0, 225, 255), (255, 60, 40), (0, 200, 110), (60, 110, 255))


class Kind(StrEnum):
    RECTANGLE = "rectangle"
    ELLIPSE = "ellipse"
    POLYGON = "polygon"
    LINE = "line"
    ARROW = "arrow"
    RULER = "ruler"
    POINT = "point"
    TEXT = "text"


class Role(StrEnum):
    """What an area does to the analysis."""

    NONE = ""
    EXCLUDE = "exclude"
    INCLUDE = "include"


_ROLE_COLOURS = {Role.EXCLUDE: (200, 200, 200), Role.INCLUDE: (0, 200, 170)}


@dataclass(frozen=True, eq=False)
class Shape:
    geometry: Geometry
    kind: Kind
    class_name: str = ""
    name: str = ""
    colour: Colour | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Another tool's properties, kept so that they survive a round trip."""
    role: Role = Role.NONE
    reader: str = ""

    @cached_property
    def is_area(self) -> bool:
        return self.kind in (Kind.RECTANGLE, Kind.ELLIPSE, Kind.POLYGON)

    @cached_property
    def filled(self) -> Geometry:
        return solid(self.geometry)

    @cached_property
    def shown_colour(self) -> Colour:
        return _ROLE_COLOURS.get(self.role) or self.colour or class_colour(self.class_name)

    def copied(self) -> "Shape":
        return replace(self, id=str(uuid.uuid4()))

    def moved(self, across: float, down: float) -> "Shape":
        return replace(self, geometry=affinity.translate(self.geometry, across, down))


def class_colour(name: str) -> Colour:
    """Return a colour that stands out on H&E, and is the same for this name everywhere."""
    return (
        _CLASS_COLOURS[zlib.crc32(name.casefold().encode()) % len(_CLASS_COLOURS)]
        if name
        else DEFAULT_COLOUR
    )


def lie_on_a_slide(geometries: list[Geometry]) -> bool:
    return bool((np.abs(shapely.get_coordinates(geometries)) < MAX_COORDINATE).all())


def kind_of(geometry: Geometry) -> Kind:
    dimensions = shapely.get_dimensions(geometry)
    if dimensions < 2:
        return Kind.LINE if dimensions else Kind.POINT
    is_box = shapely.get_num_coordinates(geometry) == 5 and geometry.equals(geometry.envelope)
    return Kind.RECTANGLE if is_box else Kind.POLYGON


def outline(vertices: ArrayLike) -> Geometry:
    """Return the area within the vertices, or the line or point that they amount to."""
    points = np.asarray(vertices, float)
    distinct = len(np.unique(points, axis=0))
    if distinct > 2:
        return shapely.Polygon(points)
    return shapely.LineString(points) if distinct == 2 else shapely.Point(points[0])


def box_around(vertices: ArrayLike) -> Geometry:
    return shapely.box(*shapely.MultiPoint(vertices).bounds)


def ellipse_within(vertices: ArrayLike) -> Geometry:
    low, high = np.min(vertices, axis=0), np.max(vertices, axis=0)
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_VERTICES, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return shapely.Polygon((low + high + circle * (high - low)) / 2)


def solid(geometry: Geometry) -> Geometry:
    """Return an area that set operations accept, as a hand-drawn outline may cross itself."""
    if geometry.is_valid:
        return geometry
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def patches_inside(patches: Patches, shapes: Iterable[Shape]) -> Mask:
    """Return the patches whose centre lies in one of the shapes."""
    return centres_within(patches, [shape.filled for shape in shapes if shape.is_area])


def cut_holes(shapes: Iterable[Shape], holes: list[Geometry]) -> list[Shape]:
    """Take the holes out of the areas that they overlap, but never remove a whole area."""
    tree, cut = shapely.STRtree([solid(hole) for hole in holes]), []
    for shape in shapes:
        area = shape.filled if shape.is_area and holes else None
        overlapping = tree.geometries[tree.query(area, "intersects")]
        # An island drawn inside a hole is meant to stay.
        inner = [hole for hole in overlapping if not hole.covers(area)]
        left = shapely.difference(area, shapely.union_all(inner)) if inner else None
        cut.append(replace(shape, geometry=left, kind=Kind.POLYGON) if left else shape)
    return cut
