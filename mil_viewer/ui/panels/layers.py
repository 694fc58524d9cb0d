"""The Layers dock: which heatmap is shown, and how."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QFormLayout, QSpinBox, QWidget

from mil_viewer.explain.colour_maps import CATEGORIES, DIVERGING, SEQUENTIAL
from mil_viewer.explain.layers import MEASURES, NO_ATTENTION, RANKABLE, Layer
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.widgets import (
    Segments,
    column,
    combo,
    label,
    paragraph,
    percent_slider,
    row,
    show_choices,
)

LAYERS = (*MEASURES, Layer.REGIONAL, Layer.TISSUE, Layer.PSEUDO_BAGS)
MEANINGS = {
    Layer.SHAPLEY: "How far each patch moved the slide's score for, or against, this class.",
    Layer.ATTENTION: "Where the model looked. This is not evidence for any class.",
    Layer.PROBABILITY: "How much each patch, taken alone, looks like this class.",
    Layer.REGIONAL: "What the model would say of the 5 × 5 patches around each one.",
    Layer.TISSUE: "The tissue that was found. The model reads nothing outside it.",
    Layer.SIMILARITY: "How much each patch looks, to the model, like the one you chose.",
    Layer.PSEUDO_BAGS: "How training would deal this slide out, sharing its evidence evenly.",
}


class LayersPanel(QWidget):
    def __init__(self, overlays: OverlayState, map_regions: Callable[[], None]) -> None:
        super().__init__()
        self._overlays, self._map_regions = overlays, map_regions
        self.layers = Segments(
            (layer.capitalize().replace("-", " ") for layer in LAYERS), len(MEASURES)
        )
        self.layers.chosen.connect(lambda index: self._choose_layer(LAYERS[index]))
        self.meaning = paragraph(role="small")
        self.classes = combo("Class")
        self.classes.currentIndexChanged.connect(overlays.show_class)
        self.opacity = percent_slider("Opacity", overlays.set_opacity)
        self.threshold = percent_slider("Hide below", lambda at: overlays.restyle(threshold=at))
        self.opacity_value, self.threshold_value = label(role="small"), label(role="small")
        for value in (self.opacity_value, self.threshold_value):
            value.setFixedWidth(50)
            value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.colours = combo("Colours")
        self.colours.currentTextChanged.connect(self._choose_colours)
        self.smooth = QCheckBox("Smooth")
        self.smooth.clicked.connect(lambda on: overlays.restyle(smooth=on))
        self.fade = QCheckBox("Fade where the patch alone disagrees")
        self.fade.setToolTip(
            "<qt>Shapley values compare patches with each other, so even a healthy slide has some "
            "that point towards disease. Fading hides those that do not look the part.</qt>"
        )
        self.fade.clicked.connect(lambda on: overlays.restyle(fade_unsupported=on))
        self.by_rank = QCheckBox("Colour by rank")
        self.by_rank.clicked.connect(lambda on: overlays.restyle(attention_by_rank=on))
        self.bags = QSpinBox(minimum=2, maximum=len(CATEGORIES), value=overlays.style.pseudo_bags)
        self.bags.valueChanged.connect(lambda bags: overlays.restyle(pseudo_bags=bags))
        self._form = form = QFormLayout()
        form.setVerticalSpacing(7)
        form.addRow(label("Class", "muted"), self.classes)
        form.addRow(label("Bags", "muted"), self.bags)
        form.addRow(label("Opacity", "muted"), row(self.opacity, self.opacity_value, spacing=0))
        form.addRow(
            label("Hide below", "muted"), row(self.threshold, self.threshold_value, spacing=0)
        )
        form.addRow(label("Colours", "muted"), row(self.colours, self.smooth))
        self.setLayout(column(self.layers, self.meaning, form, self.fade, self.by_rank, None))
        overlays.changed.connect(self._refresh)
        self._refresh()

    def _choose_layer(self, layer: Layer) -> None:
        if layer is Layer.REGIONAL:
            self._map_regions()
        else:
            self._overlays.show_layer(layer)

    def _choose_colours(self, name: str) -> None:
        self._overlays.restyle(**{"diverging_map" if name in DIVERGING else "sequential_map": name})

    def _refresh(self) -> None:
        overlays = self._overlays
        style, layer = overlays.style, overlays.style.layer
        self.layers.show_chosen(
            LAYERS.index(layer) if layer in LAYERS and not overlays.hidden else None
        )
        hidden = "Overlays are hidden. Press H, or choose a layer, to bring them back."
        result = overlays.analysis.result
        is_estimated = layer is Layer.SHAPLEY and result and result.shapley_error is not None
        meaning = MEANINGS[layer] + (" Estimated, for this model." if is_estimated else "")
        self.meaning.setText(hidden if overlays.hidden else meaning)
        show_choices(self.classes, overlays.analysis.card.classes, style.class_index)
        is_shared = layer is Layer.ATTENTION and not (result and result.attends_per_class)
        self.classes.setEnabled(not is_shared and layer not in (Layer.TISSUE, Layer.SIMILARITY))
        for each, is_offered, reason in (
            (Layer.ATTENTION, overlays.offers(Layer.ATTENTION), NO_ATTENTION),
            (Layer.REGIONAL, bool(result and result.is_complete), "The slide must be read first."),
        ):
            button = self.layers.buttons[LAYERS.index(each)]
            button.setEnabled(is_offered)
            button.setToolTip("" if is_offered else reason)
        self._form.setRowVisible(self.bags, layer is Layer.PSEUDO_BAGS)
        is_signed = layer is Layer.SHAPLEY
        maps = list(DIVERGING if is_signed else SEQUENTIAL)
        chosen = style.diverging_map if is_signed else style.sequential_map
        show_choices(self.colours, maps, maps.index(chosen))
        for slider, value in ((self.opacity, overlays.opacity), (self.threshold, style.threshold)):
            with QSignalBlocker(slider):
                slider.setValue(round(100 * value))
        self.opacity_value.setText(f"{overlays.opacity:.0%}")
        threshold = overlays.heatmap.source.legend.threshold if overlays.heatmap else ""
        self.threshold_value.setText(threshold if style.threshold else "Off")
        for line in range(self._form.rowCount())[-2:]:
            self._form.setRowVisible(line, layer in RANKABLE)
        self.smooth.setChecked(style.smooth)
        self.fade.setChecked(style.fade_unsupported)
        self.fade.setVisible(is_signed)
        self.by_rank.setChecked(style.attention_by_rank)
        self.by_rank.setVisible(layer is Layer.ATTENTION)
