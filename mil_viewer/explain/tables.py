"""Results as CSV."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from mil_viewer.explain.result import Result
from mil_viewer.store.atomic import replacing

Row = Mapping[str, object]
PREDICTIONS = "predictions.csv"


def prediction_columns(classes: Sequence[str]) -> list[str]:
    probabilities = [f"probability_{name}" for name in classes]
    details = ["spread", "unfamiliar_share", "strong_findings", "patches", "unreadable_patches"]
    edits = ["excluded_patches", "included_patches"]
    return [
        "slide_id",
        "status",
        "prediction",
        "confidence",
        *probabilities,
        *details,
        *edits,
        "message",
    ]


def prediction_row(slide_id: str, result: Result) -> Row:
    verdict = result.verdict
    values = (
        *(slide_id, "partial" if result.unreadable else "ok"),
        *(verdict.prediction, verdict.confidence, *result.probabilities.tolist()),
        *(result.spread, result.unfamiliar_share, len(result.strong_findings)),
        *(len(result.patches), result.unreadable, *result.edits, verdict.reason),
    )
    return dict(zip(prediction_columns(result.card.classes), values, strict=True))


def failure_row(slide_id: str, message: str) -> Row:
    return {"slide_id": slide_id, "status": "failed", "message": message}


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    _write(path, columns, ([_as_text(row.get(column)) for column in columns] for row in rows))


def write_patches(path: Path, result: Result) -> None:
    classes = result.card.classes
    per_class = [f"{kind}_{name}" for kind in ("shapley", "probability") for name in classes]
    values = np.column_stack([result.attention, result.shapley, result.patch_probabilities])
    rows = (
        [*corner, result.patches.size, *(f"{value:.9g}" for value in row)]
        for corner, row in zip(result.patches.coords.tolist(), values.tolist(), strict=True)
    )
    _write(path, ["x", "y", "size", "attention", *per_class], rows)


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_text, header))
        writer.writerows(rows)


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
