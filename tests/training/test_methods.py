"""Every method and recipe, from a table to an explained prediction."""

import json

import numpy as np
import pytest
import torch
from samples import planted_cohort, read_csv
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import mil_viewer
from mil_viewer import MilViewerError
from mil_viewer.catalog.methods import METHODS, RECIPES
from mil_viewer.explain.shapley import class_contrasts
from mil_viewer.model.aggregators.registry import build_aggregator
from mil_viewer.training.settings import TrainSettings

QUICK = {"learning_rate": 2e-3, "max_epochs": 3, "sample_size": 16, "device": "cpu"}
BRIEF_DEALS = {"max_pseudo_bags": 3, "progressive": False, "rounds": 1}
EXACT = {"pmil", "abmil", "abmil-plain", "clam-sb", "clam-mb", "additive", "max", "mean", "count"}
EXACT |= {"bag-of-words", "scale-attention", "scale-histograms"}
CHOICES = [*METHODS, *(f"abmil+{each}" for each in RECIPES)]
CHOICES += ["dsmil+pseudo-bags+mixup", "max+coarse-fine+confounders+voting"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    return planted_cohort(folder, counts=(30, 30, 30), signal=6, context=4)


@pytest.mark.parametrize("choice", CHOICES)
def test_a_method_learns_is_saved_and_explains_itself(choice, planted, tmp_path):
    (method, *recipes), out = choice.split("+"), tmp_path / "m.safetensors"
    options = {"method": method, "recipes": recipes, **QUICK, **BRIEF_DEALS}
    trained = mil_viewer.train(
        planted / "labels.csv", features=planted / "features", out=out, **options
    )
    assert json.loads(out.with_suffix(".metrics.json").read_text())["auc"] > 0.9

    slide = planted / "features" / "s2_0.h5"
    result = mil_viewer.analyze(slide, mil_viewer.load_model(out))
    assert result.probabilities == pytest.approx(mil_viewer.analyze(slide, trained).probabilities)
    assert result.likeliest_class == "beta"
    assert result.shapley.sum(0) == pytest.approx(class_contrasts(result.logits), abs=1e-3)
    lesion = [int(r["x"]) for r in read_csv(planted / "truth.csv") if r["slide_id"] == "s2_0"]
    leading = result.patches.coords[np.argsort(-result.shapley[:, 2])[:3], 0]
    assert set(leading.tolist()) <= set(lesion)
    is_exact = method in EXACT and not any(RECIPES[each].wraps for each in recipes)
    assert (result.shapley_error is None) == is_exact
    assert (result.attention is not None) == METHODS[method].has_attention


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        made = function(*args, **kwargs or {})
        self.size = max([self.size, *(t.numel() for t in tree_leaves(made) if torch.is_tensor(t))])
        return made


@pytest.mark.parametrize("method", METHODS)
@torch.no_grad()
def test_a_method_takes_one_patch_and_never_builds_a_matrix_of_all_pairs(method):
    network = build_aggregator(TrainSettings(method=method).aggregator(16, True), 3).eval()
    assert network(torch.randn(1, 16)).logits.isfinite().all()
    with LargestTensor() as largest:
        assert network(torch.randn(6000, 16)).logits.shape == (3,)
    assert 6000 <= largest.size < 6000**2 / 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "abml"}, "no method “abml”"),
        ({"method": "max", "recipes": ["clusters"]}, "needs attention, which max lacks"),
        ({"recipes": ["coarse-fine"]}, "two classes besides the negative one"),
        ({"recipes": ["score-labels"], "negative_class": "none"}, "a negative class"),
        ({"method": "scale-attention"}, "features at two scales"),
        ({"macenko": True}, "act on slides"),
    ],
)
def test_choices_that_do_not_go_together_are_refused(options, cause, tmp_path):
    folder, out = planted_cohort(tmp_path, counts=(10, 10)), tmp_path / "m.safetensors"
    with pytest.raises(MilViewerError, match=cause):
        mil_viewer.train(folder / "labels.csv", features=folder / "features", out=out, **options)


def test_compare_trains_on_one_split_and_prints_intervals(cli, planted, tmp_path):
    options = "--features", planted / "features", "--out", tmp_path, "--max-epochs", 1
    status, printed, _ = cli(
        "compare", planted / "labels.csv", *options, "--methods=max,abmil+mixup"
    )
    assert status == 0 and len(printed.splitlines()) == 3 and " to " in printed
    names = [row["Method"] for row in read_csv(tmp_path / "comparison.csv")]
    assert names == ["max", "abmil+mixup"]
    cards = (mil_viewer.load_model(tmp_path / f"{name}.safetensors").card for name in names)
    assert len({card.notes["Trained on"].partition("Method")[0] for card in cards}) == 1
    first, second = (read_csv(tmp_path / f"{n}.evaluation" / "predictions.csv") for n in names)
    assert [row["slide_id"] for row in first] == [row["slide_id"] for row in second]
