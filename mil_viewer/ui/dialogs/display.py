"""Brightness, contrast, gamma and rotation, with the slide changing behind as they move."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QSlider, QWidget

from mil_viewer.ui.canvas.navigator import Navigator
from mil_viewer.ui.canvas.tone import Tone
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.widgets import button, column, label, paragraph, row

TONES = ("brightness", "contrast", "gamma")


class DisplayDialog(QDialog):
    def __init__(self, overlays: OverlayState, navigator: Navigator, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Adjust the picture")
        self.setMinimumWidth(380)
        self._overlays, self._navigator = overlays, navigator
        self.sliders = {name: QSlider(Qt.Orientation.Horizontal) for name in (*TONES, "rotation")}
        form = QFormLayout()
        for name, slider in self.sliders.items():
            reach = 100 if name in TONES else 180
            slider.setRange(-reach, reach)
            slider.valueChanged.connect(partial(self._set, name))
            form.addRow(label(name.capitalize(), "muted"), slider)
        note = paragraph(
            "These change what you see and export, and never what the model reads.", "small"
        )
        buttons = row(button("Reset", self._reset), None, button("Close", self.accept, "primary"))
        self.setLayout(layout := column(form, note, buttons, spacing=12))
        layout.setContentsMargins(16, 16, 16, 16)
        navigator.moved.connect(self._refresh)
        self._refresh()

    def _set(self, name: str, value: int) -> None:
        if name in TONES:
            self._overlays.set_tone(replace(self._overlays.tone, **{name: value / 100}))
        else:
            self._navigator.go(replace(self._navigator.destination, angle=value % 360))

    def _reset(self) -> None:
        self._overlays.set_tone(Tone())
        self._navigator.set_upright()
        self._refresh()

    def _refresh(self) -> None:
        values = {name: 100 * getattr(self._overlays.tone, name) for name in TONES}
        values["rotation"] = 180 - (180 - self._navigator.destination.angle) % 360
        for name, slider in self.sliders.items():
            with QSignalBlocker(slider):
                slider.setValue(round(values[name]))
