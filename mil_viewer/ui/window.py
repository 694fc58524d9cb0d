"""The main window: it wires the parts together and does nothing else."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from mil_viewer.store.settings import load_settings, settings_problem, update_settings
from mil_viewer.ui.actions import command_table
from mil_viewer.ui.annotate.editor import Editor
from mil_viewer.ui.annotate.panel import AnnotationsPanel
from mil_viewer.ui.canvas.view import SlideView
from mil_viewer.ui.compare import Mode, ViewArea
from mil_viewer.ui.docks import LEFT, RIGHT, Docks
from mil_viewer.ui.export.exporter import Exporter
from mil_viewer.ui.export.files import FileCommands
from mil_viewer.ui.menus import Menus
from mil_viewer.ui.panels.banner import Banner
from mil_viewer.ui.panels.concentration import ConcentrationPanel
from mil_viewer.ui.panels.findings import FindingsPanel
from mil_viewer.ui.panels.layers import LayersPanel
from mil_viewer.ui.panels.model_chooser import ModelChooser
from mil_viewer.ui.panels.prediction import PredictionPanel
from mil_viewer.ui.panels.ranking import RankingPanel
from mil_viewer.ui.panels.status_bar import StatusBar
from mil_viewer.ui.panels.tour import Tour
from mil_viewer.ui.panels.welcome import Welcome
from mil_viewer.ui.prompts import Prompts
from mil_viewer.ui.safety import Safety
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.state.desk import Desk
from mil_viewer.ui.state.findings_state import FindingsState
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.state.place_state import PlaceState
from mil_viewer.ui.state.probe_state import ProbeState
from mil_viewer.ui.state.slide_state import SlideState
from mil_viewer.ui.theme import RESOURCES, apply_theme, current_theme_name
from mil_viewer.ui.widgets import column, label
from mil_viewer.ui.workers.inference import Priority
from mil_viewer.ui.workers.thumbnails import Thumbnails
from mil_viewer.ui.worklist.lookahead import Lookahead
from mil_viewer.ui.worklist.panel import WorklistPanel
from mil_viewer.ui.worklist.state import WorklistState

SCREEN_SHARE, WHOLE_TOOLBAR = 0.9, QSize(1280, 0)


class MainWindow(QMainWindow):
    def __init__(self, model_path: Path | None = None) -> None:
        super().__init__()
        apply_theme(load_settings().theme)
        self.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
        self.setAcceptDrops(True)
        self._is_closed = False
        self._build_state(model_path)
        self._build_centre()
        self._build_docks()
        self.status = StatusBar(self.slides, self.view)
        self.setStatusBar(self.status)
        self.menus = Menus(self, command_table(self))
        self.menus.add_list("&File", 0, "Open recent", self.prompts.recent_slides)
        self.menus.add_list("&View", 1, "Bookmarks", self.prompts.bookmarks)
        self.model_chooser = ModelChooser(self.analysis, self.prompts.use_model)
        self.menus.add_at_right(label("Model  ", "muted"), self.model_chooser)
        self._connect()
        if not self.docks.restore():
            screen = self.screen().availableSize()
            self.resize((screen * SCREEN_SHARE).expandedTo(WHOLE_TOOLBAR).boundedTo(screen))
        self._follow_slide()
        QTimer.singleShot(0, self, self.menus.paint_icons)
        if problem := settings_problem():
            self.banner.show_problem(problem)

    def toggle_theme(self) -> None:
        apply_theme("light" if current_theme_name() == "dark" else "dark")
        update_settings(theme=current_theme_name())
        self.menus.paint_icons()

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        first = next(url for url in event.mimeData().urls() if url.isLocalFile())
        self.prompts.open_any(Path(first.toLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._is_closed:
            return
        if not self.safety.may_close():
            event.ignore()
            return
        self._is_closed = True
        self.docks.save()
        self.hide()  # An import of torch cannot be interrupted, and need not be watched.
        self.area.set_mode(Mode.OFF)
        self.prompts.shut_down()
        for pool in (self.exporter.background, self.slide_list.background):
            pool.shut_down()
        for part in (self.worklist, self.slides, self.analysis, self._thumbnails, self.desk):
            part.shut_down()

    def _build_state(self, model_path: Path | None) -> None:
        self.desk = Desk(self)
        self.slides = SlideState(self.desk, self)
        self.safety = Safety(self.slides, self)
        self.analysis = AnalysisState(self.slides, model_path, Priority.OPEN_SLIDE, self)
        self.findings = FindingsState(self.analysis, self)
        self.overlays = OverlayState(self.analysis, self, self.findings)
        self.worklist = WorklistState(self.analysis, self)
        self._thumbnails = Thumbnails(self.slides, self)
        self.view = SlideView(self.slides, self.overlays, self)
        Lookahead(self.worklist, self.view)
        navigator = self.view.navigator
        self.editor = Editor(self.overlays, navigator, self)
        self.view.use_editor(self.editor)
        self.place = PlaceState(self.slides, navigator, self)
        self.probes = ProbeState(self.overlays, navigator, self)
        self.exporter = Exporter(self.slides, self.overlays, navigator, self)
        self.prompts, self.files = Prompts(self), FileCommands(self)

    def _build_centre(self) -> None:
        prompts = self.prompts
        self.banner, self.tour = Banner(), Tour(self.overlays)
        self.welcome = Welcome(
            prompts.open_slide, prompts.open_folder, prompts.open_demo, prompts.open_any
        )
        self.area = ViewArea(self.view, self.overlays)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.area)
        centre, layout = QWidget(), column(self.banner, self.tour, self._pages, spacing=0)
        layout.setStretchFactor(self._pages, 1)
        centre.setLayout(layout)
        self.setCentralWidget(centre)

    def _build_docks(self) -> None:
        prompts = self.prompts
        self.prediction = PredictionPanel(
            self.analysis,
            self.view.navigator,
            prompts.set_scale,
            prompts.show_card,
            prompts.manage_models,
        )
        self.layers = LayersPanel(self.overlays, self.probes.map_regions)
        self.slide_list = WorklistPanel(self.worklist, prompts.open_folder)
        self.review = FindingsPanel(self.findings)
        self.ranking = RankingPanel(self.overlays, self._thumbnails, self.probes.find_similar)
        self.annotations = AnnotationsPanel(self.overlays, self.editor)
        self.concentration = ConcentrationPanel(self.analysis)
        self.docks = Docks(self)
        self.docks.add("Prediction", self.prediction, LEFT, 0.45)
        self.docks.add("Layers", self.layers, LEFT, 0.42)
        tabs = {"Slides": self.slide_list, "Review": self.review, "Ranking": self.ranking}
        self.docks.add_tabs({**tabs, "Annotations": self.annotations}, RIGHT, 0.6)
        self.docks.add("Attention curve", self.concentration, RIGHT, 0.3, wanted=False)
        self.docks.bring_forward("Ranking")

    def _connect(self) -> None:
        slides, docks = self.slides, self.docks
        slides.changed.connect(self._follow_slide)
        slides.opening.connect(self.banner.hide)
        self.worklist.opened.connect(self._follow_slide)
        self.place.traced.connect(self.view.minimap.show_trace)
        self.findings.fly_requested.connect(self.view.navigator.fly_to)
        self.editor.text_wanted.connect(self.prompts.write_text)
        self.editor.changed.connect(lambda: self.status.show_tool(self.editor.tool))
        self.review.verdict.note.returnPressed.connect(self.view.setFocus)
        for part in (
            slides,
            self.exporter,
            self.worklist,
            self.probes,
            self.area,
            self.desk.writer,
        ):
            part.failed.connect(self.banner.show_problem)
        for said in (self.exporter.finished, self.probes.said):
            said.connect(self.status.say)
        self.worklist.opened.connect(lambda: docks.bring_forward("Slides"))
        self.findings.fly_requested.connect(lambda: docks.bring_forward("Review"))
        self.editor.drawn.connect(lambda: docks.bring_forward("Annotations"))
        self.overlays.selection_changed.connect(
            lambda: None if self.overlays.selected is None else docks.bring_forward("Ranking")
        )
        for changed in (
            *(slides.changed, self.analysis.progressed, self.overlays.changed, self.editor.changed),
            self.desk.features_changed,
            *(self.worklist.opened, self.area.changed, slides.review.history.indexChanged),
        ):
            changed.connect(self.menus.refresh)

    def _follow_slide(self) -> None:
        slide = self.slides.slide
        self.setWindowTitle(f"{slide.path.name} – MIL Viewer" if slide else "MIL Viewer")
        self._pages.setCurrentWidget(self.area if slide else self.welcome)
        self.docks.show(slide is not None or bool(self.worklist.items))
        self.view.setFocus()
