from dataclasses import replace

import numpy as np
import others
import torch
from driver import pause, wait_until
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

import mil_viewer
from mil_viewer.catalog.library import default_model, find_model, installed_models, read_card
from mil_viewer.catalog.published import MODELS
from mil_viewer.explain.layers import Layer
from mil_viewer.model.encoder import Encoder
from mil_viewer.ui.models.import_dialog import ImportDialog
from mil_viewer.ui.models.manager import ModelManager
from mil_viewer.ui.state.analysis_state import Stage


def choose(user, manager, name):
    index = manager.table.model().index([row.name for row in manager.rows].index(name), 0)
    user.click(manager.table.viewport(), manager.table.visualRect(index).center())


def agree(user):
    box = user.dialog(QMessageBox)
    user.click(next(each for each in box.buttons() if each is not box.defaultButton()))


def test_a_dropped_checkpoint_is_imported_and_reads_a_folder_of_features(hub, user, node, tmp_path):
    weights, forward = others.clam(1024, 2, multi=True)
    torch.save(weights, tmp_path / "s_0_checkpoint.pt")
    user.open(node)
    user.drop(tmp_path / "s_0_checkpoint.pt")
    dialog = user.dialog(ImportDialog)
    wait_until(lambda: dialog.classes and not dialog.job.process.is_running)
    assert "CLAM-MB" in dialog.found.text() and dialog.encoder.findText("virchow2") < 0
    for field, text in zip(
        (*dialog.classes, dialog.patch_um), ("LUAD", "LSCC", "128"), strict=True
    ):
        QTest.keyClicks(field, text)
    assert not dialog.start.isEnabled()
    dialog.encoder.setCurrentText("uni")
    user.click(dialog.start)
    wait_until(lambda: user.window.analysis.stage is Stage.NEEDS_MANAGER)
    assert user.window.prediction.manager_button.isVisible() and not hub.asked
    manager = user.dialog(ModelManager)
    assert manager.download.isVisible()
    manager.hide()

    features = np.random.default_rng(0).normal(size=(20, 1024)).astype(np.float32)
    coords = others.lattice(5, 4, start=(777, 555))
    others.write_h5(tmp_path / "f" / "node.h5", features=features, coords=coords)
    user.command("use features")
    user.choose_file(tmp_path / "f")
    wait_until(lambda: user.result)
    assert np.allclose(user.result.logits, forward(features)[0], atol=1e-4)
    assert "Encoder unverified" in user.window.prediction.provisional.text()
    user.settle()
    user.click(user.view, user.point(800, 580))
    assert user.result.patches.rect(user.window.overlays.selected)[:2] == (777, 555)
    user.press("Ctrl+F")
    wait_until(lambda: user.result.similarity is not None)
    user.press("A")
    assert user.window.layers.classes.isEnabled() and not hub.asked


def test_models_are_added_made_default_shared_and_removed(user, node, tmp_path, monkeypatch):
    user.open(node)
    twin = mil_viewer.load_model("demo").revised(name="twin")
    twin.save(tmp_path / "twin.safetensors")
    encoded = []
    monkeypatch.setattr(Encoder, "_encode", lambda _, pixels: encoded.append(pixels))
    user.press("Ctrl+M")
    manager = user.dialog(ModelManager)
    assert not manager.remove.isVisible()
    user.click(manager.add)
    user.choose_file(tmp_path / "twin.safetensors")
    wait_until(lambda: manager.current.name == "twin")
    user.click(manager.use)
    wait_until(lambda: user.result and user.result.card.name == "twin")
    assert not encoded and user.window.model_chooser.currentText() == "twin"
    user.click(manager.default)
    assert default_model() == "twin" and mil_viewer.load_model().card.name == "twin"
    user.click(manager.share)
    user.save_as(tmp_path / "for a colleague.safetensors")
    assert read_card(tmp_path / "for a colleague.safetensors") == twin.card
    monkeypatch.delattr(Encoder, "_encode")
    user.window.slides.close()
    user.click(manager.remove)
    agree(user)
    assert "twin" not in installed_models() and user.window.analysis.model_path == find_model()


def test_a_published_model_is_downloaded_only_after_consent(hub, user):
    name = "camelyon16-metastasis"
    others.spinpath(hub.folder / MODELS[name].repository)
    user.press("Ctrl+M")
    manager = user.dialog(ModelManager)
    choose(user, manager, name)
    user.click(manager.download)
    user.click(user.dialog(QMessageBox).defaultButton())
    pause(50)
    assert not hub.asked and not manager.job.process.is_running
    events = []
    manager.job.process.reported.connect(events.append)
    user.click(manager.download)
    agree(user)
    wait_until(lambda: user.window.analysis.card.name == name)
    assert {"event": "share", "share": 1} in events
    assert "kaczmarj/CTransPath could not be downloaded" in manager.job.text.text()


def test_a_layer_that_the_model_lacks_is_disabled_with_the_reason(user, node, tmp_path):
    user.open(node)
    user.press("A")
    user.window.analysis._updated(replace(user.result, attention_logits=None))
    attention = user.window.layers.layers.buttons[1]
    assert not attention.isEnabled() and "does not weigh" in attention.toolTip()
    user.press("A")
    assert user.window.overlays.style.layer is Layer.SHAPLEY
