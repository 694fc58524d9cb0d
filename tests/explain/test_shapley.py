import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mil_viewer import shapley_values
from mil_viewer.explain.shapley import class_contrasts


def worth(logits, scores):
    weights = np.exp(logits - logits.max())
    return weights @ scores / weights.sum()


def enumerated(logits, scores):
    count = len(logits)
    members = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    values = np.array(
        [worth(logits[row], scores[row]) if row.any() else 0 * scores[0] for row in members]
    )
    result = np.zeros_like(scores)
    for patch in range(count):
        without = np.flatnonzero(~members[:, patch])
        weights = [1 / (count * math.comb(count - 1, size)) for size in members[without].sum(1)]
        result[patch] = weights @ (values[without + (1 << patch)] - values[without])
    return result


def random_bag(seed, count, spread):
    rng = np.random.default_rng(seed)
    return rng.normal(0, spread, count), rng.normal(1, 3, (count, 3))


seeds = st.integers(0, 2**32 - 1)
spreads = st.sampled_from([0, 0.01, 1, 3, 10, 60, 1e4])
bags = st.builds(random_bag, seeds, st.integers(1, 3000), spreads)


@given(st.builds(random_bag, seeds, st.integers(1, 10), spreads))
def test_values_match_enumeration(bag):
    assert np.abs(shapley_values(*bag) - enumerated(*bag)).max() < 1e-5


def test_values_match_a_closed_form_on_a_large_bag():
    """With one odd patch among equals, only the size of the set that it joins matters."""
    count, weight = 100_000, math.exp(7.3)
    logits, scores = np.zeros(count), np.full((count, 1), -2.0)
    logits[0], scores[0] = 7.3, 5
    others = np.arange(count)
    gains = (weight * 5 - 2 * others) / (weight + others) - np.where(others > 0, -2, 0)
    assert shapley_values(logits, scores)[0, 0] == pytest.approx(gains.mean(), abs=1e-5)


@given(bags)
def test_values_add_up_to_the_slides_score(bag):
    assert shapley_values(*bag).sum(0) == pytest.approx(worth(*bag), abs=1e-4)


@given(bags, st.floats(-500, 500))
def test_order_and_a_shift_of_all_logits_change_nothing(bag, shift):
    logits, scores = bag
    moved = shapley_values(logits[::-1] + shift, scores[::-1])[::-1]
    assert moved == pytest.approx(shapley_values(logits, scores), abs=1e-6)


@given(bags)
def test_equal_patches_get_equal_values(bag):
    values = shapley_values(*(np.concatenate([array, array[:1]]) for array in bag))
    assert values[-1] == pytest.approx(values[0], abs=1e-9)


@given(bags)
def test_values_are_linear_in_the_scores(bag):
    logits, scores = bag
    mixing = np.array([[2.0], [-1], [0.5]])
    mixed = shapley_values(logits, scores @ mixing)
    assert mixed == pytest.approx(shapley_values(logits, scores) @ mixing, abs=1e-8)


def test_masked_patches_get_zero_and_leave_the_rest_alone():
    logits, scores = random_bag(0, 8, 2)
    logits[[1, 5]] = -np.inf
    values, kept = shapley_values(logits, scores), np.isfinite(logits)
    assert not values[~kept].any()
    assert values[kept] == pytest.approx(enumerated(logits[kept], scores[kept]), abs=1e-5)


@pytest.mark.parametrize(
    ("logits", "scores", "message"),
    [
        ([], np.zeros((0, 2)), "no patches"),
        ([-np.inf], [[1.0]], "no patches"),
        ([np.nan], [[1.0]], "NaN"),
        ([np.inf, 0], [[1.0], [2.0]], "NaN"),
        ([0.0], [[np.nan]], "NaN"),
        ([0.0, 1.0], [1.0, 2.0], "shapes"),
    ],
)
def test_bad_bags_are_refused(logits, scores, message):
    with pytest.raises(ValueError, match=message):
        shapley_values(logits, scores)


def test_a_class_is_contrasted_with_the_mean_of_the_others():
    assert class_contrasts(np.array([[1.0, 4.0]])).tolist() == [[-3, 3]]
    assert class_contrasts(np.array([[6.0, 2.0, 0.0]])).tolist() == [[5, -1, -4]]
