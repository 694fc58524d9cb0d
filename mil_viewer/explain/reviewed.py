"""Findings as a reader meets them: outlined, measured, and confirmed or rejected."""

from collections.abc import Iterable

import numpy as np
import shapely

from mil_viewer.catalog.card import ModelCard
from mil_viewer.cohort.labels import label_key
from mil_viewer.explain.findings import Finding
from mil_viewer.explain.result import Result
from mil_viewer.review.measures import format_area, format_length, longest_extent, size_category
from mil_viewer.review.records import FindingVerdict
from mil_viewer.review.shapes import Geometry, Kind, Shape
from mil_viewer.slide.regions import centres_within

SAME_FINDING_OVERLAP = 0.5
STATE_WORDS = {None: "", True: "Confirmed", False: "Rejected"}


class ReviewedFindings:
    def __init__(
        self, result: Result, verdicts: Iterable[FindingVerdict], mpp: float | None
    ) -> None:
        self.result, self.findings, self._mpp = result, result.findings, mpp
        self.states: dict[int, bool] = {}
        """Whether each judged finding, by its place in the list, was confirmed."""
        self._outlines: dict[int, Geometry] = {}
        self._place_of = np.full(len(result.patches), -1)
        for place, finding in enumerate(self.findings):
            self._place_of[finding.members] = place
        for verdict in verdicts:
            self.take(verdict)

    def take(self, verdict: FindingVerdict) -> None:
        """A verdict carries over to a finding that has much the same outline."""
        inside = centres_within(self.result.patches, [shapely.from_wkt(verdict.outline)])
        for place, shared in zip(
            *np.unique(self._place_of[inside], return_counts=True), strict=True
        ):
            if place >= 0 and self.class_name(place) == verdict.class_name:
                either = inside.sum() + len(self.findings[place].members) - shared
                if shared / either > SAME_FINDING_OVERLAP:
                    self.states[int(place)] = verdict.is_confirmed

    def class_name(self, place: int) -> str:
        return self.result.card.classes[self.findings[place].class_index]

    def outline(self, place: int) -> Geometry:
        if place not in self._outlines:
            self._outlines[place] = _outline(self.result, self.findings[place])
        return self._outlines[place]

    def sizes(self, place: int) -> tuple[str, str]:
        """Return its longest extent, corner to corner, and its area."""
        outline, mpp = self.outline(place), self._mpp
        extent = longest_extent(outline)
        length = f"{extent * mpp / 1000:.2f} mm" if mpp else format_length(extent, None)
        return length, format_area(outline.area, mpp)

    def measured_category(self, shapes: Iterable[Shape]) -> str:
        """Return the size category that the longest ruler on a deposit gives, in a lymph node."""
        if self._mpp is None or not is_for_lymph_nodes(self.result.card):
            return ""
        rulers = sorted(
            (s for s in shapes if s.kind is Kind.RULER), key=lambda s: -s.geometry.length
        )
        length = next(
            (ruler.geometry.length for ruler in rulers if self._is_on_deposit(ruler)), None
        )
        if length is None:
            return ""
        return (
            f"{size_category(length * self._mpp)}, by a ruler of {format_length(length, self._mpp)}"
        )

    def _is_on_deposit(self, ruler: Shape) -> bool:
        """It is, if it is classed as tumour or crosses a tumour finding that stands."""
        if ruler.class_name:
            return label_key(ruler.class_name) in _TUMOUR_NAMES
        along = shapely.get_coordinates(ruler.geometry.segmentize(self.result.patches.size / 2))
        crossed = {self.result.patch_map.patch_at(x, y) for x, y in along.tolist()}
        places = {int(self._place_of[patch]) for patch in crossed if patch is not None} - {-1}
        return any(
            self.states.get(place, True) and label_key(self.class_name(place)) in _TUMOUR_NAMES
            for place in places
        )


_TUMOUR_NAMES = {"tumor", "tumour", "carcinoma", "metastasis", "positive", "micro", "macro", "itc"}


def is_for_lymph_nodes(card: ModelCard) -> bool:
    return "lymph node" in f"{card.name} {card.tissue}".lower().replace("-", " ")


def _outline(result: Result, finding: Finding) -> Geometry:
    """Join each row's runs of patches first, which leaves few boxes to merge."""
    size, (x, y) = result.patches.size, result.patches.coords[finding.members].T
    starts = np.flatnonzero(np.append(True, (np.diff(x) > size) | (np.diff(y) != 0)))
    ends = np.append(starts[1:], len(x)) - 1
    boxes = shapely.box(x[starts], y[starts], x[ends] + size, y[starts] + size)
    return shapely.simplify(shapely.union_all(boxes), 0)
