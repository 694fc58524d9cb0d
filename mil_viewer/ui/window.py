"""The main window: it wires the parts together and does nothing else."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from mil_viewer.store.settings import load_settings, update_settings
from mil_viewer.ui.actions import command_table
from mil_viewer.ui.canvas.view import SlideView
from mil_viewer.ui.docks import Docks
from mil_viewer.ui.export.exporter import Exporter
from mil_viewer.ui.menus import Menus
from mil_viewer.ui.panels.banner import Banner
from mil_viewer.ui.panels.concentration import ConcentrationPanel
from mil_viewer.ui.panels.layers import LayersPanel
from mil_viewer.ui.panels.model_chooser import ModelChooser
from mil_viewer.ui.panels.prediction import PredictionPanel
from mil_viewer.ui.panels.ranking import RankingPanel
from mil_viewer.ui.panels.status_bar import StatusBar
from mil_viewer.ui.panels.welcome import Welcome
from mil_viewer.ui.prompts import Prompts
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.state.slide_state import SlideState
from mil_viewer.ui.theme import RESOURCES, apply_theme, current_theme_name
from mil_viewer.ui.widgets import column, label
from mil_viewer.ui.workers.thumbnails import Thumbnails

MESSAGE_MS = 8000


class MainWindow(QMainWindow):
    def __init__(self, model_path: Path | None = None) -> None:
        super().__init__()
        apply_theme(load_settings().theme)
        self.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
        self.setAcceptDrops(True)
        self.slides = SlideState(self)
        self.analysis = AnalysisState(self.slides, model_path, self)
        self.overlays = OverlayState(self.analysis, self)
        self._thumbnails = Thumbnails(self.slides, self)
        self.view = SlideView(self.slides, self.overlays, self)
        self.exporter = Exporter(self.slides, self.overlays, self.view.navigator, self)
        self.prompts = Prompts(self)
        self._build_centre()
        self._build_docks()
        self.status = StatusBar(self.slides, self.view)
        self.setStatusBar(self.status)
        self.menus = Menus(self, command_table(self), self.slides.open)
        self.model_chooser = ModelChooser(self.analysis, self.prompts.use_model)
        self.menus.add_at_right(label("Model  ", "muted"), self.model_chooser)
        self._connect()
        self._follow_slide()
        QTimer.singleShot(0, self, self.menus.paint_icons)

    def toggle_theme(self) -> None:
        apply_theme("light" if current_theme_name() == "dark" else "dark")
        update_settings(theme=current_theme_name())
        self.menus.paint_icons()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        first = next(url for url in event.mimeData().urls() if url.isLocalFile())
        self.slides.open(Path(first.toLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.hide()  # An import of torch cannot be interrupted, and need not be watched.
        if not self.analysis.is_shut_down:
            if self.prompts.training is not None:
                self.prompts.training.shut_down()
            self.exporter.background.shut_down()
            self.slides.shut_down()
            self.analysis.shut_down()
            self._thumbnails.shut_down()

    def _build_centre(self) -> None:
        self.banner = Banner()
        self.welcome = Welcome(self.prompts.open_slide, self.prompts.open_demo, self.slides.open)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.view)
        centre, layout = QWidget(), column(self.banner, self._pages, spacing=0)
        layout.setStretch(1, 1)
        centre.setLayout(layout)
        self.setCentralWidget(centre)

    def _build_docks(self) -> None:
        self.prediction = PredictionPanel(
            self.analysis, self.view.navigator, self.prompts.set_scale, self.prompts.show_card
        )
        self.layers = LayersPanel(self.overlays)
        self.ranking = RankingPanel(self.overlays, self._thumbnails)
        self.docks = Docks(self)
        left, right = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
        self.docks.add("Prediction", self.prediction, left, 0.52)
        self.docks.add("Layers", self.layers, left, 0.48)
        self.docks.add("Ranking", self.ranking, right, 0.68)
        self.concentration = ConcentrationPanel(self.analysis)
        self.docks.add("Attention curve", self.concentration, right, 0.32, wanted=False)

    def _connect(self) -> None:
        self.slides.changed.connect(self._follow_slide)
        self.slides.opening.connect(self.banner.hide)
        self.slides.failed.connect(self.banner.show_problem)
        self.exporter.failed.connect(self.banner.show_problem)
        self.exporter.finished.connect(lambda text: self.status.showMessage(text, MESSAGE_MS))
        for signal in (self.slides.changed, self.analysis.progressed, self.overlays.changed):
            signal.connect(self.menus.refresh)

    def _follow_slide(self) -> None:
        slide = self.slides.slide
        self.setWindowTitle(f"{slide.path.name} – MIL Viewer" if slide else "MIL Viewer")
        self._pages.setCurrentWidget(self.view if slide else self.welcome)
        self.docks.follow(slide is not None)
        self.view.setFocus()
