"""Results as CSV."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mil_viewer.explain.result import Result
from mil_viewer.store.atomic import replacing

Row = Mapping[str, object]
PREDICTIONS, PATCHES = "predictions.csv", "patches.csv"


def prediction_columns(classes: Sequence[str]) -> list[str]:
    probabilities = [f"probability_{name}" for name in classes]
    probabilities += ["risk"] if len(classes) == 1 else []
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
        "notice",
    ]


def prediction_row(slide_id: str, result: Result) -> Row:
    verdict = result.verdict
    values = (
        *(slide_id, "partial" if result.unreadable else "ok"),
        *(verdict.prediction, verdict.confidence, *result.probabilities.tolist()),
        *(result.logits.tolist() if len(result.logits) == 1 else ()),
        *(result.spread, result.unfamiliar_share, len(result.strong_findings)),
        *(len(result.patches), result.unreadable, *result.edits, verdict.reason, verdict.notice),
    )
    return dict(zip(prediction_columns(result.card.classes), values, strict=True))


def failure_row(slide_id: str, message: str) -> Row:
    return {"slide_id": slide_id, "status": "failed", "message": message}


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    _write(path, columns, ([_as_text(row.get(column)) for column in columns] for row in rows))


def write_patches(path: Path, result: Result) -> None:
    """A cell is empty where the model has no attention, or the file gave no level-0 place."""
    patches, blank = result.patches, np.full(len(result.patches), "")
    places = dict(zip(("x", "y"), patches.coords.T, strict=True))
    places["size"] = np.full(len(patches), patches.size)
    columns: dict[str, Any] = places if patches.unit == "level0" else dict.fromkeys(places, blank)
    columns["attention"] = blank if result.attention is None else result.attention
    per_class = {
        "shapley": result.shapley,
        "probability": result.patch_probabilities,
        "attention": result.class_attention if result.attends_per_class else None,
        "standard_error": result.shapley_error,
    }
    for kind, values in per_class.items():
        if values is not None:
            columns |= {
                f"{kind}_{n}": v for n, v in zip(result.card.classes, values.T, strict=True)
            }
    if patches.unit == "um":
        columns |= {f"{name}_um": values for name, values in places.items()}
    cells = (
        map("{:.9g}".format, each.tolist()) if each.dtype.kind == "f" else each.tolist()
        for each in columns.values()
    )
    _write(path, list(columns), zip(*cells, strict=True))


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (
        replacing(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="replace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_as_text, header))
        writer.writerows(rows)


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" \n").startswith(tuple("=+-@\t\r"))
    return f"'{cell}" if is_formula else cell
