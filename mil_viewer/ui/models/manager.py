"""The model manager: every model's card, and what can be done with it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QWidget

from mil_viewer.catalog import library
from mil_viewer.errors import MilViewerError, describe
from mil_viewer.ui.dialogs.files import ask_open_path, ask_save_path, present
from mil_viewer.ui.dialogs.sheets import card_items, table
from mil_viewer.ui.dialogs.text import confirm
from mil_viewer.ui.lists import LazyTable
from mil_viewer.ui.models.import_dialog import ImportDialog
from mil_viewer.ui.models.job import JobStrip
from mil_viewer.ui.models.listing import Listed, list_models, listed_file
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.widgets import Item, button, column, label, paragraph, row, scrolling

MODEL_FILES = f"Models (*{library.MODEL_SUFFIX})"
CONSENT = (
    "{} is a program, not just weights. Once it runs it can do anything that you can on this "
    "computer. Go on only if you trust its author."
)


class ModelManager(QDialog):
    changed = Signal()

    def __init__(
        self, analysis: AnalysisState, use: Callable[[Path], None], parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Models")
        self.resize(980, 620)
        self._analysis, self._use = analysis, use
        self.rows: list[Listed] = []
        self._place = 0
        self.table = LazyTable("Models", {"Model": None}, self._cells, row_height=62)
        self.table.setFixedWidth(310)
        self.table.chosen.connect(self._show)
        self.table.selectionModel().currentRowChanged.connect(
            lambda index: self._show(index.row()) if index.isValid() else None
        )
        self.page, self.job = scrolling(QWidget()), JobStrip()
        self.use = button("Use", lambda: self._use(self._path), "primary")
        self.download = button("Download", self._download, "primary")
        self.trust = button("Allow it to run…", self._trust)
        self.default = button("Set as default", self._set_default)
        self.share = button("Share…", self._share)
        self.remove = button("Remove…", self._remove)
        self.add = button("Add a model…", self._ask_model)
        self.bring = button("Import a checkpoint…", self.ask_checkpoint)
        actions = row(
            self.use, self.download, self.trust, self.default, self.share, None, self.remove
        )
        body = row(self.table, column(self.page, actions), spacing=20)
        footer = row(self.add, self.bring, None, button("Close", self.hide))
        layout = column(body, self.job, footer, spacing=12)
        layout.setContentsMargins(14, 16, 18, 14)
        self.setLayout(layout)
        analysis.model_changed.connect(self.read_again)
        self.job.changed.connect(self._enable)

    @property
    def current(self) -> Listed:
        return self.rows[self._place]

    def read_again(self, chosen: Path | None = None) -> None:
        name = chosen.stem if chosen else self.current.name if self.rows else ""
        self.rows = list_models()
        # A model that was opened from a file is listed while it is in use.
        if all(each.path != self._analysis.model_path for each in self.rows):
            self.rows.insert(0, listed_file(self._analysis.model_path))
        self._show(next((n for n, each in enumerate(self.rows) if each.name == name), 0))
        self.changed.emit()

    def import_checkpoint(self, path: Path) -> None:
        dialog = ImportDialog(path, self)
        dialog.imported.connect(self._installed)
        present(dialog)

    def shut_down(self) -> None:
        for job in self.findChildren(JobStrip):
            job.process.shut_down()
        self.hide()

    @property
    def _path(self) -> Path:
        assert self.current.path is not None
        return self.current.path

    def _cells(self, place: int) -> tuple[str]:
        return (self.rows[place].describe(self._analysis.model_path),)

    def _show(self, place: int) -> None:
        self._place = place
        self.table.show_rows(len(self.rows), place, reveal=True)
        page = QWidget()
        page.setLayout(column(*_page(self.current), None, spacing=14))
        self.page.setWidget(page)
        self._enable()

    def _enable(self) -> None:
        if not self.rows:
            return
        listed, is_idle = self.current, not self.job.process.is_running
        is_usable, is_installed = listed.card is not None, listed.name in library.installed_models()
        self.download.setText("Download…" if listed.published else "Download its encoder")
        for each, is_shown in {
            self.use: is_usable,
            self.download: listed.needs_download or listed.published is not None,
            self.trust: listed.card is not None and listed.card.runs_code,
            self.default: is_usable and is_installed and not listed.is_default,
            self.share: is_usable,
            self.remove: listed.is_removable and is_installed,
        }.items():
            each.setVisible(is_shown)
        self.use.setEnabled(listed.path != self._analysis.model_path)
        for each in (self.download, self.trust, self.remove):
            each.setEnabled(is_idle)

    def _attempt(self, action: Callable[[], object], said: str = "") -> None:
        try:
            action()
        except (MilViewerError, OSError) as error:
            self.job.complain(describe(error))
        else:
            self.job.tell(said)
            self.read_again()

    def _installed(self, path: Path) -> None:
        self.read_again(path)
        self._use(path)

    def _ask_model(self) -> None:
        def add(path: Path) -> None:
            self._attempt(lambda: self.read_again(library.add_model(path)))

        ask_open_path(self, "Add a model", MODEL_FILES, add)

    def ask_checkpoint(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in library.CHECKPOINT_SUFFIXES)
        types = f"CLAM or DSMIL checkpoints ({patterns})"
        ask_open_path(self, "Import a checkpoint", types, self.import_checkpoint)

    def _download(self) -> None:
        name = self.current.name
        if self.current.published is None:
            self.job.run("Downloading", ["download", str(self._path)], self._made_ready)
            return

        def fetch() -> None:
            out = library.path_for_new(name)
            arguments = ["import", "--trust-code", f"--out={out}", name]
            self.job.run("Downloading", arguments, partial(self._installed, out))

        confirm(self, CONSENT.format(name), "Download and run it", fetch)

    def _trust(self) -> None:
        allow = partial(self.job.run, "Preparing", ["trust", str(self._path)], self._made_ready)
        confirm(self, CONSENT.format(self.current.name), "Allow it to run", allow)

    def _made_ready(self) -> None:
        self.read_again()
        if self._analysis.problem:
            self._analysis.restart()

    def _set_default(self) -> None:
        self._attempt(partial(library.set_default_model, self.current.name))

    def _share(self) -> None:
        source = self._path

        def copy(out: Path) -> None:
            self._attempt(partial(library.copy_model, source, out), f"Saved {out}")

        ask_save_path(
            self, "Share the model", self.current.name, {MODEL_FILES: "safetensors"}, copy
        )

    def _remove(self) -> None:
        name, path = self.current.name, self._path

        def remove() -> None:
            library.remove_model(name)
            if path == self._analysis.chosen_model:
                self._use(library.find_model())

        question = f"Delete the model “{name}” from this computer? This cannot be undone."
        confirm(self, question, "Delete", partial(self._attempt, remove))


def _page(listed: Listed) -> list[Item]:
    if listed.card is not None:
        return card_items(listed.card)
    if listed.published is None:
        return [label(listed.name, "title"), paragraph(listed.problem, "notice")]
    facts = [
        ["For", listed.published.tissue],
        ["From", f"huggingface.co/{listed.published.repository}, in SpinPath's format"],
        ["Its publisher reports", listed.published.reported or "See its page"],
        ["Licence", listed.published.licence or "See its page"],
    ]
    return [label(listed.name, "title"), table(facts)]
