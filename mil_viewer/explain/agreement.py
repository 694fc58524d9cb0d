"""How well each layer picks out the patches that are known to be lesion."""

from typing import NamedTuple

import numpy as np

from mil_viewer.arrays import Floats, Mask
from mil_viewer.explain.layers import Layer, measure, measures_of
from mil_viewer.explain.result import Result


class Agreement(NamedTuple):
    auc: float
    average_precision: float


def layer_agreement(result: Result, class_index: int, inside: Mask) -> dict[Layer, Agreement]:
    """Return nothing unless some patches are inside and some are not."""
    if inside.all() or not inside.any():
        return {}
    values = {layer: measure(result, layer, class_index) for layer in measures_of(result)}
    return {
        layer: Agreement(binary_auc(inside, each), average_precision(inside, each))
        for layer, each in values.items()
    }


def binary_auc(is_positive: Mask, scores: Floats) -> float:
    """scikit-learn's takes a hundred times as long to check its input, which a bootstrap feels."""
    positives, negatives = scores[is_positive], np.sort(scores[~is_positive])
    if len(positives) == 0 or len(negatives) == 0:
        return np.nan
    beaten = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))


def average_precision(is_positive: Mask, scores: Floats) -> float:
    positives = np.sort(-scores[is_positive])
    found = np.searchsorted(positives, positives, "right")
    return float(np.mean(found / np.searchsorted(np.sort(-scores), positives, "right")))
