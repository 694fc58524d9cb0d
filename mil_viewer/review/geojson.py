"""GeoJSON as QuPath reads and writes it, old and new."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import shapely
from shapely.geometry import mapping, shape

from mil_viewer.review.shapes import Colour, Kind, Role, Shape, class_colour, kind_of

Json = dict[str, Any]
KIND_KEY, ROLE_KEY, READER_KEY = "mil_viewer_kind", "mil_viewer_role", "mil_viewer_reader"
_OWN_PROPERTIES = ("classification", "name", "color", "colorRGB", "object_type")
_DIMENSIONS = {Kind.POINT: 0, Kind.TEXT: 0, Kind.LINE: 1, Kind.ARROW: 1, Kind.RULER: 1}


def features_in(document: Any) -> list[Json]:
    if isinstance(document, list):
        return [each if "geometry" in each else {"geometry": each} for each in document]
    if document["type"] == "FeatureCollection":
        return features_in(document["features"])
    return features_in([document])


def shapes_from(feature: Json) -> Iterator[Shape]:
    if feature["geometry"] is None:
        return
    properties = dict(feature.get("properties") or {})
    classification = properties.get("classification") or {}
    if isinstance(classification, str):
        classification = {"name": classification}
    class_name = classification.get("name") or ": ".join(classification.get("names", ()))
    metadata = dict(properties.get("metadata") or {})
    stated_kind = metadata.pop(KIND_KEY, "ellipse" if feature["geometry"].get("isEllipse") else "")
    role, reader = Role(metadata.pop(ROLE_KEY, "")), str(metadata.pop(READER_KEY, ""))
    whole = shape(feature["geometry"])
    for index, geometry in enumerate(_parts(whole)):
        yield Shape(
            shapely.force_2d(geometry) if geometry.has_z else geometry,
            _kind(stated_kind, geometry),
            str(class_name),
            str(properties.get("name") or ""),
            _colour(properties) or _colour(classification),
            _id(None if index else feature.get("id")),
            _extra(properties | {"metadata": metadata}),
            role,
            reader,
        )


def feature_from(annotation: Shape) -> Json:
    properties = {"objectType": "annotation", **annotation.extra}
    own = {KIND_KEY: annotation.kind, ROLE_KEY: annotation.role, READER_KEY: annotation.reader}
    properties["metadata"] = annotation.extra.get("metadata", {}) | {
        k: v for k, v in own.items() if v
    }
    if annotation.name:
        properties["name"] = annotation.name
    if annotation.class_name:  # QuPath rejects a class that has no colour.
        colour = annotation.colour or class_colour(annotation.class_name)
        properties["classification"] = {"name": annotation.class_name, "color": colour}
    elif annotation.colour:
        properties["color"] = annotation.colour
    geometry = dict(mapping(annotation.geometry))
    if annotation.kind is Kind.ELLIPSE:
        geometry["isEllipse"] = True
    return {"type": "Feature", "id": annotation.id, "geometry": geometry, "properties": properties}


def _parts(geometry: Any) -> Iterator[Any]:
    if geometry.geom_type == "GeometryCollection":
        for part in geometry.geoms:
            yield from _parts(part)
    elif not geometry.is_empty:
        yield geometry


def _kind(stated: str, geometry: Any) -> Kind:
    """Trust the stated kind unless another tool has since reshaped the geometry."""
    with suppress(ValueError):
        kind = Kind(stated)
        if kind is not Kind.RECTANGLE and _DIMENSIONS.get(kind, 2) == shapely.get_dimensions(
            geometry
        ):
            return kind
    return kind_of(geometry)


def _id(stated: object) -> str:
    """Older files give every feature the name of a Java class instead."""
    with suppress(ValueError):
        return str(uuid.UUID(str(stated)))
    return str(uuid.uuid4())


def _colour(holder: Json) -> Colour | None:
    stated = holder.get("color", holder.get("colorRGB"))
    if isinstance(stated, int):
        stated = (stated & 0xFFFFFF).to_bytes(3)
    if not isinstance(stated, list | tuple | bytes) or len(stated) < 3:
        return None
    red, green, blue = (min(max(int(value), 0), 255) for value in stated[:3])
    return red, green, blue


def _extra(properties: Json) -> Json:
    if isinstance(measurements := properties.get("measurements"), list):
        properties["measurements"] = {each["name"]: each["value"] for each in measurements}
    empty: tuple[object, ...] = ({}, None)
    kept = {k: v for k, v in properties.items() if k not in _OWN_PROPERTIES and v not in empty}
    if kept.get("objectType") == "annotation":
        del kept["objectType"]
    return kept
