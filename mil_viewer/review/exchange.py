"""Read other tools' annotation files, whichever of the known formats they are in."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import ParseError

import shapely
from defusedxml import ElementTree

from mil_viewer.review.asap import read_asap, write_asap
from mil_viewer.review.geojson import Json, feature_from, features_in, shapes_from
from mil_viewer.review.imagescope import read_imagescope
from mil_viewer.review.limits import MAX_MB, AnnotationError, check_count, check_depth, check_json
from mil_viewer.review.shapes import Shape, lie_on_a_slide
from mil_viewer.slide.geometry import Rect
from mil_viewer.store.atomic import write_bytes
from mil_viewer.store.collector import collector_paused
from mil_viewer.store.text import check_size, read_text

ANNOTATION_SUFFIXES = (".geojson", ".json", ".xml", ".annotations")
ORIGIN_KEY = "mil_viewer_origin"
"""Our own files state the level-0 point that they count from."""
_XML_READERS = {"ASAP_Annotations": read_asap, "Annotations": read_imagescope}
_MALFORMED = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    OverflowError,
    shapely.errors.ShapelyError,
)


@collector_paused()
def read_annotations(path: Path, bounds: Rect | None = None) -> list[Shape]:
    """Return shapes in uncropped level-0 pixels. `bounds` is the slide's scanned area."""
    check_size(path, MAX_MB)
    text = read_text(path).lstrip()
    if not text:
        raise AnnotationError(f"{path.name} is empty.")
    is_xml = text.startswith("<")
    try:
        shapes = _from_xml(path, text) if is_xml else _from_json(path, text, bounds)
    except (ParseError, json.JSONDecodeError) as error:
        raise AnnotationError(
            f"{path.name} is not whole {'XML' if is_xml else 'JSON'} ({error})."
        ) from error
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).strip()
        raise AnnotationError(f"{path.name} holds a malformed annotation: {cause}.") from error
    check_count(path, len(shapes))
    if not lie_on_a_slide([shape.geometry for shape in shapes]):
        raise AnnotationError(f"{path.name} holds coordinates that cannot lie on a slide.")
    return shapes


def _from_xml(path: Path, text: str) -> list[Shape]:
    check_count(path, max(text.count("<Annotation "), text.count("<Region ")))
    events, depth = ElementTree.iterparse(io.StringIO(text), ("start", "end")), 0
    for event, _ in events:
        check_depth(path, depth := depth + (1 if event == "start" else -1))
    root = events.root
    if root.tag not in _XML_READERS:
        raise AnnotationError(f"{path.name} is XML, but neither ASAP's nor ImageScope's.")
    return _XML_READERS[root.tag](root)


def _from_json(path: Path, text: str, bounds: Rect | None) -> list[Shape]:
    check_json(path, text)
    document = json.loads(text)
    features = features_in(document)
    check_count(path, len(features))
    shapes = [shape for feature in features for shape in shapes_from(feature)]
    if isinstance(document, dict) and ORIGIN_KEY in document:
        x, y = document[ORIGIN_KEY]
        return [shape.moved(x, y) for shape in shapes] if x or y else shapes
    return shapes if bounds is None else _uncropped(shapes, bounds)


def _uncropped(shapes: list[Shape], bounds: Rect) -> list[Shape]:
    """QuPath counts from the scanned area's corner unless told not to, and does not say which.

    So shapes are moved by that corner, unless more of them lie in the area as they stand.
    """
    if not shapes or (bounds.x, bounds.y) == (0, 0):
        return shapes
    points = shapely.get_coordinates([shape.geometry for shape in shapes])
    as_cropped, as_they_stand = (
        ((each >= 0) & (each <= bounds[2:])).all(axis=1).sum()
        for each in (points, points - bounds[:2])
    )
    return shapes if as_they_stand > as_cropped else [s.moved(*bounds[:2]) for s in shapes]


def write_annotations(path: Path, shapes: Sequence[Shape], bounds: Rect | None = None) -> None:
    """Write ASAP's XML, or GeoJSON. That counts from the corner of `bounds`, as QuPath does."""
    if path.suffix.lower() == ".xml":
        write_bytes(path, write_asap(shapes))
    elif path.suffix.lower() in (".geojson", ".json"):
        x, y = bounds[:2] if bounds else (0, 0)
        write_geojson(
            path, [feature_from(s.moved(-x, -y) if x or y else s) for s in shapes], bounds
        )
    else:
        raise AnnotationError(f"{path.name} must end in .geojson, .json or .xml.")


def write_geojson(
    path: Path, features: list[Json], bounds: Rect | None, extra: Json | None = None
) -> None:
    origin = {ORIGIN_KEY: list(bounds[:2])} if bounds else {}
    document = {"type": "FeatureCollection", **origin, **(extra or {}), "features": features}
    write_bytes(path, json.dumps(document).encode())
