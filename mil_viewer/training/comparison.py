"""Train several methods on the same features and splits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

from mil_viewer.catalog.library import MODEL_SUFFIX
from mil_viewer.cohort.study import Study
from mil_viewer.store.scratch import scratch_folder
from mil_viewer.training.gathering import Report
from mil_viewer.training.order import Order, check_order, gather
from mil_viewer.training.outputs import TITLES
from mil_viewer.training.settings import TrainSettings
from mil_viewer.training.workflow import fit_and_save


def compare_methods(
    study: Study, order: Order, rivals: Sequence[TrainSettings], report: Report, *, keep: bool
) -> tuple[list[list[str]], bool]:
    """Return the table, and whether any slide failed. With `keep`, `order.out` gets the models."""
    with scratch_folder() as work:
        folder = order.out if keep else work
        orders = [
            replace(order, settings=s, out=folder / f"{s.title}{MODEL_SUFFIX}") for s in rivals
        ]
        for each in orders:
            check_order(study, each)
        gathered, rows = gather(study, order, work, report), []
        for each in orders:
            report({"event": "note", "text": f"Training {each.settings.title}"})
            started = perf_counter()
            # Only some methods can be refitted, and they would then have had more slides.
            metrics = fit_and_save(study, each, gathered, work, lambda _: None, may_refit=False)[1]
            seconds = f"{perf_counter() - started:.0f}"
            rows.append(
                {"Method": each.settings.title, **dict(_cells(metrics)), "Seconds": seconds}
            )
    for text in (f"On {metrics['measured_on']}, with 95% intervals.", *metrics["notices"]):
        report({"event": "note", "text": text})
    columns = list(dict.fromkeys(name for row in rows for name in row))
    table = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    return table, bool(gathered.failures)


def _cells(metrics: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, interval in metrics["intervals_95"].items():
        span = " ({:.3f} to {:.3f})".format(*interval) if interval else ""
        yield TITLES[name], "" if metrics[name] is None else f"{metrics[name]:.3f}{span}"
    if "patches" in metrics:
        yield "Patch AUC", f"{metrics['patches']['shapley']['auc']:.3f}"
