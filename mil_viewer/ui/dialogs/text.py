"""Ask for a line of text, or for a yes."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMessageBox, QWidget

from mil_viewer.ui.dialogs.files import present


def ask_text(
    parent: QWidget, title: str, prompt: str, start: str, given: Callable[[str], None]
) -> None:
    dialog = QInputDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setLabelText(prompt)
    dialog.setTextValue(start)
    dialog.resize(380, dialog.height())
    dialog.textValueSelected.connect(lambda text: given(text.strip()) if text.strip() else None)
    present(dialog)


def confirm(parent: QWidget, question: str, yes: str, agreed: Callable[[], None]) -> None:
    """Enter and Escape both say no."""
    box = QMessageBox(QMessageBox.Icon.Warning, "MIL Viewer", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.addButton(yes, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: agreed())
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    present(box)
