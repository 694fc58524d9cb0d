"""The files that training and evaluation leave, and their figures in words."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mil_viewer.catalog.card import ModelCard
from mil_viewer.explain import tables
from mil_viewer.store.atomic import write_bytes
from mil_viewer.training.metrics import HEADLINE_METRICS
from mil_viewer.training.plots import write_plots, write_survival_plot
from mil_viewer.training.scoring import Scored, as_arrays, as_outcomes

TITLES = dict(zip(HEADLINE_METRICS, ("AUC", "Accuracy", "Balanced accuracy", "F1"), strict=True))
TITLES["concordance"] = "Concordance"


def write_metrics(path: Path, metrics: dict[str, Any]) -> None:
    write_bytes(path, json.dumps(metrics, indent=2, allow_nan=False).encode())


def write_details(
    folder: Path, card: ModelCard, counted: Sequence[Scored], others: Sequence[tables.Row] = ()
) -> None:
    """Plot the slides that count, and list those and the others."""
    slide_id, *columns = tables.prediction_columns(card.classes)
    rows = [*({**each.row, "counted": "yes"} for each in counted), *others]
    tables.write_rows(
        folder / tables.PREDICTIONS,
        [slide_id, "label", "time" if card.task == "risk" else "likeliest", *columns, "counted"],
        rows,
    )
    if card.task == "risk":
        write_survival_plot(folder, *as_outcomes(counted))
    else:
        write_plots(folder, card.classes, *as_arrays(counted))


def figure_table(metrics: dict[str, Any]) -> list[list[str]]:
    rows = [["Measure", "Value", "95% interval"]]
    for name, interval in metrics["intervals_95"].items():
        value, title = metrics[name], TITLES[name]
        span = "{:.3f} to {:.3f}".format(*interval) if interval else ""
        rows.append([title, "undefined" if value is None else f"{value:.3f}", span])
    return rows


def describe_metrics(metrics: dict[str, Any]) -> Iterator[str]:
    yield f"On {metrics['measured_on']}:"
    for title, value, span in figure_table(metrics)[1:]:
        yield f"  {title:<18} {value}" + (f"  ({span})" if span else "")
    for layer, figures in metrics.get("patches", {}).items():
        precision = figures["average_precision"]
        yield f"  Patches by {layer}: AUC {figures['auc']:.3f}, average precision {precision:.3f}"
    yield from metrics["notices"]
