"""What is already known about a slide, found without torch and mostly without opening it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mil_viewer.catalog.card import ModelCard
from mil_viewer.cohort.feature_folder import FeatureFolder
from mil_viewer.explain.summary import Summary, load_summary, summary_path
from mil_viewer.review.records import Notes
from mil_viewer.review.saved import Review, ReviewFile
from mil_viewer.slide.regions import regions_digest
from mil_viewer.slide.slide import Slide
from mil_viewer.store.atomic import write_bytes
from mil_viewer.store.folders import cache_folder


@dataclass(frozen=True)
class Survey:
    fingerprint: str
    notes: Notes
    is_started: bool
    summary: Summary | None

    @classmethod
    def of(cls, fingerprint: str, review: Review, summary: Summary | None) -> "Survey":
        notes = review.notes
        return cls(
            fingerprint, notes, bool(review.shapes or notes.findings or notes.verdicts), summary
        )


class Surveyor:
    """Remembers the fingerprints of one folder's slides, by name, size and time of change."""

    def __init__(self, folder: Path) -> None:
        name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:32]
        self._path = cache_folder("results") / f"{name}.index"
        self._known: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self._known = dict(json.loads(self._path.read_bytes()))

    def survey(self, path: Path, card: ModelCard, features: FeatureFolder | None) -> Survey:
        status = path.stat()
        key = f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if key not in self._known:
            with Slide(path) as slide:
                self._known[key] = slide.fingerprint
        fingerprint = self._known[key]
        review = ReviewFile(fingerprint).load()
        summary = load_summary(summary_path(fingerprint, card, review_key(review, features)))
        return Survey.of(fingerprint, review, summary)

    def save(self) -> None:
        with suppress(OSError):
            write_bytes(self._path, json.dumps(dict(self._known)).encode(), durable=False)


def review_key(review: Review, features: FeatureFolder | None) -> str:
    """Differs between two reviews that could give a slide different results."""
    return f"{review.notes.mpp} {regions_digest(review.regions)} {features and features.path}"
