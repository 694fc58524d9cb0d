"""Every command, as data. The menus, the toolbars, the shortcuts and their help all come from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from mil_viewer.explain.layers import Layer
from mil_viewer.review.shapes import Role
from mil_viewer.store.cache_limit import clear_cache
from mil_viewer.store.folders import log_file
from mil_viewer.ui.annotate.editor import Tool
from mil_viewer.ui.compare import Mode
from mil_viewer.ui.theme import current_theme_name

if TYPE_CHECKING:
    from mil_viewer.ui.window import MainWindow

MAGNIFICATIONS = (1, 4, 10, 20, 40)
TOOLS = {
    Tool.MOVE: ("Move and select", "V", "cursor-default-outline"),
    Tool.RECTANGLE: ("Rectangle", "R", "rectangle-outline"),
    Tool.ELLIPSE: ("Ellipse", "O", "ellipse-outline"),
    Tool.POLYGON: ("Polygon", "G", "vector-polygon"),
    Tool.FREEHAND: ("Freehand", "D", "draw"),
    Tool.ARROW: ("Arrow", "W", "arrow-top-right"),
    Tool.POINT: ("Point", "I", "circle-small"),
    Tool.TEXT: ("Text", "E", "format-text"),
    Tool.RULER: ("Ruler", "L", "ruler"),
}


@dataclass(frozen=True)
class Command:
    text: str
    run: Callable[[], object]
    keys: str = ""
    """Alternatives are separated by spaces."""
    icon: str = ""
    toolbar: str | None = None
    """Its label on the toolbar, if it is there; an empty one shows the icon alone."""
    enabled: Callable[[], bool] = lambda: True
    checked: Callable[[], bool] | None = None


Group = list[Command]


# fmt: off
def command_table(w: "MainWindow") -> dict[str, list[Group]]:
    """Return groups of commands by menu."""
    slides, analysis, overlays, desk, files = w.slides, w.analysis, w.overlays, w.desk, w.files
    navigator, prompts, findings, editor, review = w.view.navigator, w.prompts, w.findings, w.editor, w.slides.review
    on_slide = partial(Command, enabled=lambda: slides.slide is not None)
    on_scale = partial(Command, enabled=lambda: navigator.magnification is not None)
    on_result = partial(Command, enabled=lambda: analysis.result is not None)
    on_folder = partial(Command, enabled=lambda: bool(w.worklist.items))
    on_findings = partial(Command, enabled=lambda: len(findings) > 0)
    on_finding = partial(Command, enabled=lambda: findings.current is not None)
    on_area = partial(Command, enabled=lambda: review.selected is not None and review.selected.is_area)

    def layer(text: str, key: str, shown: Layer) -> Command:
        return Command(text, partial(overlays.show_layer, shown), key, enabled=lambda: slides.slide is not None and overlays.offers(shown), checked=lambda: overlays.style.layer is shown and not overlays.hidden)

    def tool(chosen: Tool) -> Command:
        text, key, icon = TOOLS[chosen]
        return on_slide(text, partial(editor.use, chosen), key, icon, "", checked=lambda: editor.tool is chosen)

    def compare(text: str, key: str, icon: str, mode: Mode, toolbar: str | None = None) -> Command:
        return on_slide(text, lambda: w.area.set_mode(Mode.OFF if w.area.mode is mode else mode), key, icon, toolbar, checked=lambda: w.area.mode is mode)

    return {
        "&File": [
            [
                Command("Open slide…", prompts.open_slide, "Ctrl+O", "file-image-outline", ""),
                Command("Open folder…", prompts.open_folder, "Ctrl+Shift+O", "folder-open-outline", ""),
                Command("Open the demo slide", prompts.open_demo),
                on_slide("Slide properties", prompts.show_properties, "Ctrl+I"),
                on_slide("Close slide", slides.close, "Ctrl+W"),
            ],
            [
                on_slide("Export the view…", prompts.export, "Ctrl+E", "camera-outline", ""),
                on_slide("Copy the view", w.exporter.copy_view, "Ctrl+C", "content-copy"),
                on_result("Export a figure…", files.figure, "Ctrl+Shift+E"),
                on_result("Export a PDF report…", files.report, "Ctrl+P", "file-document-outline", ""),
                on_result("Export the heatmaps…", files.heatmaps),
                Command("Show file names in exports", lambda: desk.set(show_names=not desk.show_names), checked=lambda: desk.show_names),
            ],
            [Command("Quit", w.close, "Ctrl+Q")],
        ],
        "&View": [
            [
                on_slide("Zoom out", lambda: navigator.zoom(0.5), "-", "magnify-minus-outline"),
                on_slide("Zoom in", lambda: navigator.zoom(2), "+ =", "magnify-plus-outline"),
                on_slide("Whole slide", navigator.fit, "0", "fit-to-screen-outline", ""),
                *(on_scale(f"{power}×", partial(navigator.magnify, power), str(key), "", f"{power}×") for key, power in enumerate(MAGNIFICATIONS, start=1)),
            ],
            [
                on_slide("Rotate right", lambda: navigator.rotate(15), "Ctrl+Right", "rotate-right"),
                on_slide("Rotate left", lambda: navigator.rotate(-15), "Ctrl+Left", "rotate-left"),
                on_slide("Flip left to right", navigator.flip, "Ctrl+Up", checked=lambda: navigator.destination.is_flipped),
                on_slide("Set upright", navigator.set_upright, "Ctrl+Down"),
                on_slide("Brightness, contrast and rotation…", prompts.adjust_display, "Ctrl+L", "brightness-6"),
                on_slide("Bookmark this view…", prompts.add_bookmark, "Ctrl+D", "bookmark-outline"),
            ],
            [
                Command("Minimap", w.view.toggle_minimap, "M", checked=lambda: w.view.wants_minimap),
                Command("Side panels", w.docks.toggle, "Ctrl+B", checked=lambda: w.docks.wanted),
                Command("Full screen", w.toggle_full_screen, "F11", checked=w.isFullScreen),
                Command("Light theme", w.toggle_theme, checked=lambda: current_theme_name() == "light"),
            ],
        ],
        "&Annotate": [
            [tool(each) for each in Tool],
            [
                Command("Undo", review.history.undo, "Ctrl+Z", "undo", enabled=review.history.canUndo),
                Command("Redo", review.history.redo, "Ctrl+Shift+Z Ctrl+Y", "redo", enabled=review.history.canRedo),
                Command("Delete the annotation", review.delete_selected, "Del Backspace", enabled=lambda: review.selected is not None),
                on_slide("Deselect", editor.cancel, "Esc"),
            ],
            [
                on_area("Exclude this area from analysis", partial(w.annotations.what_if.set_role, Role.EXCLUDE)),
                on_area("Include this area in analysis", partial(w.annotations.what_if.set_role, Role.INCLUDE)),
            ],
            [
                on_slide("Import annotations…", files.ask_annotations),
                on_slide("Export annotations…", files.export_annotations),
            ],
        ],
        "&Layers": [
            [
                layer("Shapley values", "S", Layer.SHAPLEY),
                layer("Attention", "A", Layer.ATTENTION),
                layer("Probability", "P", Layer.PROBABILITY),
                Command("Regional confidence", w.probes.map_regions, "U", enabled=lambda: analysis.result is not None and not analysis.is_running, checked=lambda: overlays.style.layer is Layer.REGIONAL and not overlays.hidden),
                layer("Tissue mask", "T", Layer.TISSUE),
                layer("Pseudo bags", "B", Layer.PSEUDO_BAGS),
                on_slide("Finer map at high zoom", lambda: overlays.set_refining(not overlays.refining), "Z", checked=lambda: overlays.refining),
                on_slide("Attention curve", lambda: w.docks.toggle_one("Attention curve"), checked=lambda: w.docks.is_wanted("Attention curve")),
            ],
            [
                on_slide("Hide all overlays", lambda: overlays.set_hidden(not overlays.hidden), "H", "eye-off-outline", "Hide overlays", checked=lambda: overlays.hidden),
                on_slide("Flip attention and Shapley", overlays.flip, "F", "swap-horizontal"),
                on_slide("Next class", lambda: overlays.show_class(overlays.style.class_index + 1), "C"),
                on_slide("Fainter", lambda: overlays.set_opacity(overlays.opacity - 0.1), "["),
                on_slide("Stronger", lambda: overlays.set_opacity(overlays.opacity + 0.1), "]"),
                compare("Compare side by side", "Ctrl+\\", "view-split-vertical", Mode.SPLIT, "Compare"),
                compare("Compare with a swipe", "\\", "compare", Mode.SWIPE),
                on_slide("Compare with another slide…", prompts.compare_slide),
            ],
            [
                on_result("Number the top patches", lambda: overlays.set_numbered(not overlays.numbered), "#", checked=lambda: overlays.numbered),
                on_result("Next ranked patch", lambda: overlays.visit_next(1), "."),
                on_result("Previous ranked patch", lambda: overlays.visit_next(-1), ","),
                Command("Find similar patches", w.probes.find_similar, "Ctrl+F", enabled=lambda: overlays.selected is not None and not analysis.is_running),
            ],
        ],
        "&Review": [
            [
                on_folder("Previous slide", lambda: w.worklist.step(-1), "PgUp", "chevron-left", ""),
                on_folder("Next slide", lambda: w.worklist.step(1), "PgDown", "chevron-right", ""),
            ],
            [
                on_findings("Next finding", lambda: findings.step(1), "N"),
                on_findings("Previous finding", lambda: findings.step(-1), "Shift+N"),
                on_finding("Confirm the finding", lambda: findings.judge(True), "Y", "check"),
                on_finding("Reject the finding", lambda: findings.judge(False), "X", "close"),
                on_finding("Keep the finding as an annotation", findings.annotate, "K"),
                *(on_slide(f"Give verdict {n}", partial(w.review.verdict.give, n - 1), f"Ctrl+{n}") for n in range(1, 5)),
                on_slide("Write a note", prompts.write_note, "Ctrl+N"),
            ],
            [
                Command("Reader's name…", prompts.name_reader, "", "account-outline"),
                Command("Blind mode", lambda: desk.set(blind=not desk.blind), checked=lambda: desk.blind),
                on_slide("Export reviews to a folder…", files.export_reviews),
                Command("Import reviews from a folder…", files.import_reviews),
            ],
            [
                on_folder("Load predictions made elsewhere…", files.load_predictions),
                on_folder("Export the worklist as CSV…", files.worklist_table),
                on_folder("Export my verdicts as training labels…", files.label_table),
            ],
        ],
        "&Model": [
            [
                Command("Pause analysis", lambda: analysis.set_paused(not analysis.is_paused), "Space", enabled=lambda: analysis.is_running, checked=lambda: analysis.is_paused),
                on_slide("Set the slide's scale…", prompts.set_scale),
            ],
            [
                Command("Manage models…", prompts.manage_models, "Ctrl+M", "database-outline"),
                Command("Import a checkpoint…", prompts.ask_checkpoint),
                Command("Use features from a folder…", prompts.toggle_features, checked=lambda: desk.features is not None),
            ],
            [
                Command("Train model…", prompts.train, "Ctrl+T", "school-outline"),
                Command("Open a model file…", prompts.open_model),
                Command("About this model", prompts.show_card, "", "information-outline"),
            ],
        ],
        "&Help": [
            [
                Command("Take the tour", w.tour.start),
                Command("Find a command…", prompts.find_command, "Ctrl+K", "magnify"),
                Command("Keyboard and mouse", prompts.show_shortcuts, "F1 ?", "keyboard-outline"),
            ],
            [
                Command("Clear the cache", lambda: w.exporter.run(clear_cache)),
                Command("Where is the log file?", lambda: w.banner.show_problem(f"The log is {log_file()}. It may name the slides that you have opened.")),
            ],
        ],
    }
# fmt: on
