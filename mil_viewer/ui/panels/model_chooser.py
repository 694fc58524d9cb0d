"""The toolbar's list of models."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QComboBox

from mil_viewer.catalog.library import installed_models
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.widgets import show_choices


class ModelChooser(QComboBox):
    def __init__(self, analysis: AnalysisState, use: Callable[[Path], None]) -> None:
        super().__init__()
        self.setAccessibleName("Model")
        self.setMinimumWidth(125)
        self._analysis, self._use = analysis, use
        self._paths: list[Path] = []
        self.activated.connect(self._choose)
        analysis.model_changed.connect(self.refresh)
        self.refresh()

    def _choose(self, index: int) -> None:
        self._use(self._paths[index])
        self.refresh()

    def refresh(self) -> None:
        current = self._analysis.model_path
        opened = (path for path in self._paths if path.exists())
        self._paths = list(dict.fromkeys([*installed_models().values(), *opened, current]))
        show_choices(self, (path.stem for path in self._paths), self._paths.index(current))
