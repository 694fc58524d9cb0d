import json

import h5py
import numpy as np
import others
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import planted_cohort, read_csv

import mil_viewer
from mil_viewer import MilViewerError
from mil_viewer.catalog.library import read_card
from mil_viewer.cohort.hdf5_features import read_hdf5
from mil_viewer.explain.patch_map import PatchMap
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.regions import Region

COORDS = others.lattice(5, 4)
FEATURES = np.random.default_rng(0).normal(size=(20, 1024)).astype(np.float16).astype(np.float32)
WEIGHTS, FORWARD = others.clam(1024, 2, multi=True)


@pytest.fixture
def uni_model(imported, hub):
    yield imported(WEIGHTS, "--classes", "a,b", "--encoder", "uni_v1", "--patch-um", 128)
    assert not hub.asked


@pytest.mark.parametrize(
    ("write", "is_verified"),
    [
        (lambda path: others.write_h5(path, features=FEATURES, coords=COORDS), False),
        (lambda path: others.trident(path, FEATURES, COORDS), True),
        (lambda path: others.stamp(path, FEATURES, COORDS / 2, "uni-0a1b2c3d"), True),
    ],
)
def test_each_tools_features_give_the_same_maps(cli, uni_model, node, tmp_path, write, is_verified):
    write(tmp_path / "job" / "h5_files" / "node.h5")
    (tmp_path / "job" / "pt_files").mkdir()
    torch.save(torch.from_numpy(FEATURES), tmp_path / "job" / "pt_files" / "node.pt")
    others.trident(tmp_path / "job" / "patches" / "node_patches.h5", None, COORDS)
    options = "--features", tmp_path / "job", "--model", uni_model
    assert cli("predict", node, *options, "--out", tmp_path)[0] == 0
    (row,) = read_csv(tmp_path / "predictions.csv")
    patches = read_csv(tmp_path / "node/patches.csv")
    logits, attention = FORWARD(FEATURES)
    assert float(row["probability_b"]) == pytest.approx(float(logits.softmax(0)[1]), abs=1e-5)
    assert ("Encoder unverified" not in row["notice"]) == is_verified
    by_place = {(int(p["x"]), int(p["y"]), p["size"]): float(p["attention_b"]) for p in patches}
    found = [by_place[x, y, "256"] for x, y in COORDS]
    assert found == pytest.approx(attention.softmax(0)[:, 1].numpy(), abs=1e-6)
    assert cli("snapshot", node, *options, "--out", tmp_path / "a.png", "--width", 300)[0] == 0
    assert cli("report", node, *options, "--out", tmp_path / "a.pdf")[0] == 0


def test_feature_files_predict_without_their_slides(cli, uni_model, tmp_path):
    others.write_h5(tmp_path / "f" / "bare.h5", features=FEATURES)
    others.stamp(tmp_path / "f" / "in um.h5", FEATURES, COORDS / 2)
    others.trident(tmp_path / "f" / "empty.h5", FEATURES[:0], COORDS[:0])
    assert (
        cli("predict", "--features", tmp_path / "f", "--model", uni_model, "--out", tmp_path)[0]
        == 1
    )
    rows = {row["slide_id"]: row for row in read_csv(tmp_path / "predictions.csv")}
    assert rows["empty"]["message"] == "empty.h5 holds no patches."
    assert float(rows["bare"]["probability_a"]) == pytest.approx(
        float(rows["in um"]["probability_a"])
    )
    bare, in_um = (read_csv(tmp_path / name / "patches.csv")[0] for name in ("bare", "in um"))
    assert (bare["x"], in_um["x"], in_um["x_um"], in_um["size_um"]) == ("", "", "384", "128")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda p: others.trident(p, FEATURES, COORDS, "phikon_v2"), "by phikon-v2, but uni is"),
        (lambda p: others.trident(p, FEATURES[:, :512], COORDS), "512 features a patch, not 1,024"),
        (lambda p: others.trident(p, FEATURES, COORDS, patch_size=512), "256 µm, but 128"),
        (lambda p: others.trident(p, FEATURES, COORDS, size=(3072, 4000)), "another slide"),
        (lambda p: others.write_h5(p, features=abs(FEATURES), coords=COORDS), "no negative feat"),
        (lambda p: others.write_h5(p, features=FEATURES, coords=COORDS * 9), "outside node"),
        (lambda p: others.write_h5(p, features=FEATURES, coords=COORDS // 200), "bare glass"),
        (lambda p: others.write_h5(p, features=FEATURES), "no coordinates"),
        (lambda p: others.write_h5(p, coords=COORDS), "patch file, with no features"),
        (lambda p: others.stamp(p, FEATURES, COORDS, feat_type="slide"), "a whole slide"),
        (lambda p: others.trident(p.with_stem("other"), FEATURES, COORDS), "no file for node"),
    ],
)
def test_features_that_are_not_this_models_or_this_slides_are_refused(
    uni_model, node, tmp_path, write, message
):
    write(tmp_path / "f" / "node.h5")
    with pytest.raises(MilViewerError, match=message):
        mil_viewer.analyze(node, uni_model, features=tmp_path / "f")


def test_signed_features_are_not_the_resnets(imported, hub, tmp_path):
    model = imported(WEIGHTS, "--classes", "a,b", "--encoder", "resnet50-trunc", "--patch-um", 128)
    with pytest.raises(MilViewerError, match="has negative features, so resnet50-trunc did not"):
        mil_viewer.analyze(others.write_h5(tmp_path / "a.h5", features=FEATURES), model)


def test_two_slides_of_one_name_do_not_share_a_file(cli, uni_model, node, healthy_node, tmp_path):
    for folder, source in (("a", node), ("b", healthy_node)):
        (tmp_path / "s" / folder).mkdir(parents=True)
        (tmp_path / "s" / folder / "x.tiff").hardlink_to(source)
    others.trident(tmp_path / "f" / "x.h5", FEATURES, COORDS)
    options = tmp_path / "s", "--features", tmp_path / "f", "--model", uni_model, "--out", tmp_path
    status, _, said = cli("predict", *options)
    assert status == 1 and said.count("x.h5 could be that of a/x, b/x") == 2
    for folder in "ab":
        others.trident(tmp_path / "f" / folder / "x.h5", FEATURES, COORDS)
    assert cli("predict", *options)[0] == 0


def test_excluded_regions_and_changed_files_change_the_result(uni_model, node, tmp_path):
    path = others.trident(tmp_path / "node.h5", FEATURES, COORDS)
    with mil_viewer.open_slide(node) as slide:
        whole = mil_viewer.analyze(slide, uni_model, features=path)
        others.trident(path, -FEATURES, COORDS)
        assert mil_viewer.analyze(slide, uni_model, features=path).logits[0] != whole.logits[0]
        slide.regions = (Region(shapely.box(0, 0, 1024, 9999), is_included=False),)
        assert mil_viewer.analyze(slide, uni_model, features=path).edits.excluded == 4


def test_patch_files_choose_the_patches(demo_model, node, tmp_path):
    size = round(demo_model.card.patch_um / 0.5)
    coords = np.vstack(
        [others.lattice(3, 3, size, (901, 907)), others.lattice(2, 2, size, (2011, 999))]
    )
    geometry = {"patch_size": size, "patch_size_level0": size}
    others.trident(tmp_path / "p" / "node_patches.h5", None, coords, **geometry)
    result = mil_viewer.analyze(node, demo_model, coords=tmp_path / "p")
    assert sorted(result.patches.coords.tolist()) == sorted(coords.tolist())
    assert result.findings[0].class_index == demo_model.card.classes.index("carcinoma")
    coarse = others.write_h5(tmp_path / "c.h5", coords=(coords, {"patch_size": 4 * size}))
    with pytest.raises(MilViewerError, match="has patches of"):
        mil_viewer.analyze(node, demo_model, coords=coarse)


@given(st.integers(0, 2**32 - 1), st.integers(40, 600))
def test_a_patch_off_the_lattice_is_found_under_its_own_centre(seed, size):
    starts = (
        np.random.default_rng(seed).integers(0, size, (3, 2)) + 6 * size * np.arange(3)[:, None]
    )
    patches = Patches(np.vstack([others.lattice(3, 4, size, start) for start in starts]), size)
    patch_map = PatchMap.of(patches)
    for share in (0.1, 0.5, 0.9):
        found = [patch_map.patch_at(*point) for point in patches.coords + share * size]
        assert found == list(range(len(patches)))


def test_a_real_clam_patch_file_is_read(data):
    patches = read_hdf5(data / "features/clam-coords-only.h5").patches()
    assert (len(patches), patches.size) == (1481, 512)
    assert len(np.unique(PatchMap.of(patches).indices)) == 1482


def test_our_own_files_serve_as_clams_and_tridents(cli, demo_model, node, tmp_path):
    assert cli("extract", node, "--out", tmp_path, "--encoder", "demo")[0] == 0
    with h5py.File(tmp_path / "node.h5", "r+") as file:
        del file.attrs["mil_viewer"]
        assert {"patch_size", "patch_level", "downsample", "level_dim", "name"} <= set(
            file["coords"].attrs
        )
    direct, via_file = (mil_viewer.analyze(node, demo_model, features=f) for f in (None, tmp_path))
    assert via_file.probabilities == pytest.approx(direct.probabilities, abs=1e-6)


@pytest.fixture
def bare_cohort(tmp_path):
    """Planted bags as CLAM's bare tensors."""
    for path in (planted_cohort(tmp_path, (14, 14)) / "features").iterdir():
        torch.save(torch.from_numpy(read_hdf5(path).features), path.with_suffix(".pt"))
        path.unlink()
    return tmp_path / "labels.csv", "--features", tmp_path / "features"


def test_bare_tensors_train_and_evaluate(cli, bare_cohort, node, tmp_path):
    model = tmp_path / "m.safetensors"
    assert cli("train", *bare_cohort, "--out", model, "--method", "abmil")[0] == 0
    assert "unverified" in read_card(model).notes["Encoder"]
    assert cli("evaluate", model, *bare_cohort, "--out", tmp_path / "e")[0] == 0
    metrics = json.loads((tmp_path / "e" / "metrics.json").read_text())
    assert metrics["auc"] == 1 and 0 < metrics["trained_on"] < 28
    assert "feature files only" in cli("predict", node, "--model", model, "--out", tmp_path)[2]


def test_calibration_catches_swapped_classes_and_strange_tissue(
    cli, imported, bare_cohort, tmp_path
):
    weights = {name: 0 * value for name, value in others.clam(16, 2, gated=False)[0].items()}
    weights["attention_net.0.weight"][0, 1] = weights["classifiers.weight"][1, 0] = 1
    weights["attention_net.3.module.0.weight"][0, 0] = 0.2
    weights["attention_net.3.module.3.weight"][0, 0], weights["classifiers.bias"][1] = 8, -2.8
    swapped = imported(weights, "--classes", "alpha,normal", "--encoder", "none")
    out = tmp_path / "c"
    status, _, said = cli("models", "calibrate", swapped, *bare_cohort, "--out", out)
    assert status == 1 and "seem swapped" in said and "normal,alpha" in said and not out.exists()
    assert cli("models", "calibrate", swapped, *bare_cohort, "--out", swapped, "--reorder")[0] == 1
    assert cli("models", "calibrate", swapped, *bare_cohort, "--out", out, "--reorder")[0] == 0
    assert read_card(out).classes == ("normal", "alpha")
    lesion = tmp_path / "features" / "s1_0.pt"
    verdict = mil_viewer.analyze(lesion, out).verdict
    assert (verdict.prediction, verdict.confidence.split()[-1]) == ("alpha", "confidence")
    torch.save(torch.load(lesion) * 5, lesion)
    assert mil_viewer.analyze(lesion, out).verdict.headline == "Outside this model's experience"
