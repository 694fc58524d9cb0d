"""Slide-level figures, with intervals from resampling patients."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mil_viewer.arrays import Floats, Ints
from mil_viewer.explain.agreement import binary_auc
from mil_viewer.training.survival import concordance

RESAMPLES = 1000
HEADLINE_METRICS = ("auc", "accuracy", "balanced_accuracy", "f1")


def macro_auc(labels: Ints, probabilities: Floats) -> float:
    """Return the mean, over the classes that occur, of each against the rest."""
    return float(np.mean([binary_auc(labels == c, probabilities[:, c]) for c in np.unique(labels)]))


def confusion(labels: Ints, probabilities: Floats) -> Ints:
    """Return counts with a row for each true class, and a column for each likeliest."""
    classes = probabilities.shape[1]
    cells = labels * classes + probabilities.argmax(1)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def headline_figures(labels: Ints, probabilities: Floats, f1_classes: Sequence[int]) -> list[float]:
    counts = confusion(labels, probabilities)
    right, true, called = counts.diagonal(), counts.sum(1), counts.sum(0)
    scored = [each for each in f1_classes if true[each] + called[each]]
    return [
        macro_auc(labels, probabilities),
        float(right.sum() / true.sum()),
        float(np.mean(right[true > 0] / true[true > 0])),
        float(np.mean(2 * right[scored] / (true + called)[scored])) if scored else np.nan,
    ]


def slide_metrics(
    labels: Ints, probabilities: Floats, patients: Sequence[str], f1_classes: Sequence[int]
) -> dict[str, Any]:
    def figures(drawn: Ints) -> list[float]:
        return headline_figures(labels[drawn], probabilities[drawn], f1_classes)

    counts = confusion(labels, probabilities).tolist()
    return _with_intervals(HEADLINE_METRICS, figures, patients) | {"confusion": counts}


def survival_metrics(
    times: Floats, events: Ints, risks: Floats, patients: Sequence[str]
) -> dict[str, Any]:
    def figures(drawn: Ints) -> list[float]:
        return [concordance(times[drawn], events[drawn], risks[drawn])]

    return _with_intervals(("concordance",), figures, patients) | {"events": int(events.sum())}


def _with_intervals(
    names: Sequence[str], figures: Callable[[Ints], list[float]], patients: Sequence[str]
) -> dict[str, Any]:
    patient_of, slides = np.unique(patients, return_inverse=True)[1], np.arange(len(patients))
    rng, count = np.random.default_rng(0), patient_of.max() + 1
    resampled = []
    for _ in range(RESAMPLES):
        times = np.bincount(rng.integers(count, size=count), minlength=count)[patient_of]
        resampled.append(figures(np.repeat(slides, times)))
    intervals = dict(zip(names, map(_interval, np.transpose(resampled)), strict=True))
    return dict(zip(names, map(_finite, figures(slides)), strict=True)) | {
        "intervals_95": intervals
    }


def _interval(values: Floats) -> list[float] | None:
    """Where no slide is wrong, every resample agrees, which says nothing of the uncertainty."""
    defined = values[np.isfinite(values)]
    ends = np.quantile(defined, (0.025, 0.975)).tolist() if len(defined) else [0, 0]
    return ends if ends[0] < ends[1] else None


def _finite(value: float) -> float | None:
    return value if np.isfinite(value) else None
