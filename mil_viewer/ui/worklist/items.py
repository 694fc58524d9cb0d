"""A worklist's slides, and the order that they are listed in."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mil_viewer.analysis.survey import Survey
from mil_viewer.cohort.matching import case_of
from mil_viewer.explain.summary import Summary
from mil_viewer.explain.tables import Row
from mil_viewer.review.records import UNDECIDED, Notes, SlideVerdict
from mil_viewer.slide.discovery import find_slides
from mil_viewer.ui.state.desk import Desk

NEW, STARTED, REVIEWED = "New", "Started", "Reviewed"
_UNKNOWN_URGENCY = (1, -1.0)
_NO_NOTES = Notes()


@dataclass(eq=False)
class Item:
    slide_id: str
    path: Path
    case: str
    survey: Survey | None = None
    imported: Summary | None = None
    problem: str = ""

    @property
    def known(self) -> Summary | None:
        return (self.survey and self.survey.summary) or self.imported

    @property
    def has_gaps(self) -> bool:
        return self.known is not None and self.known.unreadable > 0

    @property
    def notes(self) -> Notes:
        return self.survey.notes if self.survey else _NO_NOTES

    def summary(self, desk: Desk) -> Summary | None:
        return None if desk.hides_model(self.notes) else self.known

    def verdict(self, desk: Desk) -> SlideVerdict | None:
        return self.notes.latest_verdicts.get(desk.reader)

    def state(self, desk: Desk) -> str:
        return (
            REVIEWED
            if self.verdict(desk)
            else STARTED
            if self.survey and self.survey.is_started
            else NEW
        )

    def urgency(self, desk: Desk) -> tuple[int, float]:
        """In a blind study, the order itself would give the model away."""
        return self.known.urgency if self.known and not desk.blind else _UNKNOWN_URGENCY

    def describe(self, desk: Desk) -> str:
        summary = self.summary(desk)
        if problem := self.problem or (summary and summary.problem):
            return f"Not analysed: {problem}"
        if summary is None:
            return "Hidden" if desk.hides_model(self.notes) else "Waiting"
        level = summary.confidence.removesuffix(" confidence").lower()
        gaps = "; partly unreadable" if summary.unreadable else ""
        return f"{summary.prediction} ({level}{gaps})" if summary.prediction else summary.confidence


SORTS: dict[str, Callable[[Item, Desk], Any]] = {
    "Suspicious first": lambda item, desk: tuple(-part for part in item.urgency(desk)),
    "By name": lambda item, desk: 0,
    "Unreviewed first": lambda item, desk: item.verdict(desk) is not None,
}
FILTERS: dict[str, Callable[[Item, Desk], bool]] = {
    "All slides": lambda item, desk: True,
    "To review": lambda item, desk: item.verdict(desk) is None,
    "Reviewed": lambda item, desk: item.verdict(desk) is not None,
    "Not negative": lambda item, desk: item.urgency(desk)[0] > 0,
}


def items_in(folder: Path) -> list[Item]:
    items = [
        Item(name, path, case_of(path, folder)) for name, path in find_slides([folder]).items()
    ]
    return sorted(
        items, key=lambda item: _naturally(f"{item.case or item.slide_id} {item.slide_id}")
    )


def arranged(items: Iterable[Item], key: Callable[[Item], Any]) -> list[Item]:
    """Keep each case together, placed by its leading slide. Ties stay in order of name."""
    cases: dict[object, list[Item]] = defaultdict(list)
    for item in sorted(items, key=key):
        cases[item.case or item].append(item)
    return [item for case in cases.values() for item in case]


def worklist_rows(items: Iterable[Item], desk: Desk) -> list[Row]:
    """Return a row a slide, or one for each reader who has given it a verdict."""
    rows: list[Row] = []
    for item in items:
        summary = item.summary(desk) or Summary()
        row = {"slide_id": item.slide_id, "case_id": item.case, "state": item.state(desk)}
        row |= {"prediction": summary.prediction, "confidence": summary.confidence}
        row |= {
            "edits": summary.edited,
            "unreadable_patches": str(summary.unreadable),
            "message": item.problem or summary.problem,
        }
        probabilities = {f"probability_{name}": p for name, p in summary.probabilities.items()}
        verdicts = [] if desk.hides_model(item.notes) else item.notes.latest_verdicts.values()
        said = [
            {"reader": v.reader, "verdict": v.label, "time": v.time.isoformat(timespec="seconds")}
            | {"blind_verdict": item.notes.blind_label(v.reader), "note": v.note}
            for v in verdicts
        ]
        rows += [row | probabilities | each for each in said or [{}]]
    return rows


def label_rows(items: Iterable[Item], desk: Desk) -> list[Row]:
    """Return this reader's decided verdicts, as a table that `train` reads."""
    return [
        {"slide_id": item.slide_id, "case_id": item.case or item.slide_id, "label": verdict.label}
        for item in items
        if (verdict := item.verdict(desk)) and verdict.label != UNDECIDED
    ]


def _naturally(name: str) -> list[Any]:
    return [
        int(part) if index % 2 else part
        for index, part in enumerate(re.split(r"(\d+)", name.casefold()))
    ]
