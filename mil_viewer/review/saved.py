"""A slide's saved review: a GeoJSON file found by the slide's fingerprint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, ValidationError

from mil_viewer.errors import MilViewerError
from mil_viewer.slide.scale import user_scale
from mil_viewer.slide.slide import Slide
from mil_viewer.store.atomic import write_bytes
from mil_viewer.store.folders import reviews_folder

FORMAT_VERSION = 1
LOCK_SECONDS = 10


class Review(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: Literal["FeatureCollection"] = "FeatureCollection"
    format_version: int = FORMAT_VERSION
    mpp: float | None = None
    features: list[dict[str, Any]] = []


def review_path(slide: Slide) -> Path:
    return reviews_folder() / f"{slide.fingerprint}.geojson"


def load_review(slide: Slide) -> Review:
    path = review_path(slide)
    try:
        review = Review.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return Review()
    except ValidationError as error:
        raise MilViewerError(f"The review of {slide.path.name} is damaged: {path}.") from error
    if review.format_version > FORMAT_VERSION:
        raise MilViewerError(f"The review of {slide.path.name} needs a newer MIL Viewer: {path}.")
    return review


@contextmanager
def editing_review(slide: Slide) -> Iterator[Review]:
    """Yield the review as it is on disk now and save it, keeping other processes out meanwhile."""
    path = review_path(slide)
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(path.with_suffix(".lock"), timeout=LOCK_SECONDS):
        review = load_review(slide)
        yield review
        write_bytes(path, review.model_dump_json().encode(), private=True)


def remember_scale(slide: Slide, mpp: float) -> None:
    scale = user_scale(mpp)
    with editing_review(slide) as review:
        review.mpp = mpp
    slide.scale = scale
