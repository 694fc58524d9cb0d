"""What is drawn over the tissue: the heatmap, the ranked patches and the selected one."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from mil_viewer.arrays import Mask
from mil_viewer.cohort.truth import lesion_patches
from mil_viewer.explain.finer import FinerMap
from mil_viewer.explain.heatmap import HeatmapStyle, finer_heatmap
from mil_viewer.explain.layers import MEASURES, Layer, format_value, has_layer, layer_title, measure
from mil_viewer.explain.ranking import rank_of, top_patches
from mil_viewer.slide.geometry import Rect
from mil_viewer.ui.canvas.overlay import (
    DEFAULT_OPACITY,
    NEUTRAL,
    NUMBERED,
    Overlay,
    PreparedHeatmap,
    finding_layer,
    heatmap_for,
)
from mil_viewer.ui.canvas.shape_layer import ShapeLayer
from mil_viewer.ui.canvas.tone import Tone
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.state.findings_state import FindingsState

RANKED = 30


class OverlayState(QObject):
    changed = Signal()
    ranking_changed = Signal()
    selection_changed = Signal()
    refining_changed = Signal()
    fly_requested = Signal(object)

    def __init__(
        self, analysis: AnalysisState, parent: QObject, findings: FindingsState | None = None
    ) -> None:
        super().__init__(parent)
        self.analysis = analysis
        self.style = HeatmapStyle(class_index=analysis.card.positive_classes[0])
        self.opacity = DEFAULT_OPACITY
        self.hidden = False
        self.numbered = True
        self.rank_by = Layer.SHAPLEY
        self.against = False
        self.ranked: list[int] = []
        self.heatmap = heatmap_for(self.style, None, None)
        self.tone, self.refining = NEUTRAL, False
        self.annotations, self._outlines = ShapeLayer([]), ShapeLayer([])
        self._findings = findings
        self._finer: FinerMap | None = None
        self._finer_heatmap: PreparedHeatmap | None = None
        self._annotated_from: tuple[object, ...] = ()
        self._annotated: Mask | None = None
        self._class_was_chosen = False
        # A place, not an index: indices shift as a provisional result grows.
        self._selected_point: tuple[float, float] | None = None
        analysis.result_changed.connect(self._follow_result)
        analysis.model_changed.connect(self._follow_model)
        analysis.slides.review.shapes_changed.connect(self._follow_shapes)
        if findings is not None:
            findings.changed.connect(self._follow_findings)
        self._follow_shapes()
        self._follow_result()

    @property
    def selected(self) -> int | None:
        result, point = self.analysis.result, self._selected_point
        return result.patch_map.patch_at(*point) if result and point else None

    @property
    def overlay(self) -> Overlay:
        result, selected = self.analysis.result, self.selected
        if self.hidden:
            return Overlay(tone=self.tone)
        numbered = self.ranked[:NUMBERED] if self.numbered else []
        return Overlay(
            self.heatmap,
            self.opacity,
            tuple(map(result.patches.rect, numbered)) if result else (),
            result.patches.rect(selected) if result and selected is not None else None,
            self._outlines,
            self.annotations,
            self._finer_heatmap,
            self.tone,
        )

    @property
    def annotated(self) -> Mask | None:
        """Which patches the annotations mark as the shown class, if they mark any."""
        result, index = self.analysis.result, self.style.class_index
        inputs = result, index, self.annotations
        if inputs != self._annotated_from:
            self._annotated_from, self._annotated = inputs, None
            if result and (
                marks := [s for s in self.annotations.shapes if s.is_area and not s.role]
            ):
                inside = lesion_patches(result.patches, marks, result.card.classes, index)
                self._annotated = inside if inside.any() else None
        return self._annotated

    def value_at(self, x_level0: float, y_level0: float) -> str:
        result, layer = self.analysis.result, self.style.layer
        index = result.patch_map.patch_at(x_level0, y_level0) if result else None
        if result is None or index is None or self.hidden or layer in (Layer.TISSUE, Layer.NONE):
            return ""
        if layer is Layer.PSEUDO_BAGS:
            rank = rank_of(result.shapley[:, self.style.class_index], index)
            return f"Pseudo bag {(rank - 1) % self.style.pseudo_bags + 1}"
        value = format_value(layer, measure(result, layer, self.style.class_index)[index])
        return f"{layer_title(result, layer, self.style.class_index)}: {value}"

    def restyle(self, **changes: Any) -> None:
        self.style = replace(self.style, **changes)
        self.hidden = False
        self._recolour()

    def offers(self, layer: Layer) -> bool:
        result = self.analysis.result
        return (
            has_layer(result, layer) if result else layer not in (Layer.SIMILARITY, Layer.REGIONAL)
        )

    def show_layer(self, layer: Layer) -> None:
        if not self.offers(layer):
            return
        self.restyle(layer=layer)
        if layer in MEASURES:
            self.rank(layer, self.against)

    def flip(self) -> None:
        self.show_layer(Layer.ATTENTION if self.style.layer is Layer.SHAPLEY else Layer.SHAPLEY)

    def show_class(self, class_index: int) -> None:
        self._class_was_chosen = True
        self.restyle(class_index=class_index % len(self.analysis.card.classes))
        self.rank(self.rank_by, self.against)

    def set_opacity(self, opacity: float) -> None:
        self.opacity = min(max(opacity, 0), 1)
        self.changed.emit()

    def set_hidden(self, hidden: bool) -> None:
        self.hidden = hidden
        self.changed.emit()

    def set_tone(self, tone: Tone) -> None:
        self.tone = tone
        self.changed.emit()

    def set_refining(self, refining: bool) -> None:
        self.refining = refining
        self.show_finer(None)
        self.refining_changed.emit()

    def show_finer(self, finer: FinerMap | None) -> None:
        self._finer = finer if self.refining else None
        self._recolour()

    def set_numbered(self, numbered: bool) -> None:
        self.numbered = numbered
        self.changed.emit()

    def rank(self, by: Layer, against: bool) -> None:
        self.rank_by, self.against = by if self.offers(by) else Layer.SHAPLEY, against
        by = self.rank_by
        result, class_index = self.analysis.result, self.style.class_index
        self.ranked = (
            top_patches(result, by, class_index, RANKED, against=against).tolist() if result else []
        )
        self.ranking_changed.emit()
        self.changed.emit()

    def select_at(self, point_level0: tuple[float, float] | None) -> None:
        self._selected_point = point_level0
        if self.selected is None:
            self._selected_point = None
        self.selection_changed.emit()
        self.changed.emit()

    def visit(self, place: int) -> None:
        """Select the patch at this place in the ranking, counted from 0, and fly to it."""
        if self.analysis.result and self.ranked:
            rect: Rect = self.analysis.result.patches.rect(self.ranked[place % len(self.ranked)])
            self.select_at(rect.centre)
            self.fly_requested.emit(rect)

    def visit_next(self, step: int) -> None:
        selected = self.selected
        is_ranked = selected is not None and selected in self.ranked
        self.visit(self.ranked.index(selected or 0) + step if is_ranked else 0)

    def _follow_model(self) -> None:
        self.style = replace(self.style, class_index=self.analysis.card.positive_classes[0])
        self._class_was_chosen = False

    def _follow_result(self) -> None:
        result = self.analysis.result
        if result is None:
            self._selected_point = self._finer = None
        elif result.is_complete and not self._class_was_chosen:
            self.style = replace(self.style, class_index=result.class_of_interest)
        if not self.offers(self.style.layer):
            self.style = replace(self.style, layer=Layer.SHAPLEY)
        self._recolour()
        self.rank(self.rank_by, self.against)

    def _follow_shapes(self) -> None:
        slides = self.analysis.slides
        self.annotations = ShapeLayer(
            slides.review.shapes, slides.slide.mpp if slides.slide else None
        )
        self.changed.emit()

    def _follow_findings(self) -> None:
        findings, self._outlines = self._findings, ShapeLayer([])
        if findings is not None and findings.reviewed is not None:
            self._outlines = finding_layer(findings.reviewed, findings.outlined, findings.current)
        self.changed.emit()

    def _recolour(self) -> None:
        self.heatmap = heatmap_for(self.style, self.analysis.result, self.analysis.tissue)
        result, self._finer_heatmap = self.analysis.result, None
        if (
            result is not None
            and self._finer is not None
            and self.style.layer in self._finer.values
        ):
            self._finer_heatmap = PreparedHeatmap(finer_heatmap(self._finer, result, self.style))
        self.changed.emit()
