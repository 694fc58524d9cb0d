"""Where this user last was on a slide, and what they have seen of it at high power."""

import logging
import zlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from mil_viewer.errors import describe
from mil_viewer.review.records import Bookmark
from mil_viewer.store.atomic import write_bytes
from mil_viewer.store.folders import reviews_folder

TRACE_CELLS = 128
"""Along the longer side of the slide's bounds."""

_log = logging.getLogger(__name__)


class Place(BaseModel):
    format_version: int = 1
    camera: Bookmark | None = None
    seen: list[int] = []
    """Cells of the trace, numbered row by row."""


def load_place(fingerprint: str, reader: str) -> Place:
    try:
        return Place.model_validate_json(_path(fingerprint, reader).read_bytes())
    except (OSError, ValidationError):
        return Place()


def save_place(fingerprint: str, reader: str, place: Place) -> None:
    try:
        write_bytes(
            _path(fingerprint, reader),
            place.model_dump_json().encode(),
            durable=False,
        )
    except OSError as error:
        _log.warning("The position could not be saved: %s", describe(error))


def _path(fingerprint: str, reader: str) -> Path:
    """One a reader, or a blind reader would open at the last one's finding."""
    return reviews_folder() / "places" / f"{fingerprint}-{zlib.crc32(reader.encode()):08x}.json"
