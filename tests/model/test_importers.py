import gc
import itertools
import json
import math
import re

import numpy as np
import others
import pytest
import torch
from samples import read_csv

import mil_viewer
from mil_viewer import MilViewerError
from mil_viewer.catalog.library import read_card
from mil_viewer.explain.pooling import exact_shapley
from mil_viewer.explain.shapley import class_contrasts

FEATURES = np.random.default_rng(0).normal(size=(6, 16)).astype(np.float32)
FILES_ONLY = ("--encoder", "none")


def analysed(model, folder, features=FEATURES):
    return mil_viewer.analyze(others.write_h5(folder / "a.h5", features=features), model)


def enumerated(worth, count):
    values = np.zeros((count, len(worth([0]))))
    for size in range(1, count + 1):
        for members in itertools.combinations(range(count), size):
            value, outside = worth(list(members)), np.setdiff1d(range(count), members)
            values[list(members)] += value / (size * math.comb(count, size))
            if size < count:
                values[outside] -= value / ((count - size) * math.comb(count, size))
    return values


@pytest.mark.parametrize("variant", list(itertools.product((False, True), repeat=4)))
def test_every_clam_variant_predicts_as_its_own_network_and_is_explained_exactly(
    imported, tmp_path, variant
):
    weights, forward = others.clam(16, 3, *variant)
    result = analysed(imported(weights, "--classes", "a,b,c", *FILES_ONLY), tmp_path)
    logits, attention = forward(FEATURES)
    assert result.logits == pytest.approx(logits.numpy(), abs=1e-5)
    assert result.attention_logits == pytest.approx(attention.squeeze(1).numpy(), abs=1e-5)
    exact = enumerated(lambda members: class_contrasts(forward(FEATURES[members])[0].numpy()), 6)
    assert result.shapley == pytest.approx(exact, abs=1e-4) and result.shapley_error is None


@pytest.mark.parametrize(("outputs", "deep", "value"), [(1, True, False), (2, False, True)])
def test_dsmil_gives_its_sigmoids_and_an_estimate_that_adds_up(
    imported, tmp_path, outputs, deep, value
):
    weights = others.dsmil(16, outputs, deep, value)
    result = analysed(imported(weights, "--classes", "a,b"), tmp_path)
    logits = others.dsmil_logits(weights, FEATURES)
    assert result.probabilities[-outputs:] == pytest.approx(1 / (1 + np.exp(-logits)), abs=1e-5)
    assert result.shapley.sum(0)[-outputs:] == pytest.approx(logits, abs=1e-5)
    exact = enumerated(lambda members: others.dsmil_logits(weights, FEATURES[members]), 6)
    miss = np.abs(result.shapley[:, -outputs:] - exact)
    assert (miss < 4 * result.shapley_error[:, -outputs:] + 1e-3).all()


class Anything:
    pass


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ({"model": Anything()}, (), "needs unpickling .*Anything"),
        (torch.nn.Linear(2, 2), (), "needs unpickling .*Linear"),
        ({"layer.weight": torch.ones(2)}, (), "neither CLAM's nor DSMIL's"),
        (others.clam()[0] | others.layers({"extra": (2, 2)}), (), "further layer, extra"),
        (others.clam()[0], ("--classes", "a,b"), "3 classes, not 2"),
        (others.clam()[0], ("--encoder", "uni"), "takes 16 features, but uni gives 1,024"),
    ],
)
def test_what_cannot_be_imported_is_refused_with_the_reason(
    cli, tmp_path, content, options, message
):
    torch.save(content, tmp_path / "c.pt")
    usual = "--classes", "a,b,c", *FILES_ONLY, "--patch-um", 128, "--out", tmp_path / "m"
    status, _, said = cli("models", "import", tmp_path / "c.pt", *usual, *options)
    assert status == 1 and re.search(message, said) and not (tmp_path / "m").exists()


def test_only_what_the_file_lacks_is_asked_for(cli, tmp_path):
    torch.save({"state_dict": others.clam(multi=True)[0]}, path := tmp_path / "c.pt")
    given = ["--out", tmp_path / "m.safetensors", "--no-download"]
    for option, answer in (("--classes", "a,b,c"), ("--encoder", "simclr"), ("--patch-um", 128)):
        status, _, said = cli("models", "import", path, *given)
        assert status == 2 and option in said and "CLAM-MB, gated" in said
        given += [option, answer]
    assert cli("models", "import", path, *given)[0] == 0
    assert cli("models", "import", path, *given, "--out", path)[0] == 1


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.002), ("auto", 0.01)])
def test_the_published_clam_model_matches_clams_own_code(
    cli, data, resnet, tmp_path, precision, tolerance
):
    expected = json.loads((data / "checkpoints/clam-lung-expected.json").read_text())
    model, out = tmp_path / "lung.safetensors", tmp_path / "out"
    facts = "--classes", "LUAD,LSCC", "--encoder", "resnet50-trunc", "--patch-um", 128
    assert (
        cli("models", "import", data / "checkpoints/clam-lung.pt", "--out", model, *facts)[0] == 0
    )
    geometry = {"patch_size": 256, "patch_level": 0}
    coords = others.write_h5(
        tmp_path / "c.h5", coords=(np.array(expected["coords"])[::-1], geometry)
    )
    options = "--model", model, "--coords", coords, "--precision", precision, "--out", out
    assert cli("predict", data / "slides" / expected["slide"], *options)[0] == 0
    (row,), patches = read_csv(out / "predictions.csv"), read_csv(next(out.glob("*/patches.csv")))
    chances = [float(row[f"probability_{name}"]) for name in expected["classes"]]
    assert chances == pytest.approx(expected["probabilities"], abs=tolerance)
    assert [[int(each["x"]), int(each["y"])] for each in patches] == expected["coords"]
    logits = np.log([float(each["attention"]) for each in patches])
    assert np.corrcoef(logits, expected["attention_logits"])[0, 1] >= 0.999
    assert row["confidence"] == "Not calibrated; tissue not checked"


def test_the_published_dsmil_model_predicts_from_a_feature_file(cli, data, node, tmp_path):
    source, model = data / "checkpoints/dsmil-camelyon16.pth", tmp_path / "d.safetensors"
    assert cli("models", "import", source, "--out", model, "--classes", "tumor")[0] == 0
    features = np.random.default_rng(0).random((300, 512), np.float32)
    torch.save(torch.from_numpy(features), tmp_path / "a.pt")
    assert cli("predict", tmp_path / "a.pt", "--model", model, "--out", tmp_path)[0] == 0
    (logit,) = others.dsmil_logits(torch.load(source, "cpu", weights_only=True), features)
    (row,) = read_csv(tmp_path / "predictions.csv")
    assert float(row["probability_tumor"]) == pytest.approx(1 / (1 + np.exp(-logit)), abs=1e-5)
    assert "feature files only" in cli("predict", node, "--model", model, "--out", tmp_path)[2]


class TinyEncoder(torch.nn.Module):
    def forward(self, pixels):
        return torch.nn.functional.adaptive_avg_pool2d(pixels, (16, 16)).flatten(1)


@pytest.mark.parametrize("squared", [False, True])
def test_a_spinpath_model_runs_only_with_consent_and_is_converted_where_it_can_be(
    cli, hub, node, tmp_path, monkeypatch, squared
):
    network, out = others.spinpath(hub.folder / "lab/model", squared=squared), tmp_path / "m"
    others.save_program(TinyEncoder(), hub.folder / "kaczmarj/CTransPath/torchscript_model.pt")
    status, _, said = cli("models", "import", "lab/model", "--out", out)
    assert status == 1 and "--trust-code" in said and not hub.asked
    assert cli("models", "import", "lab/model", "--out", out, "--trust-code")[0] == 0
    card = read_card(out)
    assert (card.negative_class, card.patch_um) == ("no-metastasis", 128)
    features = np.random.default_rng(0).normal(size=(40, 768)).astype(np.float32)
    result = analysed(out, tmp_path, features)
    expected = network(torch.from_numpy(features))[0][0].detach().numpy()
    assert result.logits == pytest.approx(expected, abs=1e-5)
    assert (result.shapley_error is not None) == squared
    assert mil_viewer.analyze(node, out).patches.size == 256

    monkeypatch.setenv("MIL_VIEWER_HOME", str(tmp_path / "a colleague's computer"))
    gc.collect()
    with pytest.raises(MilViewerError, match="is a program"):
        mil_viewer.analyze(node, out)
    assert cli("models", "trust", out)[0] == 0
    assert mil_viewer.analyze(node, out).is_complete


class Own(torch.nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.head = torch.nn.Linear(width, 2)

    def forward(self, features):
        return self.head(features.amax(0))


def test_a_researchers_module_is_saved_as_weights_and_has_no_attention(tmp_path):
    module, path = Own(), tmp_path / "own.safetensors"
    mil_viewer.wrap_model(module, ["a", "b"], width=16).save(path)
    with pytest.raises(MilViewerError, match="needs its Python class"):
        mil_viewer.load_model(path)
    result = analysed(mil_viewer.load_model(path, module=Own()), tmp_path)
    assert result.logits == pytest.approx(module(torch.from_numpy(FEATURES)).detach().numpy())
    assert result.attention is None
    with pytest.raises(MilViewerError, match="must return 3 logits"):
        analysed(mil_viewer.wrap_model(Own(), ["a", "b", "c"], width=16), tmp_path)


def test_estimates_find_the_few_patches_that_decide_a_large_bag(tmp_path):
    module = Own()
    module.head.weight.data = torch.eye(16)[[0, 1]] * torch.tensor([[0.0], [1.0]])
    module.head.bias.data.zero_()
    features = np.random.default_rng(0).normal(size=(3000, 16)).astype(np.float32)
    features[[5, 900, 2500], 1] = 12
    result = analysed(mil_viewer.wrap_model(module, ["a", "b"], width=16), tmp_path, features)
    exact = exact_shapley("max", None, features[:, [1]])[:, 0]
    assert result.shapley[[5, 900, 2500], 1] == pytest.approx(exact[[5, 900, 2500]], rel=0.1)
    assert np.corrcoef(result.shapley[:, 1], exact)[0, 1] > 0.99
