import numpy as np
import pytest
from samples import CARD, result_from

from mil_viewer.explain.layers import Layer
from mil_viewer.explain.ranking import rank_of, top_patches

HEALTHY = np.full((30, 30), -5.0)


def with_deposit(log_odds, *corners, side=3):
    log_odds = log_odds.copy()
    for row, column in corners:
        log_odds[row : row + side, column : column + side] = 6
    return log_odds


@pytest.mark.parametrize(
    ("log_odds", "figures", "prediction", "headline"),
    [
        (HEALTHY, {}, "normal", "Normal"),
        (-HEALTHY, {}, "tumor", "Tumor"),
        (HEALTHY * 0.05, {}, None, "Uncertain"),
        (HEALTHY, {"spread": 0.3}, None, "Uncertain"),
        (-HEALTHY, {"unfamiliar_share": 0.5}, None, "Outside this model's experience"),
        (with_deposit(HEALTHY, (2, 2), (20, 9)), {}, None, "Uncertain: check 2 findings"),
        (with_deposit(HEALTHY, (2, 2), side=1), {}, "normal", "Normal"),
        (HEALTHY, {"unreadable": 1}, None, "Uncertain: 1 patch unreadable"),
        (HEALTHY, {"pending": 900}, "normal", "Normal so far"),
    ],
)
def test_headlines(log_odds, figures, prediction, headline):
    verdict = result_from(log_odds, **figures).verdict
    assert (verdict.prediction, verdict.headline) == (prediction, headline)


def test_a_partial_result_says_how_much_was_read_and_never_all():
    assert "25%" in result_from(HEALTHY, pending=2700).verdict.provisional
    assert "99%" in result_from(HEALTHY, pending=1).verdict.provisional


def test_an_uncalibrated_model_says_so():
    card = CARD.model_copy(update={"calibration": None})
    assert (
        result_from(HEALTHY, card=card).verdict.confidence == "Not calibrated; tissue not checked"
    )


def test_findings_are_whole_and_ranked_by_shapley_value():
    log_odds = with_deposit(with_deposit(HEALTHY, (1, 1), side=2), (10, 10), side=5)
    assert [len(each.members) for each in result_from(log_odds).findings] == [25, 4]


def test_a_model_without_a_negative_class_has_no_findings():
    card = CARD.model_copy(update={"negative_class": None})
    assert result_from(-HEALTHY, card=card).findings == []


@pytest.mark.parametrize("seed", range(5))
def test_a_patchs_rank_is_its_place_in_the_list_even_among_ties(seed):
    result = result_from(np.random.default_rng(seed).integers(-3, 4, (9, 9)))
    top = top_patches(result, Layer.PROBABILITY, 1, 30)
    assert [rank_of(result.patch_probabilities[:, 1], each) for each in top] == list(range(1, 31))


def test_for_and_against_hold_only_patches_of_that_sign():
    result = result_from(with_deposit(HEALTHY, (0, 0), side=2))
    assert top_patches(result, Layer.SHAPLEY, 1, 10).tolist() == [0, 1, 30, 31]
    assert (result.shapley[top_patches(result, Layer.SHAPLEY, 1, 10, against=True), 1] < 0).all()
