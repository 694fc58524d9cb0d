"""Make shapes from the points that a user draws, and reshape them by their handles."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from mil_viewer.arrays import Floats
from mil_viewer.review.shapes import Geometry, Kind, Shape, box_around, ellipse_within, outline

Point = tuple[float, float]
_BOXED = {Kind.RECTANGLE: box_around, Kind.ELLIPSE: ellipse_within}


def drawn_geometry(kind: Kind, points: Sequence[Point], angle: float = 0) -> Geometry:
    """A rectangle or an ellipse lies square to a view that is turned by `angle` degrees."""
    if kind in _BOXED:
        corners = shapely.affinity.rotate(
            shapely.MultiPoint([points[0], points[-1]]), angle, (0, 0)
        )
        return shapely.affinity.rotate(
            _BOXED[kind](shapely.get_coordinates(corners)), -angle, (0, 0)
        )
    if kind in (Kind.ARROW, Kind.RULER):
        return shapely.LineString([points[0], points[-1]])
    distinct = [point for point, _ in itertools.groupby(points)]
    return outline(distinct) if kind is Kind.POLYGON else shapely.Point(points[-1])


def handles_of(shape: Shape) -> Floats:
    geometry = shape.geometry
    if shape.kind in _BOXED:
        return _box_corners(shape)
    return np.asarray(shapely.get_coordinates(geometry))


def with_handle_moved(shape: Shape, handle: int, to: Point) -> Shape:
    handles = handles_of(shape)
    if shape.kind in _BOXED:
        across, down = handles[1] - handles[0]
        angle = -round(float(np.degrees(np.arctan2(down, across))), 6) % 90
        fixed = tuple(handles[(handle + 2) % 4].tolist())
        geometry = drawn_geometry(shape.kind, [fixed, to], angle)
        return replace(shape, geometry=geometry) if geometry.area else shape
    # A ring's first and last vertex are one handle.
    moved = np.where((handles == handles[handle]).all(axis=1, keepdims=True), to, handles)
    return replace(shape, geometry=shapely.transform(shape.geometry, lambda _: moved))


def with_vertex_toggled(shape: Shape, at: Point, reach: float) -> Shape:
    """Remove the polygon's vertex that is within reach, or else add one on its nearest edge."""
    point, polygons = shapely.Point(at), list(shapely.get_parts(shape.geometry))
    part = int(shapely.distance(shapely.boundary(polygons), point).argmin())
    rings = list(shapely.get_rings(polygons[part]))
    ring = int(shapely.distance(rings, point).argmin())
    vertices = shapely.get_coordinates(rings[ring])[:-1]
    distances = np.hypot(*(vertices - at).T)
    if distances.min() > reach:
        edges = shapely.linestrings(np.stack([vertices, np.roll(vertices, -1, axis=0)], axis=1))
        vertices = np.insert(vertices, shapely.distance(edges, point).argmin() + 1, at, axis=0)
    elif len(vertices) > 3:
        vertices = np.delete(vertices, distances.argmin(), axis=0)
    rings[ring] = shapely.LinearRing(vertices)
    polygons[part] = shapely.Polygon(rings[0], rings[1:])
    return replace(shape, geometry=shapely.MultiPolygon(polygons) if polygons[1:] else polygons[0])


def _box_corners(shape: Shape) -> Floats:
    points = shapely.get_coordinates(shape.geometry)[:-1]
    if shape.kind is Kind.RECTANGLE:
        return np.asarray(points)
    # An ellipse's axes run through the vertices nearest to and furthest from its centre.
    centre = points.mean(axis=0)
    radii = np.hypot(*(points - centre).T)
    long = points[radii.argmax()] - centre
    short = np.array([-long[1], long[0]]) * radii.min() / radii.max()
    return np.asarray(centre + np.array([-long - short, long - short, long + short, short - long]))


def contains(shape: Shape, point: Point) -> bool:
    return bool(shape.geometry.contains(shapely.Point(point)))
