"""A strip above the slide for a problem: it stays until dismissed, and blocks nothing."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from mil_viewer.ui.widgets import IconLabel, button, paragraph, row


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.message = paragraph()
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = row(IconLabel("alert", 20), self.message, button("Dismiss", self.hide, "link"))
        layout.setContentsMargins(14, 8, 14, 8)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.hide()

    def show_problem(self, message: str) -> None:
        self.message.setText(message)
        self.show()
