"""Carry reviews to another machine, and merge them there without losing any reader's work."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import shapely

from mil_viewer.errors import MilViewerError
from mil_viewer.review.saved import Change, ReviewFile
from mil_viewer.review.shapes import Shape
from mil_viewer.store.atomic import write_bytes
from mil_viewer.store.folders import reviews_folder


def export_reviews(fingerprints: Iterable[str], folder: Path) -> int:
    """Add these slides' reviews to whatever the folder holds already. Return how many."""
    exported = [each for each in set(fingerprints) if ReviewFile(each).path.exists()]
    for fingerprint in exported:
        target = ReviewFile(fingerprint, folder)
        review = target.load()
        review.apply(_missing_from(target, ReviewFile(fingerprint)))
        write_bytes(target.path, target.encode(review))
    return len(exported)


def import_reviews(folder: Path) -> int:
    found = [path for path in folder.rglob("*.geojson") if re.fullmatch(r"[0-9a-f]{32}", path.stem)]
    if not found or folder.resolve() == reviews_folder().resolve():
        raise MilViewerError(f"{folder} holds no exported reviews.")
    sources = [ReviewFile(path.stem, path.parent) for path in sorted(found)]
    for source in sources:  # One that is damaged stops the import before it has changed anything.
        source.load()
    for source in sources:
        own = ReviewFile(source.path.stem)
        own.save([_missing_from(own, source)])
    return len(sources)


def _missing_from(own_file: ReviewFile, other_file: ReviewFile) -> Change:
    """Our own scale and bookmarks stand."""
    own, other = own_file.load(), other_file.load()
    return Change(
        {shape.id: shape for shape in new_shapes(own.shapes, other.shapes.values())},
        tuple(other.notes.verdicts),
        tuple(other.notes.findings),
        {**other.notes.bookmarks, **own.notes.bookmarks},
        own.notes.mpp or other.notes.mpp,
    )


def new_shapes(present: Mapping[str, Shape], offered: Iterable[Shape]) -> list[Shape]:
    """Leave out what is here already. Where both sides have changed a shape, both are kept."""
    known, ids, added = {_content(shape) for shape in present.values()}, set(present), []
    for shape in offered:
        if _content(shape) not in known:
            added.append(shape.copied() if shape.id in ids else shape)
            ids.add(shape.id)
    return added


def _content(shape: Shape) -> tuple[object, ...]:
    return shapely.to_wkb(shape.geometry), shape.class_name, shape.name, shape.role, shape.reader
