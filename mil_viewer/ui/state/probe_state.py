"""Ask the model about the analysed slide: which patches are like this one, and a finer map."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from mil_viewer.analysis.steering import Steering
from mil_viewer.arrays import Floats
from mil_viewer.errors import describe
from mil_viewer.explain.finer import FinerMap, overlapping_patches
from mil_viewer.explain.layers import Layer
from mil_viewer.ui.canvas.navigator import Navigator
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.workers.inference import Post, Priority, Request

if TYPE_CHECKING:
    from mil_viewer.model.model import Model

SETTLE_MS = 250


class ProbeState(QObject):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, overlays: OverlayState, navigator: Navigator, parent: QObject) -> None:
        super().__init__(parent)
        self._overlays, self._analysis, self._navigator = overlays, overlays.analysis, navigator
        self._steerings: dict[str, Steering] = {}
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self._refine)
        navigator.moved.connect(self._settle.start)
        overlays.refining_changed.connect(self._settle.start)
        self._analysis.result_changed.connect(self._follow_result)

    def find_similar(self) -> None:
        plan = self._analysis.plan
        result = self._analysis.result
        patch = self._overlays.selected
        if plan is None or result is None or patch is None or not result.is_complete:
            return

        def work(model: "Model", steering: Steering) -> Floats:
            from mil_viewer.analysis.probes import similarity_to

            return similarity_to(patch, plan, result, model, steering)

        def done(similarity: Floats) -> None:
            self._analysis.add_layer(similarity=similarity)
            self._overlays.show_layer(Layer.SIMILARITY)
            self._overlays.rank(Layer.SIMILARITY, against=False)

        self._ask("Finding similar patches…", work, done)

    def map_regions(self) -> None:
        plan, result = self._analysis.plan, self._analysis.result
        if plan is None or result is None or not result.is_complete:
            return

        def work(model: "Model", steering: Steering) -> Floats:
            from mil_viewer.analysis.probes import regional_map

            return regional_map(plan, result, model, steering)

        def done(regional: Floats) -> None:
            self._analysis.add_layer(regional=regional)
            self._overlays.show_layer(Layer.REGIONAL)

        if result.regional is None:
            self._ask("Predicting each neighbourhood…", work, done)
        else:
            self._overlays.show_layer(Layer.REGIONAL)

    def _refine(self) -> None:
        slide, result = self._analysis.slides.slide, self._analysis.result
        if not self._overlays.refining or slide is None or result is None or not result.is_complete:
            return
        if self._analysis.plan and self._analysis.plan.stored:
            self.said.emit("The finer map encodes patches, so it is off for features from files")
            return
        patches = overlapping_patches(result, self._navigator.camera.region)
        if patches is None:
            self._overlays.show_finer(None)
            self.said.emit("Zoom in on tissue for the finer map")
            return

        def work(model: "Model", steering: Steering) -> FinerMap:
            from mil_viewer.analysis.probes import refine

            return refine(patches, slide, result, model, steering)

        self._ask("Refining the map…", work, self._overlays.show_finer)

    def _ask(
        self, question: str, work: Callable[["Model", Steering], Any], done: Callable[[Any], None]
    ) -> None:
        if question in self._steerings:
            self._steerings[question].cancelled = True
        steering = self._steerings[question] = Steering()

        def run(model: "Model", post: Post) -> Any:
            answer = work(model, steering)
            post(self.said.emit, "")
            return answer

        def fail(error: BaseException) -> None:
            self.failed.emit(describe(error))

        self.said.emit(question)
        model = self._analysis.model_path, self._analysis.card
        request = Request(Priority.QUESTION, *model, steering, run, done, fail)
        self._analysis.slides.desk.inference.submit(request)

    def _follow_result(self) -> None:
        if self._analysis.result is None:
            for steering in self._steerings.values():
                steering.cancelled = True
        self._settle.start()
