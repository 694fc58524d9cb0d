import json
import shutil

import h5py
import numpy as np
import pytest
import torch
from PIL import Image
from samples import planted_cohort, read_csv
from sklearn import metrics as reference

import mil_viewer
from mil_viewer import MilViewerError
from mil_viewer.training import bag_set
from mil_viewer.training.calibration import fit_scaling
from mil_viewer.training.metrics import slide_metrics
from mil_viewer.training.settings import TrainSettings
from mil_viewer.training.trainer import Epoch, Trainer

QUICK = {
    "learning_rate": 1e-3,
    "patience": 1,
    "max_epochs": 2,
    "max_pseudo_bags": 3,
    "rounds": 2,
    "device": "cpu",
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return planted_cohort(tmp_path_factory.mktemp("planted"), counts=(30, 30, 30))


def train(folder, out, **options):
    options = {"features": folder / "features", "out": out, **QUICK} | options
    model = mil_viewer.train(folder / "labels.csv", **options)
    return model, json.loads(out.with_suffix(".metrics.json").read_text())


@pytest.mark.parametrize(
    "options",
    [
        {"method": "abmil", "max_epochs": 6},
        *({"importance": each} for each in ("shapley", "approximate", "attention", "random")),
    ],
    ids=str,
)
def test_every_kind_of_training_finds_a_planted_signal(planted, tmp_path, options):
    out = tmp_path / "m.safetensors"
    model, metrics = train(planted, out, truth=planted / "truth.csv", **options)
    assert metrics["auc"] > 0.95 and metrics["patches"]["shapley"]["auc"] > 0.9
    assert mil_viewer.load_model(out).card == model.card
    assert model.card.classes == ("normal", "alpha", "beta") and model.card.calibration


def test_the_schedule_raises_m_and_then_starts_new_rounds():
    rising = [(0, 1), (0, 3), (0, 5), (0, 7), (0, 9), (0, 10)]
    assert TrainSettings(rounds=3).stages == [*rising, (1, 10), (2, 10)]
    assert TrainSettings(rounds=1, progressive=False).stages == [(0, 10)]
    assert TrainSettings(method="abmil").stages == [(0, 1)]


def test_one_seed_gives_one_model_even_if_stopped_or_streamed_from_disk(
    planted, tmp_path, monkeypatch
):
    out, events = tmp_path / "m.safetensors", []
    straight = train(planted, out, on_event=events.append)[0].card
    assert {(each["round"], each["pseudo_bags"]) for each in events} == {(0, 1), (0, 3), (1, 3)}

    def stop_at(number):
        def on_event(event):
            if event["number"] == number:
                raise KeyboardInterrupt

        return on_event

    monkeypatch.setattr(bag_set, "KEPT_BYTES", 0)
    for number in (1, 3):
        with pytest.raises(KeyboardInterrupt):
            train(planted, out, on_event=stop_at(number))
    loads, read = [], bag_set.read_stored
    monkeypatch.setattr(bag_set, "read_stored", lambda path: loads.append(path) or read(path))
    assert train(planted, out)[0].card == straight
    resumed_loads = len(loads)
    assert train(planted, out)[0].card == straight
    assert resumed_loads < 0.8 * (len(loads) - resumed_loads), "it should resume, not start again"
    assert train(planted, out, seed=1)[0].card.weights_sha256 != straight.weights_sha256


def test_bags_smaller_than_m_train(tmp_path):
    folder = planted_cohort(tmp_path, counts=(60, 60), patches=3)
    assert (
        train(folder, tmp_path / "m.safetensors", max_pseudo_bags=10, progressive=False)[1]["auc"]
        > 0.9
    )


def test_a_rare_class_is_not_drowned(tmp_path):
    folder = planted_cohort(tmp_path, counts=(180, 20), signal=3)
    assert train(folder, tmp_path / "m.safetensors")[1]["balanced_accuracy"] > 0.8


def test_folds_test_every_slide_once_and_report_the_mean(planted, tmp_path):
    metrics = train(planted, tmp_path / "m.safetensors", folds=3, method="abmil")[1]
    assert metrics["auc"] == pytest.approx(np.mean([fold["auc"] for fold in metrics["folds"]]))
    rows = read_csv(tmp_path / "m.evaluation" / "predictions.csv")
    assert len({row["slide_id"] for row in rows}) == len(rows) == 90


def test_a_bad_feature_file_is_left_out_and_reported(cli, tmp_path):
    folder = planted_cohort(tmp_path)
    with h5py.File(folder / "features" / "s1_0.h5", "r+") as file:
        file["features"][0, 0] = np.nan
    options = ("--features", folder / "features", "--method", "abmil", "--max-epochs", 1)
    status, _, err = cli(
        "train", folder / "labels.csv", "--out", tmp_path / "m.safetensors", *options
    )
    assert status == 1 and "s1_0.h5 holds features that are not numbers" in err
    assert mil_viewer.load_model(tmp_path / "m.safetensors").card.training["epochs"] == 1


def test_unsafe_requests_are_refused(tmp_path):
    folder = planted_cohort(tmp_path)
    with pytest.raises(MilViewerError, match="is not a model"):
        train(folder, folder / "labels.csv")
    with pytest.raises(MilViewerError, match="but resnet50-trunc is needed"):
        train(folder, tmp_path / "m.safetensors", encoder="resnet50-trunc")
    for index in range(1, 14):
        shutil.copy(folder / "features" / "s0_0.h5", folder / "features" / f"s0_{index}.h5")
    with pytest.raises(MilViewerError, match="are one slide"):
        train(folder, tmp_path / "m.safetensors")


def test_a_dry_run_prints_the_match_and_trains_nothing(cli, tmp_path):
    folder = planted_cohort(tmp_path, counts=(20, 20))
    (folder / "features" / "s0_3.h5").rename(folder / "features" / "stray.h5")
    out = tmp_path / "m.safetensors"
    options = ("--features", folder / "features", "--out", out, "--dry-run")
    status, printed, _ = cli("train", folder / "labels.csv", *options)
    lines = [line.split() for line in printed.splitlines()]
    assert status == 0 and not out.exists()
    assert ["alpha", "20", "14", "3", "3"] in lines and ["s0_3", "(line", "5)"] in lines
    assert ["stray"] in lines


def test_evaluate_counts_only_slides_that_were_not_trained_on(cli, planted, tmp_path):
    out = tmp_path / "m.safetensors"
    trained = train(planted, out, method="abmil")[1]
    options = ("--features", planted / "features", "--out", tmp_path / "e")
    status, _, err = cli("evaluate", out, planted / "labels.csv", *options)
    metrics = json.loads((tmp_path / "e" / "metrics.json").read_text())
    assert status == 0 and f"trained on {90 - trained['slides']} of these slides" in err
    assert (metrics["auc"], metrics["slides"]) == (trained["auc"], trained["slides"])
    assert len(read_csv(tmp_path / "e" / "predictions.csv")) == 90
    for name in ("roc", "confusion", "calibration"):
        with Image.open(tmp_path / "e" / f"{name}.png") as plot:
            assert np.asarray(plot).std() > 10
    assert cli("evaluate", "demo", planted / "labels.csv", *options)[0] == 1


def test_annotations_serve_as_truth_for_each_layer(
    cli, node, healthy_node, lesion_centres, tmp_path
):
    for folder in ("slides", "drawn"):
        (tmp_path / folder).mkdir()
    for slide in (node, healthy_node):
        shutil.copy(slide, tmp_path / "slides")
    (tmp_path / "t.csv").write_text("slide,label\nnode,Carcinoma\nhealthy,normal\n")
    x, y = lesion_centres["carcinoma"]
    ring = [[x + 330 * np.cos(a), y + 330 * np.sin(a)] for a in np.linspace(0, 2 * np.pi, 30)]
    (tmp_path / "drawn" / "node.geojson").write_text(
        json.dumps({"type": "Polygon", "coordinates": [ring]})
    )
    options = (
        "--slides",
        tmp_path / "slides",
        "--truth",
        tmp_path / "drawn",
        "--out",
        tmp_path / "e",
    )
    assert cli("evaluate", "demo", tmp_path / "t.csv", *options)[0] == 0
    metrics = json.loads((tmp_path / "e" / "metrics.json").read_text())
    assert metrics["accuracy"] == 1 and set(metrics["patches"]) == {
        "shapley",
        "attention",
        "probability",
    }
    assert metrics["patches"]["probability"]["average_precision"] > 0.9


def test_metrics_match_scikit_learn_and_intervals_allow_for_shared_patients():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=60)
    probabilities = rng.dirichlet([1] * 3, 60) * 0.8 + 0.2 * np.eye(3)[labels]
    called, patients = probabilities.argmax(1), [str(each) for each in range(60)]
    metrics = slide_metrics(labels, probabilities, patients, range(3))
    assert metrics["auc"] == pytest.approx(
        reference.roc_auc_score(labels, probabilities, multi_class="ovr")
    )
    assert metrics["f1"] == pytest.approx(reference.f1_score(labels, called, average="macro"))
    assert metrics["balanced_accuracy"] == pytest.approx(
        reference.balanced_accuracy_score(labels, called)
    )
    low, high = metrics["intervals_95"]["accuracy"]
    assert high - low == pytest.approx(2 * 1.96 * np.std(labels == called) / 60**0.5, rel=0.15)
    fivefold = slide_metrics(
        np.tile(labels, 5), np.tile(probabilities, (5, 1)), patients * 5, range(3)
    )
    assert fivefold["intervals_95"]["accuracy"] == pytest.approx([low, high])


def test_calibration_puts_the_boundary_midway_however_rare_a_class_is():
    labels = np.array([0] * 60 + [1] * 3)
    scaling = fit_scaling(np.column_stack([0 * labels, 4.0 * labels]), labels, with_offsets=True)
    assert np.diff(scaling.offsets)[0] == pytest.approx(-2, abs=0.05)


def test_calibration_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 2, 20_000)
    labels = (rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))).astype(int)
    scaling = fit_scaling(
        np.column_stack([0 * log_odds, 3 * log_odds + 2]), labels, with_offsets=True
    )
    assert (scaling.temperature, np.diff(scaling.offsets)[0]) == pytest.approx((3, -2), abs=0.15)


@pytest.mark.parametrize(
    ("parts", "learns_from_validation"),
    [({}, True), ({0: "test"}, True), ({0: "test", 1: "valid"}, False), ({0: "train"}, False)],
    ids=["drawn", "test marked", "validation marked", "no test slides"],
)
def test_a_small_cohort_is_trained_again_on_slides_that_it_need_not_spare(
    planted, tmp_path, parts, learns_from_validation
):
    rows = ["slide_id,label,split"]
    for index, row in enumerate(read_csv(planted / "labels.csv")):
        rows.append(
            f"{row['slide_id']},{row['label']},{parts.get(index % 5, 'train' if parts else '')}"
        )
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    model, _ = train(
        tmp_path, tmp_path / "m.safetensors", method="abmil", features=planted / "features"
    )
    # A network standardises by the slides that it learns from; familiarity, by the training part.
    is_same = np.allclose(model.aggregator.feature_mean, model.familiarity.mean, atol=1e-5)
    assert is_same != learns_from_validation
    assert ("trained again" in model.card.notes["Trained on"]) == learns_from_validation


def test_no_interval_is_claimed_where_no_slide_is_wrong():
    labels = np.array([0, 1, 0, 1])
    metrics = slide_metrics(labels, np.eye(2)[labels], "abcd", [1])
    assert metrics["accuracy"] == 1 and not any(metrics["intervals_95"].values())


def test_a_second_run_that_fails_to_learn_is_thrown_away(planted):
    paths = sorted((planted / "features").glob("s[01]_*.h5"))
    labels = [int(path.name[1]) for path in paths]
    right, wrong = (bag_set.BagSet(paths, each) for each in (labels, labels[::-1]))
    settings = TrainSettings(method="abmil", learning_rate=1e-3)
    best, cpu = Epoch(4, 0, 1, 0, 0, valid_auc=0.9), torch.device("cpu")
    assert Trainer(right, right, settings, cpu).repeat(best) is not None
    assert Trainer(wrong, right, settings, cpu).repeat(best) is None
