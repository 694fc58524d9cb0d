"""Ask for a line of text."""

from collections.abc import Callable

from PySide6.QtWidgets import QInputDialog, QWidget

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
