"""Set a model's temperature and its thresholds for doubt, on validation slides."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from mil_viewer.analysis.reading import distances, dropout_logits, explain_bag, spread_of
from mil_viewer.arrays import Floats, Ints
from mil_viewer.catalog.card import Calibration
from mil_viewer.cohort.bag import Bag
from mil_viewer.explain.result import UNCALIBRATED_STRONG_EVIDENCE, Result
from mil_viewer.model.model import Model
from mil_viewer.training.survival import fit_risk_scale

TEMPERATURE_RANGE = (0.25, 20.0)
WANTED_ACCURACY = 0.95
BORDERLINE_CHOICES = (0.55, 0.6, 0.7, 0.8, 0.9)
# Floors, so that a small or easy validation set cannot make the model doubt every slide.
LEAST_SPREAD, LEAST_UNFAMILIAR_SHARE, LEAST_EVIDENCE = 0.1, 0.4, 1.0


def calibrate(
    model: Model,
    bags: Iterable[Bag],
    labels: Ints,
    far: Sequence[Floats] = (),
    times: Floats | None = None,
) -> Calibration:
    """`far` is each slide's distances, where the model's own statistics would flatter them."""
    results, passes, own = [], [], []
    for bag in bags:
        results.append(explain_bag(model, bag, orders=0, with_spread=False))
        passes.append(dropout_logits(model, bag.features))
        own.append(distances(model, bag.features))
    logits, targets = np.array([result.logits for result in results]), labels
    if model.card.task == "sigmoid":  # Each output is a choice between two classes.
        targets = np.eye(logits.shape[1], dtype=int)[labels].ravel()
        logits = np.column_stack([np.zeros(logits.size), logits.ravel()])
    if model.card.task == "risk" and times is not None:
        temperature = fit_risk_scale(times, labels, logits[:, 0])[0]
    else:
        temperature = fit_scaling(logits, targets).temperature
    far_distance = np.quantile(np.concatenate(far or own), 0.95)
    shares = [np.mean(each > far_distance) for each in far or own]
    spreads = [0 if each is None else spread_of(model.card, each, temperature) for each in passes]
    calibration = Calibration(
        temperature=temperature,
        min_probability=0,
        max_spread=max(float(np.quantile(spreads, 0.99)), LEAST_SPREAD),
        far_distance=float(far_distance),
        max_unfamiliar_share=float(np.clip(np.quantile(shares, 0.98), LEAST_UNFAMILIAR_SHARE, 0.6)),
        strong_evidence=UNCALIBRATED_STRONG_EVIDENCE,
    )
    if model.card.task == "risk":
        return calibration.model_copy(update={"min_probability": BORDERLINE_CHOICES[0]})
    # Each of these thresholds is set on the results as the ones before it leave them.
    for name, choose in (("strong_evidence", _evidence), ("min_probability", _borderline)):
        card = model.card.model_copy(update={"calibration": calibration})
        judged = [
            replace(r, card=card, spread=s, unfamiliar_share=0)
            for r, s in zip(results, spreads, strict=True)
        ]
        calibration = calibration.model_copy(update={name: choose(judged, labels)})
    return calibration


class Scaling(NamedTuple):
    temperature: float
    offsets: Floats
    """To add to the logits before the temperature divides them."""
    loss: float


def fit_scaling(logits: Floats, labels: Ints, *, with_offsets: bool = False) -> Scaling:
    """Minimise log loss, with every class counting equally.

    Labels are softened as Platt does, so that the fit stays finite when none is wrong. They are
    softened alike: by each class's own count, a rare class would lose ground.
    """
    classes = logits.shape[1]
    of_class = len(labels) / classes
    targets = (np.eye(classes)[labels] * of_class + 1) / (of_class + classes)
    weights = balancing_weights(labels)[:, None] / len(labels)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_probabilities = log_softmax(parameters[0] * logits + parameters[1:], axis=1)
        slope = weights * (np.exp(log_probabilities) - targets)
        gradient = np.append((slope * logits).sum(), slope.sum(0))
        return float(-(weights * targets * log_probabilities).sum()), gradient

    coldest, hottest = TEMPERATURE_RANGE
    bounds = [(1 / hottest, 1 / coldest)] + [(None, None) if with_offsets else (0, 0)] * classes
    best = minimize(loss, np.append(1.0, np.zeros(classes)), jac=True, bounds=bounds)
    return Scaling(float(1 / best.x[0]), best.x[1:] / best.x[0], float(best.fun))


def balancing_weights(labels: Ints) -> Floats:
    """Return a weight a slide, averaging 1, with which every class counts equally."""
    counts = np.bincount(labels)
    return np.asarray(len(labels) / (np.count_nonzero(counts) * counts[labels]))


def _borderline(results: list[Result], labels: Ints) -> float:
    """Return the lowest cut at which the verdicts that are still given are nearly all right."""
    probabilities = np.array([result.probabilities for result in results])
    is_given = np.array([result.verdict.prediction is not None for result in results])
    is_right = probabilities.argmax(1) == labels
    for cut in BORDERLINE_CHOICES:
        kept = is_right[is_given & (probabilities.max(1) >= cut)]
        if len(kept) and kept.mean() >= WANTED_ACCURACY:
            return cut
    return BORDERLINE_CHOICES[-1]


def _evidence(results: list[Result], labels: Ints) -> float:
    """Return what the strongest finding exceeds on three negative slides in a hundred."""
    strongest = [
        max((finding.evidence for finding in result.findings), default=0)
        for result, label in zip(results, labels, strict=True)
        if result.card.classes[label] == result.card.negative_class
    ]
    if not strongest:
        return UNCALIBRATED_STRONG_EVIDENCE
    return max(float(np.quantile(strongest, 0.97)), LEAST_EVIDENCE)
