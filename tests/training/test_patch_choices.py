"""Choices that act on pixels: overlap, two scales, stains, and adapting the encoder."""

import json

import numpy as np
import pytest
from samples import write_tiff

import mil_viewer
from mil_viewer.analysis.feature_files import read_stored
from mil_viewer.explain.pooling import probabilities
from mil_viewer.slide.stain import USUAL_STAINS, stains_of

QUICK = {"encoder": "demo", "method": "abmil", "learning_rate": 1e-3, "max_epochs": 2}


def train(cohort, out, **options):
    """Return the model as another process would find it."""
    mil_viewer.train(cohort / "labels.csv", slides=cohort / "slides", out=out, **QUICK | options)
    assert json.loads(out.with_suffix(".metrics.json").read_text())["auc"] > 0.8
    return mil_viewer.load_model(out)


def test_overlap_and_two_scales_are_kept_in_the_model(synthetic_cohort, node, demo_model, tmp_path):
    options = {"overlap": 0.5, "context": 4, "method": "scale-attention"}
    model = train(synthetic_cohort, tmp_path / "m.safetensors", **options)
    result, plain = (mil_viewer.analyze(node, each) for each in (model, demo_model))
    assert model.card.aggregator.feature_width == 2 * demo_model.card.aggregator.feature_width
    assert np.diff(np.unique(result.patches.coords[:, 0])).min() == result.patches.size / 2
    assert len(result.patches) == pytest.approx(4 * len(plain.patches), rel=0.1)
    assert result.likeliest_class != "normal"


def test_normalised_stains_give_a_faded_slide_the_features_of_the_original(cli, node, tmp_path):
    with mil_viewer.open_slide(node) as slide:
        pixels, mpp = slide.read_level(0, 0, 0, 1536, 1536), slide.mpp
    faded = (240 * (pixels / 240) ** np.array([0.6, 0.8, 0.7])).astype(np.uint8)
    slides = [
        write_tiff(tmp_path / f"{n}.tif", each, mpp) for n, each in enumerate((pixels, faded))
    ]

    def change(out, *options):
        assert cli("extract", *slides, "--encoder", "demo", "--out", out, *options)[0] == 0
        bags = (read_stored(out / f"{number}.h5").bag() for number in range(2))
        first, second = (
            dict(zip(map(bytes, b.patches.coords), b.features, strict=True)) for b in bags
        )
        return np.mean([np.abs(first[at] - second[at]).mean() for at in first.keys() & second])

    assert change(tmp_path / "normalised", "--macenko") < change(tmp_path / "plain") / 2


def test_a_reference_slides_stains_are_kept_in_the_model(synthetic_cohort, node, tmp_path):
    model = train(synthetic_cohort, tmp_path / "m.safetensors", stain_reference=node)
    with mil_viewer.open_slide(node) as slide:
        assert model.card.encoder.stain == stains_of(slide) != USUAL_STAINS
    assert mil_viewer.analyze(node, model).likeliest_class != "normal"


@pytest.mark.parametrize("how", ["simclr", "end-to-end", "alternating"])
def test_an_adapted_encoder_travels_in_the_model(how, synthetic_cohort, node, demo_model, tmp_path):
    model = train(synthetic_cohort, tmp_path / "m.safetensors", adapt=how, adapt_steps=4)
    encoder = model.card.encoder
    assert encoder.embedded and encoder.weights_sha256 != demo_model.card.encoder.weights_sha256
    assert mil_viewer.analyze(node, model).likeliest_class != "normal"


def test_a_regional_map_is_the_prediction_for_each_neighbourhood(node, demo_model, lesion_centres):
    result = mil_viewer.analyze(node, demo_model, regional=True)
    coords, size = result.patches.coords, result.patches.size
    for kind, centre in lesion_centres.items():
        patch = np.abs(coords + size / 2 - centre).sum(1).argmin()
        around = np.abs(coords - coords[patch]).max(1) <= 2 * size
        weights = result.attention[around] / result.attention[around].sum()
        expected = probabilities(result.card, weights @ result.scores[around])
        assert result.regional[patch] == pytest.approx(expected, abs=1e-4)
        assert result.card.classes[expected.argmax()] == kind
