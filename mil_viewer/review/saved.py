"""A slide's saved review: a GeoJSON file found by the slide's fingerprint."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import shapely
from filelock import FileLock

from mil_viewer.errors import ReviewError
from mil_viewer.review.geojson import feature_from, shapes_from
from mil_viewer.review.records import FORMAT_VERSION, Bookmark, FindingVerdict, Notes, SlideVerdict
from mil_viewer.review.shapes import Role, Shape, lie_on_a_slide
from mil_viewer.slide.regions import Region
from mil_viewer.slide.scale import user_scale
from mil_viewer.slide.slide import Slide
from mil_viewer.store.atomic import set_aside, write_bytes
from mil_viewer.store.folders import make_folder, reviews_folder

LOCK_SECONDS = 10
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class DamagedReviewError(ReviewError):
    """It cannot be parsed, by this version or any other."""


@dataclass(frozen=True)
class Change:
    """An edit, which can be made to the review as it then stands, whoever else has edited it."""

    shapes: Mapping[str, Shape | None] = field(default_factory=dict)
    """By id; None deletes."""
    verdicts: tuple[SlideVerdict, ...] = ()
    findings: tuple[FindingVerdict, ...] = ()
    bookmarks: Mapping[str, Bookmark | None] = field(default_factory=dict)
    mpp: float | None = None


@dataclass
class Review:
    notes: Notes = field(default_factory=Notes)
    shapes: dict[str, Shape] = field(default_factory=dict)

    def apply(self, change: Change) -> None:
        notes = self.notes
        self.shapes = _merged(self.shapes, change.shapes)
        changed = {
            "verdicts": _in_time_order([*notes.verdicts, *change.verdicts]),
            "findings": _in_time_order([*notes.findings, *change.findings]),
            "bookmarks": _merged(notes.bookmarks, change.bookmarks),
            "mpp": change.mpp or notes.mpp,
        }
        self.notes = notes.model_copy(update=changed)

    @property
    def regions(self) -> tuple[Region, ...]:
        marked = (shape for shape in self.shapes.values() if shape.role and shape.is_area)
        return tuple(Region(shape.filled, shape.role is Role.INCLUDE) for shape in marked)


class ReviewFile:
    """One thread at a time may use it."""

    def __init__(self, fingerprint: str, folder: Path | None = None) -> None:
        self.path = (folder or reviews_folder()) / f"{fingerprint}.geojson"
        self._review = Review()
        self._signature: tuple[int, ...] | None = None
        # Encoding ten thousand shapes again for each edit would stall the window.
        self._encoded: dict[Shape, str] = {}

    def load(self) -> Review:
        if (signature := self._current_signature()) != self._signature:
            self._review = Review() if signature is None else self._parse()
            self._signature = signature
        return Review(self._review.notes, self._review.shapes)

    def save(self, changes: Iterable[Change], *, replace_damaged: bool = False) -> None:
        """With `replace_damaged`, a damaged file is kept under another name."""
        make_folder(self.path.parent)
        with FileLock(self.path.with_suffix(".lock"), timeout=LOCK_SECONDS, mode=0o600):
            try:
                review = self.load()
            except DamagedReviewError:
                if not replace_damaged:
                    raise
                set_aside(self.path)
                review = Review()
            for change in changes:
                review.apply(change)
            write_bytes(self.path, self.encode(review))
            self._review, self._signature = review, self._current_signature()

    def encode(self, review: Review) -> bytes:
        self._encoded = {
            shape: self._encoded.get(shape) or json.dumps(feature_from(shape))
            for shape in review.shapes.values()
        }
        opening = review.notes.model_dump_json().removesuffix("}")
        features = ",\n".join(self._encoded.values())
        return f'{opening},"features":[\n{features}]}}'.encode()

    def _current_signature(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _parse(self) -> Review:
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise ReviewError(f"The review {self.path} needs a newer MIL Viewer.")
            shapes = {s.id: s for feature in stored.pop("features") for s in shapes_from(feature)}
            notes = Notes.model_validate(stored)
            outlines = shapely.from_wkt([each.outline for each in notes.findings]).tolist()
            if not lie_on_a_slide([*outlines, *(shape.geometry for shape in shapes.values())]):
                raise ValueError
            return Review(notes, shapes)
        except (*_DAMAGE, shapely.errors.ShapelyError) as error:
            raise DamagedReviewError(f"The review {self.path} is damaged, and is kept.") from error


def remember_scale(slide: Slide, mpp: float) -> None:
    scale = user_scale(mpp)
    ReviewFile(slide.fingerprint).save([Change(mpp=mpp)], replace_damaged=True)
    slide.scale = scale


def _merged(items: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in {**items, **changes}.items() if value is not None}


def _in_time_order(records: list[Any]) -> list[Any]:
    return sorted(dict.fromkeys(records), key=lambda record: record.time)
