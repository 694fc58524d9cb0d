"""Calibrate a model that came without calibration, on a few labelled slides."""

from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from mil_viewer.analysis.reading import bag_logits, distances
from mil_viewer.arrays import Floats, Ints
from mil_viewer.catalog.card import ModelCard
from mil_viewer.catalog.library import check_model_destination, find_model
from mil_viewer.cohort.labels import Part
from mil_viewer.cohort.study import Source, left_out_notices
from mil_viewer.errors import ModelError
from mil_viewer.explain.agreement import binary_auc
from mil_viewer.explain.pooling import probabilities
from mil_viewer.model.familiarity import Familiarity
from mil_viewer.model.model import Model, load_model
from mil_viewer.store.scratch import scratch_folder
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.calibration import calibrate
from mil_viewer.training.evaluation import SEEN_KEY, seen_fingerprints
from mil_viewer.training.gathering import UNVERIFIED_NOTICE, Report, Resources, gather_for
from mil_viewer.training.scoring import class_indices
from mil_viewer.wording import count

LEAST_OF_A_CLASS = 2
CLEARLY_BETTER = 0.2
"""In mean AUC, by which another order of the classes must beat the card's."""


def calibrate_model(
    name_or_path: str,
    source: Source,
    out: Path,
    resources: Resources,
    report: Report,
    *,
    reorder: bool = False,
) -> dict[str, str]:
    """Save the calibrated model at `out`, and return the slides that failed."""
    path = find_model(name_or_path)
    check_model_destination(out, path, source.table)
    model, cohort = load_model(path, device=resources.device), source.match()
    if model.card.task == "risk":
        raise ModelError(f"{path.name} is a survival model, which `train` has calibrated.")
    entries = [entry for entry in cohort.entries if entry.part is Part.VALID] or [
        entry for entry in cohort.entries if entry.part is not Part.TEST
    ]
    _check_counts(model.card, class_indices(model.card.classes, entries))
    with scratch_folder() as scratch:
        gathered = gather_for(
            model.card, path, entries, source.slides and scratch, resources, report
        )
        entries = gathered.usable(entries)
        files = [gathered.files[entry.slide_id] for entry in entries]
        labels = class_indices(model.card.classes, entries)
        _check_counts(model.card, labels)
        bags = BagSet([each.path for each in files], labels)
        order, auc = _class_order(model, bags, reorder)
        bags.labels = order[bags.labels]
        classes = tuple(model.card.classes[index] for index in np.argsort(order))
        model = _fitted(model.revised(classes=classes), bags)
    said = f"{count(len(bags), 'slide')}, on which its AUC is {auc:.3f}."
    seen = sorted(seen_fingerprints(model.card) | {each.fingerprint for each in files})
    model.revised(
        notes=model.card.notes | {"Calibrated on": said},
        training=model.card.training | {SEEN_KEY: seen},
    ).save(out)
    doubt = [] if gathered.is_verified else [UNVERIFIED_NOTICE]
    for text in (*left_out_notices(cohort), *doubt, f"Calibrated on {said}"):
        report({"event": "note", "text": text})
    return gathered.failures


def _check_counts(card: ModelCard, labels: list[int]) -> None:
    counts = Counter(labels)
    for index, name in enumerate(card.classes):
        if counts[index] < LEAST_OF_A_CLASS:
            raise ModelError(
                f"Calibration needs {LEAST_OF_A_CLASS} slides of each class that are not test "
                f"slides, and there are {counts[index]} of {name}."
            )


def _class_order(model: Model, bags: BagSet, reorder: bool) -> tuple[Ints, float]:
    """Return the output that stands for each of the card's classes, and the mean AUC that way."""
    card = model.card
    logits = np.array([bag_logits(model.aggregator, bag.features).cpu().numpy() for bag in bags])
    chances, indices = probabilities(card, logits, 1), np.arange(len(card.classes))
    aucs = np.array([[binary_auc(bags.labels == c, each) for each in chances.T] for c in indices])
    best: Ints = linear_sum_assignment(aucs, maximize=True)[1]
    as_stated, at_best = float(aucs.diagonal().mean()), float(aucs[indices, best].mean())
    if at_best - as_stated >= CLEARLY_BETTER:
        if reorder:
            return best, at_best
        likely = ",".join(card.classes[index] for index in np.argsort(best))
        raise ModelError(
            f"The classes of {card.name} seem swapped: its AUC on these slides is {as_stated:.2f}, "
            f"but {at_best:.2f} in the order {likely}. If the labels are right, add --reorder."
        )
    if as_stated <= 0.5:
        raise ModelError(
            f"{card.name} does no better than chance on these slides (AUC {as_stated:.2f}); "
            "check its encoder, its patch size and the labels."
        )
    return indices, as_stated


def _fitted(model: Model, bags: BagSet) -> Model:
    """Statistics flatter the few slides that made them, so each half is judged by the other's."""

    def fit(chosen: Ints) -> Model:
        familiarity = Familiarity(
            model.card.familiarity_width or model.card.aggregator.feature_width
        )
        familiarity.fit(bags.only(chosen).sample(seed=0))
        return model.revised(familiarity)

    by_class = np.argsort(bags.labels, kind="stable")
    halves, far = (by_class[::2], by_class[1::2]), dict[int, Floats]()
    for own, other in (halves, halves[::-1]):
        judge = fit(other)
        far |= {index: distances(judge, bags[index].features) for index in own.tolist()}
    model = fit(by_class)
    return model.revised(calibration=calibrate(model, bags, bags.labels, list(far.values())))
