import shutil

import numpy as np
from driver import wait_until
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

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
