import numpy as np
import pytest
from samples import read_csv, result_from

from mil_viewer.explain import tables
from mil_viewer.explain.heatmap import HeatmapStyle, result_heatmap
from mil_viewer.explain.layers import MEASURES, Layer, colour_scale, format_value, measure


def alphas(result, **style):
    return result_heatmap(result, HeatmapStyle(class_index=1, **style)).rgba[1:-1, 1:-1, 3]


def test_a_healthy_slide_shows_no_hot_spots_unless_asked_for_the_unfaded_map():
    log_odds = np.full((10, 10), -8.0)
    log_odds[4, 4] = -2
    result = result_from(log_odds, attention=log_odds)
    assert result.shapley[44, 1] > 0
    assert alphas(result)[4, 4] == 0
    assert alphas(result, fade_unsupported=False)[4, 4] == 255
    assert alphas(result, layer=Layer.PROBABILITY).max() < 64


def test_the_threshold_hides_weak_patches_and_glass_stays_clear():
    result = result_from([[-1, 0.2, np.nan, 3]])
    shown = alphas(result, layer=Layer.PROBABILITY, threshold=0.5)[0] > 0
    assert shown.tolist() == [False, True, False, True]


@pytest.mark.parametrize("layer", [Layer.SHAPLEY, Layer.ATTENTION])
def test_the_legend_gives_each_colour_its_real_value(layer):
    rng = np.random.default_rng(0)
    result = result_from(rng.normal(0, 3, (8, 8)), attention=rng.normal(0, 0.5, (8, 8)))
    scale = colour_scale(result, layer, 1, by_rank=False)
    values = measure(result, layer, 1)
    for position, value in zip(scale.place(values), values, strict=True):
        assert scale.label_at(position) == format_value(layer, value)


@pytest.mark.parametrize("layer", MEASURES)
def test_a_single_undecided_patch_can_be_coloured(layer):
    assert alphas(result_from([[0.0]]), layer=layer, attention_by_rank=True).shape == (1, 1)


def test_a_point_finds_the_patch_that_covers_it():
    patch_map = result_from([[np.nan, 1, 1], [1, np.nan, 1]]).patch_map
    points = [(100, 0), (299.9, 99.9), (0, 100), (50, 50), (300, 150), (-1e6, 0)]
    assert [patch_map.patch_at(*point) for point in points] == [0, 1, 2, None, None, None]


def test_names_in_tables_cannot_become_formulas(tmp_path):
    tables.write_rows(tmp_path / "t.csv", ["id", "value"], [{"id": "=1+1", "value": -2.5}])
    assert read_csv(tmp_path / "t.csv") == [{"id": "'=1+1", "value": "-2.5"}]
