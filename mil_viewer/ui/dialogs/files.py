"""File dialogs that do not block the event loop, so analysis goes on behind them."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

Chosen = Callable[[Path], None]


def present(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def ask_open_path(
    parent: QWidget, title: str, file_type: str, chosen: Chosen, folder: Path | None = None
) -> None:
    dialog = QFileDialog(parent, title, str(folder or ""), f"{file_type};;All files (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)

    def take(names: list[str]) -> None:
        """Given a typed path, Qt's own dialog also selects a namesake in the folder it shows."""
        shown = Path(dialog.directory().path())
        chosen(max(map(Path, names), key=lambda path: path.parent != shown))

    dialog.filesSelected.connect(take)
    present(dialog)


def ask_save_path(
    parent: QWidget, title: str, stem: str, suffixes: Mapping[str, str], chosen: Chosen
) -> None:
    """`suffixes` maps each file type to the suffix that a bare name is given."""
    dialog = QFileDialog(parent, title, "", ";;".join(suffixes))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(suffixes.values())))
    dialog.selectFile(stem)
    dialog.filterSelected.connect(lambda file_type: dialog.setDefaultSuffix(suffixes[file_type]))
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    present(dialog)


def ask_folder(parent: QWidget, title: str, chosen: Chosen) -> None:
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    present(dialog)
