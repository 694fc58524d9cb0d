import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from mil_viewer.explain.agreement import average_precision, binary_auc
from mil_viewer.explain.pseudo_bags import approximate_order, deal, descending
from mil_viewer.explain.shapley import class_contrasts, shapley_values


@given(st.integers(1, 60), st.integers(1, 14))
def test_the_most_important_patches_go_to_different_bags_and_none_is_empty(count, bags):
    order = np.random.default_rng(count).permutation(count)
    dealt, filled = deal(order, bags), min(bags, count)
    assert dealt[order[:filled]].tolist() == list(range(filled))
    assert len(np.bincount(dealt)) == filled and np.ptp(np.bincount(dealt)) <= 1


def test_shapley_order_puts_evidence_before_mere_attention():
    attention, scores = np.array([3.0, 2, 0, 0]), np.array([[4.0, 0], [0, 4], [1, 0], [1, 0]])
    assert descending(shapley_values(attention, class_contrasts(scores))[:, 1])[
        [0, -1]
    ].tolist() == [1, 0]


def test_the_approximation_reorders_only_its_candidates():
    """Against the rest, worth 0, patch 0 adds 8/14 × 1, patch 1 4/10 × 3, and patch 2 less."""
    attention, logits = np.log([8, 4, 3.5, 1, 3, 2]), np.array([1.0, 3, -2, 0, 0, 0])
    rng = np.random.default_rng(0)
    assert approximate_order(attention, logits, 50, 1, rng).tolist() == [1, 0, 2, 4, 5, 3]
    assert approximate_order(attention, logits, 1, 3, rng).tolist() == [0, 1, 2, 4, 5, 3]
    assert approximate_order(attention[:1], logits[:1], 10, 3, rng).tolist() == [0]


@given(st.integers(0, 999))
def test_auc_and_average_precision_match_scikit_learn_even_with_ties(seed):
    rng = np.random.default_rng(seed)
    truth, scores = np.arange(40) % 3 == 0, rng.integers(0, 8, 40).astype(float)
    assert binary_auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))
    assert average_precision(truth, scores) == pytest.approx(average_precision_score(truth, scores))
