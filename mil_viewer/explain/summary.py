"""A result in one line, kept so that a list of slides can show it without reading results."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from mil_viewer.catalog.card import RISK, ModelCard
from mil_viewer.catalog.encoder_spec import Record
from mil_viewer.cohort.labels import usual_negative
from mil_viewer.cohort.matching import SlideIndex
from mil_viewer.cohort.table import TableError, read_table
from mil_viewer.explain.result import Result
from mil_viewer.explain.result_cache import EXPORTED_NAME, adopt_exported
from mil_viewer.explain.tables import PREDICTIONS
from mil_viewer.store.atomic import write_bytes
from mil_viewer.store.folders import cache_folder

_PROBABILITY = "probability_"


class Summary(Record):
    prediction: str = ""
    confidence: str = ""
    probabilities: dict[str, float] = {}  # noqa: RUF012
    negative_class: str | None = None
    edited: str = ""
    problem: str = ""
    unreadable: int = 0

    @classmethod
    def of(cls, result: Result) -> "Summary":
        card, verdict = result.card, result.verdict
        return cls(
            prediction=verdict.prediction or "",
            confidence=verdict.confidence,
            probabilities=dict(zip(card.classes, result.probabilities.tolist(), strict=True)),
            negative_class=card.negative_class,
            unreadable=result.unreadable,
            edited="; ".join(verdict.caveats),
        )

    @property
    def urgency(self) -> tuple[int, float]:
        """Positive slides first, then those without a verdict, then the negative ones."""
        if list(self.probabilities) == [RISK]:
            return 1, self.probabilities[RISK]
        is_negative = self.prediction.casefold() == (self.negative_class or "").casefold()
        tier = 1 if not self.prediction else 0 if is_negative else 2
        return tier, 1 - self.probabilities.get(self.negative_class or "", 0.5)


def summary_path(fingerprint: str, card: ModelCard, review_key: str) -> Path:
    key = hashlib.sha256(f"{fingerprint} {card.digest()} {review_key}".encode()).hexdigest()
    return cache_folder("results") / f"{key[:32]}.json"


def load_summary(path: Path) -> Summary | None:
    try:
        return Summary.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def save_summary(path: Path, result: Result) -> None:
    if not result.unreadable:
        with suppress(OSError):  # The result's own cache has already said so.
            write_bytes(path, Summary.of(result).model_dump_json().encode(), durable=False)


def read_predictions(folder: Path, slides: Mapping[str, Path]) -> dict[str, Summary]:
    """Read what `predict` wrote about these slides, and take its heatmaps into the cache."""
    table = read_table(folder / PREDICTIONS, {"slideid"}, "slide_id column")
    index, summaries = SlideIndex(slides), {}
    for number, cells in table.lines:
        row = {name.lower(): cell for name, cell in zip(table.header, cells, strict=True)}
        try:
            probabilities = {
                name[len(_PROBABILITY) :]: float(cell.replace(",", "."))
                for name, cell in zip(table.header, cells, strict=True)
                if name.lower().startswith(_PROBABILITY) and cell
            }
            summary = Summary(
                prediction=row["prediction"],
                confidence=row["confidence"],
                probabilities=probabilities,
                unreadable=int(row.get("unreadable_patches") or 0),
                negative_class=usual_negative(probabilities),
                problem="" if probabilities else row.get("message", "") or "It was not analysed.",
            )
            slide_id = index.slide(row["slide_id"])
        except (KeyError, ValueError) as error:
            raise TableError(
                f"Line {number} of {table.name} is not as `predict` writes it."
            ) from error
        if slide_id is not None:
            summaries[slide_id] = summary
    if not summaries:
        raise TableError(f"{table.name} names none of the slides in the worklist.")
    for exported in folder.rglob(EXPORTED_NAME):
        adopt_exported(exported)
    return summaries
