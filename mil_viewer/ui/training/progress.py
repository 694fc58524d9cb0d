"""A run as it goes, and as it ends."""

from pathlib import Path
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QProgressBar, QWidget

from mil_viewer.ui.plots import Plot
from mil_viewer.ui.theme import current_theme
from mil_viewer.ui.widgets import column, label, paragraph, restyle, row, say
from mil_viewer.wording import count


class TrainingProgress(QWidget):
    slide_chosen = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        self.epochs: list[dict[str, Any]] = []
        self._stage_lines: list[Any] = []
        self.headline, self.detail = paragraph(role="headline"), paragraph(role="small")
        self.notes = paragraph(role="notice")
        self.bar = QProgressBar(textVisible=False)
        self.losses, self.auc = Plot("Epoch", "negative", "positive"), Plot("Epoch", "positive")
        self.auc.graph.setLimits(yMin=-0.01, yMax=1.01)
        training, validation = label("Training loss", "small"), label("Validation loss", "small")
        restyle(training, "tone", "negative")
        restyle(validation, "tone", "positive")
        self._figure = label("Validation AUC", "small")
        plots = row(
            column(row(training, validation, None, spacing=14), self.losses),
            column(self._figure, self.auc),
        )
        plots.setStretch(0, 3)
        plots.setStretch(1, 2)
        self.mistakes_title = label(role="heading")
        self.mistakes = QListWidget()
        self.mistakes.setMaximumHeight(100)
        self.mistakes.itemClicked.connect(self._open)
        self.mistakes.itemActivated.connect(self._open)
        texts = self.headline, self.detail, self.notes
        layout = column(*texts, self.bar, plots, self.mistakes_title, self.mistakes)
        layout.setStretchFactor(plots, 1)
        self.setLayout(layout)

    def begin(self) -> None:
        self.epochs.clear()
        for line in self._stage_lines:
            self.losses.graph.removeItem(line)
        self._stage_lines.clear()
        self._draw()
        self.mistakes.clear()
        for widget in (self.notes, self.mistakes_title, self.mistakes):
            widget.hide()
        self.announce("Starting…", "You can keep using the viewer meanwhile.")
        self.bar.setRange(0, 0)
        self.bar.show()

    def announce(self, headline: str, detail: str) -> None:
        self.headline.setText(headline)
        self.detail.setText(detail)

    def follow(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "slide":
                self.announce("Reading slide {done} of {total}".format(**event), event["text"])
                self.bar.setRange(0, event["total"])
                self.bar.setValue(event["done"])
            case "epoch":
                self._add_epoch(event)
            case "note":
                self.detail.setText(event["text"])
            case "done":
                self._show_outcome(event["metrics"], event["text"])

    def _add_epoch(self, epoch: dict[str, Any]) -> None:
        stage = epoch["round"], epoch["pseudo_bags"]
        previous = self.epochs[-1] if self.epochs else epoch
        if stage != (previous["round"], previous["pseudo_bags"]):
            text = f"M {stage[1]}" if stage[0] == previous["round"] else f"round {stage[0]}"
            theme = current_theme()
            height = 0.95 - 0.08 * (len(self._stage_lines) % 3)
            options = {"position": height, "color": theme.muted, "anchors": [(0, 0.5)] * 2}
            line = pg.InfiniteLine(
                epoch["number"] - 0.5, pen=theme.border, label=text, labelOpts=options
            )
            self.losses.graph.addItem(line)
            self._stage_lines.append(line)
        self.epochs.append(epoch)
        self._figure.setText(f"Validation {epoch['figure']}")
        dealing = f"Round {stage[0]}, M = {count(stage[1], 'pseudo bag')} a slide"
        self.announce(
            dealing if epoch["deals"] else "Training",
            "Epoch {number}: validation {figure} {valid_auc:.3f}".format(**epoch),
        )
        self.bar.setRange(0, 0)
        self._draw()

    def _draw(self) -> None:
        numbers = [epoch["number"] for epoch in self.epochs]
        for curve, name in (
            (self.losses.curves["negative"], "train_loss"),
            (self.losses.curves["positive"], "valid_loss"),
            (self.auc.curves["positive"], "valid_auc"),
        ):
            curve.setData(numbers, [epoch[name] for epoch in self.epochs])

    def _show_outcome(self, metrics: dict[str, Any], text: str) -> None:
        lines = (
            " ".join(line.split()) for line in text.splitlines() if line not in metrics["notices"]
        )
        self.announce("The model is ready, and in use", "\n".join(lines))
        say(self.notes, "\n".join([*metrics["notices"], *list(metrics["failed"].values())[:3]]))
        wrong = metrics["misclassified"]
        title = f"{count(len(wrong), 'slide')} misclassified; click to open"
        none = "None of those slides was misclassified" if "auc" in metrics else ""
        say(self.mistakes_title, title if wrong else none)
        for mistake in wrong:
            item = QListWidgetItem(
                "{slide_id}: labelled {label}, called {likeliest}".format(**mistake)
            )
            item.setData(Qt.ItemDataRole.UserRole, mistake["path"])
            self.mistakes.addItem(item)
        self.mistakes.setVisible(bool(wrong))

    def _open(self, item: QListWidgetItem) -> None:
        self.slide_chosen.emit(Path(item.data(Qt.ItemDataRole.UserRole)))
