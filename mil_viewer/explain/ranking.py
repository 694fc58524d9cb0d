"""Order a slide's patches by a measure. Rank 1 is the largest value."""

import numpy as np

from mil_viewer.arrays import Floats, Ints
from mil_viewer.explain.layers import Layer, layer_title, measure
from mil_viewer.explain.result import Result


def top_patches(
    result: Result, layer: Layer, class_index: int, count: int, *, against: bool = False
) -> Ints:
    """Return patch indices, strongest first. A Shapley value must have the sign asked for."""
    values = measure(result, layer, class_index) * (-1 if against else 1)
    cut = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    leading = np.flatnonzero(values >= cut)
    order = leading[np.argsort(-values[leading], kind="stable")][:count]
    return order[values[order] > 0] if layer is Layer.SHAPLEY else order


def rank_of(values: Floats, index: int) -> int:
    """Return a patch's place, with ties broken as `top_patches` breaks them."""
    ahead = np.count_nonzero(values[:index] >= values[index])
    return int(1 + ahead + np.count_nonzero(values[index:] > values[index]))


def describe_ranking(result: Result, layer: Layer, class_index: int, against: bool = False) -> str:
    title = layer_title(result, layer, class_index)
    title = title if title.startswith("Shapley") else title[0].lower() + title[1:]
    return f"Numbered: the patches with the {'lowest' if against else 'highest'} {title}."


def attention_concentration(attention: Floats) -> Floats:
    """Return the share of all attention that the top 1, 2, 3… patches hold."""
    return np.sort(attention)[::-1].cumsum()
