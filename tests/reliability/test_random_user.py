import gc
import random
import shutil
from collections import Counter

import others
import torch
from driver import LEFT, PLAIN, pause
from PySide6.QtCore import QCoreApplication, QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QInputDialog,
    QLineEdit,
    QSlider,
    QTableView,
)
from samples import with_corrupt_tile

from mil_viewer.catalog.library import find_model
from mil_viewer.review.saved import ReviewFile
from mil_viewer.store.cache_limit import clear_cache
from mil_viewer.ui.dialogs.scale import ScaleDialog

ACTIONS = 2000
LEFT_ALONE = ("Quit", "Open the demo slide", "Take the tour", "Full screen", "Light theme")
"""The first ends the test, and the others take seconds each."""


class RandomUser:
    def __init__(self, user, slides, seed):
        self.user, self.window, self.slides = user, user.window, slides
        self.model = user.window.analysis.model_path
        self.rng = random.Random(seed)

    def act(self):
        kinds = self.command, self.drag, self.click, self.wheel, self.control, self.open
        self.rng.choices(kinds, (40, 18, 12, 6, 22, 2))[0]()
        pause(0)
        for dialog in self.window.findChildren(QDialog):
            if dialog.isVisible():
                self.answer(dialog)

    def place(self):
        view = self.user.view
        return QPoint(self.rng.randrange(view.width()), self.rng.randrange(view.height()))

    def command(self):
        offered = [
            a for a in self.window.menus.actions if a.isEnabled() and a.text() not in LEFT_ALONE
        ]
        self.rng.choice(offered).trigger()

    def drag(self):
        self.user.drag(*(self.place() for _ in range(self.rng.randint(2, 4))))

    def click(self):
        press = self.rng.choice((QTest.mouseClick, QTest.mouseClick, QTest.mouseDClick))
        press(self.user.view, LEFT, PLAIN, self.place())

    def wheel(self):
        self.user.scroll(self.place(), self.rng.randint(-6, 6))

    def control(self):
        kind = self.rng.choice((QAbstractButton, QComboBox, QSlider, QTableView, QLineEdit))
        self.window.docks.bring_forward(
            self.rng.choice(("Slides", "Review", "Ranking", "Annotations"))
        )
        usable = [w for w in self.window.findChildren(kind) if w.isVisible() and w.isEnabled()]
        if (
            not (widget := self.rng.choice(usable or [None]))
            or widget is self.window.welcome.demo_button
        ):
            return
        if kind is QAbstractButton:
            widget.click()
        elif kind is QTableView:
            self.user.click(widget.viewport(), QPoint(30, self.rng.randrange(120)))
        elif kind is QLineEdit:
            self.user.type_line(widget, self.rng.choice(("a", "<b>", "=1")))
        else:
            QTest.keyClick(
                widget, self.rng.choice((Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_End))
            )

    def open(self):
        clear_cache()
        self.user.drop(self.rng.choice(self.slides))

    def answer(self, dialog):
        is_question = isinstance(dialog, QInputDialog | ScaleDialog)
        if is_question and self.rng.random() < 0.5:
            dialog.findChild(QLineEdit).selectAll()
            self.user.type_line(dialog.findChild(QLineEdit), "0.5")
        dialog.reject()

    def come_to_rest(self):
        window = self.window
        window.area.set_mode(type(window.area.mode).OFF)
        window.desk.set(blind=False)
        window.prompts.use_model(self.model)
        for dialog in (window.prompts.manage_models, window.prompts.train):
            dialog()
        window.prompts.manager.read_again(find_model("demo"))
        window.prompts.manager.hide()
        window.prompts.training.hide()
        window.docks.wanted = True
        if not window.docks.is_wanted("Attention curve"):
            window.docks.toggle_one("Attention curve")
        for slide in self.slides[2::-1]:  # So that the welcome screen lists them all.
            window.slides.close()
            self.user.open(slide, analysed=False)
        window.slides.close()
        self.user.open(self.slides[0], analysed=False)
        pause(300)
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        return Counter(
            f"{type(each).__name__} in {type(each.parent()).__name__}"
            for each in QApplication.allWidgets()
        )


def test_a_random_user_raises_nothing_and_leaks_nothing(
    user, cli, node, healthy_node, tmp_path, tally
):
    tally("Random actions in the window", ACTIONS)
    (day := tmp_path / "day").mkdir()
    slides = [shutil.copy(path, day / path.name) for path in (node, healthy_node)]
    slides += [with_corrupt_tile(node, day / "holed.tiff", 500, 500, level=1), day]
    torch.save(
        others.dsmil(user.window.analysis.card.aggregator.feature_width, 2), tmp_path / "d.pt"
    )
    facts = (
        "--classes",
        "a,b",
        "--encoder",
        "demo",
        "--patch-um",
        64,
        "--out",
        tmp_path / "d.safetensors",
    )
    assert cli("models", "import", tmp_path / "d.pt", *facts)[0] == 0
    user.drop(tmp_path / "d.safetensors")
    random_user = RandomUser(user, slides, seed=0)
    while_analysing = 0
    widgets = random_user.come_to_rest()
    for _ in range(ACTIONS):
        while_analysing += user.window.analysis.is_running
        random_user.act()
    leaked = random_user.come_to_rest() - widgets
    assert not leaked
    assert while_analysing > ACTIONS / 20
    slide, shown = user.window.slides.slide, user.window.slides.review.review.shapes
    assert user.window.desk.writer.flush()
    assert shown and set(ReviewFile(slide.fingerprint).load().shapes) == set(shown)
