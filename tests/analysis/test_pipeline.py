import math
import shutil

import numpy as np
import pytest
import torch
from samples import with_corrupt_tile, write_tiff

from mil_viewer import MilViewerError, analyze, open_slide
from mil_viewer.analysis.extraction import Extraction
from mil_viewer.analysis.pipeline import carry_out
from mil_viewer.analysis.plan import plan_analysis
from mil_viewer.analysis.schedule import Schedule
from mil_viewer.analysis.steering import Steering
from mil_viewer.errors import CancelledError
from mil_viewer.explain.layers import Layer
from mil_viewer.explain.ranking import top_patches
from mil_viewer.explain.shapley import class_contrasts
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.patches import Patches

SQUARE = Patches(np.indices((64, 64))[::-1].reshape(2, -1).T * 10, 10)


def test_each_class_is_explained_by_its_own_lesion(node, demo_model, lesion_centres):
    result = analyze(node, demo_model)
    assert result.verdict.prediction == "carcinoma"
    for kind, centre in lesion_centres.items():
        for patch in top_patches(result, Layer.SHAPLEY, result.card.classes.index(kind), 5):
            assert math.dist(result.patches.rect(patch).centre, centre) < 400
    slide_score = class_contrasts(result.attention @ result.scores)
    assert result.shapley.sum(0) == pytest.approx(slide_score, abs=1e-4)


def test_a_healthy_slide_is_called_normal(healthy_node, demo_model):
    assert analyze(healthy_node, demo_model).verdict.prediction == "normal"


def test_stopping_resuming_and_looking_about_change_nothing(node, demo_model, home):
    threads = torch.get_num_threads()
    expected = analyze(node, demo_model)
    shutil.rmtree(home / "cache")
    with open_slide(node) as slide:
        plan, steering = plan_analysis(slide, demo_model.card, "auto"), Steering()
        steering.look_at(Rect(2000, 1000, 300, 300))
        with pytest.raises(CancelledError):
            carry_out(plan, demo_model, steering, lambda _: setattr(steering, "cancelled", True))
        left = Extraction(slide, plan.patches, demo_model.encoder).pending
        assert 0 < left < len(plan.patches)
        resumed = analyze(slide, demo_model)
    assert np.array_equal(resumed.shapley, expected.shapley)
    assert (resumed.spread, torch.get_num_threads()) == (expected.spread, threads)


def test_a_damaged_cache_is_rebuilt(node, demo_model, home):
    expected = analyze(node, demo_model)
    for path in (home / "cache").rglob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:-50] + bytes(50))
    assert np.array_equal(analyze(node, demo_model).shapley, expected.shapley)


def test_another_scale_is_not_served_from_the_cache(node, demo_model):
    first = analyze(node, demo_model)
    with open_slide(node, mpp=0.25) as slide:
        assert analyze(slide, demo_model).patches.size == 2 * first.patches.size


def test_unreadable_tissue_is_counted_and_blocks_a_normal_verdict(
    healthy_node, demo_model, tmp_path, home
):
    damaged = with_corrupt_tile(healthy_node, tmp_path / "bad.tiff", 700, 300, level=1)
    result = analyze(damaged, demo_model)
    assert result.verdict.headline == "Uncertain: 16 patches unreadable"
    assert not (home / "cache" / "results").exists()


def test_bare_glass_is_refused(tmp_path, demo_model):
    path = write_tiff(tmp_path / "glass.tif", np.full((900, 900, 3), 240, np.uint8))
    with pytest.raises(MilViewerError, match=r"No tissue was found in glass\.tif"):
        analyze(path, demo_model)


def test_the_view_comes_first_and_every_patch_comes_once():
    schedule, view = Schedule(SQUARE, np.ones(len(SQUARE), bool), 4), Rect(400, 480, 80, 80)
    blocks = list(iter(lambda: (b := schedule.take(view)) is not None and b.tolist(), False))
    assert SQUARE.touching(view)[np.concatenate(blocks[:4])].all()
    assert sorted(np.concatenate(blocks)) == list(range(len(SQUARE)))


def test_with_no_view_the_first_blocks_are_spread_over_the_slide():
    schedule = Schedule(SQUARE, np.ones(len(SQUARE), bool), 4)
    assert len({tuple(SQUARE.coords[schedule.take(None)[0]] // 160) for _ in range(16)}) == 16


@pytest.mark.parametrize(
    ("name", "mpp"),
    [
        ("slides/test3-DAPI-label-blanked.ndpi", None),
        ("slides/Mirax2-Fluorescence-2-quarter.mrxs", None),
        ("thumbnails/Rat-Kidney_PanCytokeratin.jpg", 0.5),
        ("thumbnails/Rat-Kidney_PanCytokeratin.jpg", 1.0),
        ("thumbnails/Rat-Kidney_PanCytokeratin.jpg", 2.0),
    ],
)
def test_the_lymph_node_model_gives_no_verdict_on_other_stains(data, name, mpp):
    with open_slide(data / name, mpp=mpp) as slide:
        verdict = analyze(slide, "lymph-node").verdict
    assert (verdict.prediction, verdict.headline) == (None, "Outside this model's experience")
