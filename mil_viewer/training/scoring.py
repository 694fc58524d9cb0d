"""Run a model over labelled bags, and gather its figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mil_viewer.analysis.feature_files import read_stored
from mil_viewer.analysis.reading import explain_bag
from mil_viewer.arrays import Floats, Ints
from mil_viewer.catalog.card import ModelCard
from mil_viewer.cohort.labels import label_key
from mil_viewer.cohort.matching import Entry
from mil_viewer.cohort.outcomes import CENSORED, EVENT
from mil_viewer.cohort.table import TableError
from mil_viewer.cohort.truth import Truth, lesion_patches
from mil_viewer.explain import tables
from mil_viewer.explain.agreement import Agreement, layer_agreement
from mil_viewer.explain.estimate import ORDERS
from mil_viewer.explain.layers import Layer
from mil_viewer.model.model import Model
from mil_viewer.training.gathering import Gathered
from mil_viewer.training.metrics import slide_metrics, survival_metrics
from mil_viewer.wording import list_names


@dataclass(frozen=True)
class Scored:
    entry: Entry
    label: int
    probabilities: Floats
    row: tables.Row
    agreement: dict[Layer, Agreement]

    @property
    def is_wrong(self) -> bool:
        return self.entry.time is None and int(self.probabilities.argmax()) != self.label


def class_indices(classes: Sequence[str], entries: Sequence[Entry]) -> list[int]:
    """For survival, 1 where the event was seen."""
    is_timed = any(entry.time is not None for entry in entries)
    if entries and is_timed != (len(classes) == 1):
        need = "class labels, not times" if is_timed else "--time-column and --event-column"
        raise TableError(f"This model needs {need}.")
    classes = (CENSORED, EVENT) if is_timed else classes
    known = {label_key(name): index for index, name in enumerate(classes)}
    if unknown := sorted({e.label for e in entries if label_key(e.label) not in known}):
        raise TableError(
            f"The table has the labels {list_names(unknown, 10)}, "
            f"but the model's classes are {list_names(classes)}."
        )
    return [known[label_key(entry.label)] for entry in entries]


def score(
    model: Model, entries: Sequence[Entry], gathered: Gathered, truth: Truth | None
) -> list[Scored]:
    scored, card = [], model.card
    for entry, label in zip(entries, class_indices(card.classes, entries), strict=True):
        kept, agreement = gathered.files[entry.slide_id], {}
        bag = read_stored(kept.path).bag()
        is_lesion = label in card.positive_classes and entry.time is None
        is_compared = truth and is_lesion and bag.patches.unit == "level0"
        result = explain_bag(model, bag, orders=ORDERS if is_compared else 0)
        if truth and is_compared:
            shapes = truth.shapes(entry.slide_id, kept.bounds)
            inside = lesion_patches(result.patches, shapes, card.classes, label)
            agreement = layer_agreement(result, label, inside)
        details: dict[str, object] = {"label": entry.label, "time": entry.time}
        if entry.time is None:
            details = {"label": card.classes[label], "likeliest": result.likeliest_class}
        row = {**tables.prediction_row(entry.slide_id, result), **details}
        scored.append(Scored(entry, label, result.probabilities, row, agreement))
    return scored


def as_arrays(scored: Sequence[Scored]) -> tuple[Ints, Floats]:
    return np.array([s.label for s in scored]), np.array([s.probabilities for s in scored])


def as_outcomes(scored: Sequence[Scored]) -> tuple[Floats, Ints, Floats]:
    """Return times, events, and risks as probabilities, which are comparable between folds."""
    events, chances = as_arrays(scored)
    return np.array([each.entry.time for each in scored]), events, chances[:, 0]


def summarise(scored: Sequence[Scored], card: ModelCard) -> dict[str, Any]:
    patients = [label_key(each.entry.patient) for each in scored]
    # F1 is the lesion's where there is just one, and otherwise the mean over all classes.
    f1_classes = card.positive_classes if len(card.classes) == 2 else range(len(card.classes))
    if card.task == "risk":
        figures = survival_metrics(*as_outcomes(scored), patients)
    else:
        figures = slide_metrics(*as_arrays(scored), patients, f1_classes)
    metrics = figures | {
        "classes": list(card.classes),
        "slides": len(scored),
        "patients": len(set(patients)),
        "without_verdict": sum(each.row["prediction"] is None for each in scored),
    }
    by_layer: dict[Layer, list[Agreement]] = defaultdict(list)
    for each in scored:
        for layer, agreement in each.agreement.items():
            by_layer[layer].append(agreement)
    if by_layer:
        metrics["patches"] = {
            layer: dict(zip(Agreement._fields, np.mean(found, 0).tolist(), strict=True))
            | {"slides": len(found)}
            for layer, found in by_layer.items()
        }
    return metrics
