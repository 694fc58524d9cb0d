import shutil

import numpy as np
import pytest
from driver import wait_until
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from samples import followed_cohort

import mil_viewer
from mil_viewer.ui.training.dialog import TrainingDialog


def test_train_cancel_resume_and_open_a_misclassified_slide(user, synthetic_cohort, tmp_path):
    folder = shutil.copytree(synthetic_cohort, tmp_path / "my cohort")
    parts = ["train"] * 9 + ["valid"] * 3 + ["test"] * 3
    labels = ["normal", "carcinoma", "granuloma"] * 5
    labels[13] = "normal"  # Really a carcinoma, so the model will disagree.
    rows = [f"synthetic_{n:03d};{labels[n]};x;{parts[n]}" for n in range(15)]
    (folder / "labels.csv").write_text(
        "\n".join(["slide;type;class;split", *rows, "lost;a;b;test"])
    )
    user.press("Ctrl+T")
    dialog = user.dialog(TrainingDialog)
    form, progress = dialog.form, dialog.progress
    QTest.keyClicks(form.folder, str(folder / "slides"))
    QTest.keyClicks(form.table, str(folder / "labels.csv"))
    QTest.keyClicks(form.name, "My model")
    form.encoder.setCurrentText("demo")
    wait_until(lambda: "“type” or “class”" in form.problem.text())
    assert not dialog.start.isEnabled()
    for _ in range(2):
        QTest.keyClick(form.label_column, Qt.Key.Key_Down)
    wait_until(dialog.start.isEnabled)
    assert [row.slide for row in form.study.cohort.unmatched_rows] == ["lost"]

    user.click(dialog.start)
    wait_until(lambda: len(progress.epochs) >= 2)
    assert "M = 1" in progress.headline.text()
    user.click(dialog.cancel)
    wait_until(dialog.start.isVisible)
    assert dialog.start.text() == "Resume" and not form.out.exists()
    before = list(progress.epochs)
    user.click(dialog.start)
    wait_until(lambda: not dialog.process.is_running, seconds=400)
    assert progress.epochs[: len(before)] == before and progress.epochs[-1]["pseudo_bags"] == 10
    assert len(progress.auc.curves["positive"].getData()[0]) == len(progress.epochs)
    assert user.window.model_chooser.currentText() == "My model"

    (item,) = progress.mistakes.findItems("synthetic_013", Qt.MatchFlag.MatchStartsWith)
    user.click(progress.mistakes.viewport(), progress.mistakes.visualItemRect(item).center())
    user.wait_for(folder / "slides" / "synthetic_013.tiff")
    assert (user.result.card.name, user.result.likeliest_class) == ("My model", "carcinoma")


def test_the_attention_curve_and_pseudo_bags_describe_the_open_slide(user, node):
    user.open(node)
    user.window.docks.toggle_one("Attention curve")
    share = np.sort(user.result.attention)[-10:].sum()
    assert f"top 10 patches take {share:.1%}" in user.window.concentration.summary.text()
    user.press("#")
    user.press("B")
    user.window.overlays.set_opacity(1)
    user.settle()
    pixels, leading = user.pixels(), np.argsort(-user.result.shapley[:, 1])[:6]
    points = [user.point(*user.result.patches.rect(patch).centre) for patch in leading]
    colours = [tuple(pixels[point.y(), point.x()]) for point in points]
    assert len(set(colours)) == 3 and colours[:3] == colours[3:]


def test_the_dialog_trains_any_method_on_survival_times(user, tmp_path):
    folder = followed_cohort(tmp_path)
    user.press("Ctrl+T")
    dialog = user.dialog(TrainingDialog)
    form = dialog.form
    form.holds.setCurrentText("Features")
    for field, text in ((form.folder, "features"), (form.table, "times.csv")):
        QTest.keyClicks(field, str(folder / text))
    QTest.keyClicks(form.name, "Outlook")
    wait_until(lambda: form.time_column.count() > 1)
    form.time_column.setCurrentText("months")
    form.event_column.setCurrentText("status")
    wait_until(lambda: "cannot learn survival" in form.missing)
    form.method.setCurrentText("Histogram of visual words (bag-of-words)")
    form.recipe.setCurrentText("Patches from each cluster")
    assert "needs attention" in form.missing and not dialog.start.isEnabled()
    form.recipe.setCurrentText("MixUp within a slide")
    user.click(dialog.start)
    wait_until(lambda: not dialog.process.is_running)
    card = user.window.analysis.card
    assert (card.task, card.aggregator.name) == ("risk", "bag-of-words")
    assert card.training["settings"]["recipes"] == ["mixup"]
    assert user.window.review.verdict.labels == ["lower risk", "higher risk", "uncertain"]


@pytest.mark.parametrize("method", ["max", "transmil"])
def test_the_window_explains_a_method_as_far_as_it_can(
    method, user, synthetic_cohort, node, tmp_path
):
    out, table = tmp_path / "m.safetensors", synthetic_cohort / "labels.csv"
    quick = {"encoder": "demo", "max_epochs": 1, "learning_rate": 1e-3}
    mil_viewer.train(table, slides=synthetic_cohort / "slides", method=method, out=out, **quick)
    user.drop(out)
    user.open(node)
    overlays, attention = user.window.overlays, user.window.layers.layers.buttons[1]
    assert overlays.ranked and user.result.verdict.confidence
    assert overlays.heatmap.source.legend.title.startswith("Estimated") == (method == "transmil")
    assert attention.isEnabled() == (method == "transmil") != bool(attention.toolTip())
    user.press("U")
    wait_until(lambda: overlays.heatmap.source.legend.title.startswith("Regional"))
    assert user.result.regional.sum(1) == pytest.approx(1)
