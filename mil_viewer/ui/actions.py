"""Every command, as data. The menus, the toolbar, the shortcuts and their help all come from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from mil_viewer.explain.layers import Layer
from mil_viewer.ui.theme import current_theme_name

if TYPE_CHECKING:
    from mil_viewer.ui.window import MainWindow

MAGNIFICATIONS = (1, 4, 10, 20, 40)


@dataclass(frozen=True)
class Command:
    text: str
    run: Callable[[], object]
    keys: tuple[str, ...] = ()
    icon: str = ""
    toolbar: str | None = None
    """Its label on the toolbar, if it is there; an empty one shows the icon alone."""
    enabled: Callable[[], bool] = lambda: True
    checked: Callable[[], bool] | None = None


Group = list[Command]


def command_table(window: "MainWindow") -> dict[str, list[Group]]:
    """Return groups of commands by menu."""
    slides, analysis, overlays = window.slides, window.analysis, window.overlays
    navigator, prompts = window.view.navigator, window.prompts
    on_slide = partial(Command, enabled=lambda: slides.slide is not None)
    on_scale = partial(Command, enabled=lambda: navigator.magnification is not None)
    on_result = partial(Command, enabled=lambda: analysis.result is not None)

    def layer(text: str, key: str, shown: Layer) -> Command:
        return on_slide(
            text,
            partial(overlays.show_layer, shown),
            (key,),
            checked=lambda: overlays.style.layer is shown and not overlays.hidden,
        )

    # fmt: off
    return {
        "&File": [
            [
                Command("Open slide…", prompts.open_slide, ("Ctrl+O",), "folder-open-outline", "Open"),
                Command("Open the demo slide", prompts.open_demo),
                on_slide("Close slide", slides.close, ("Ctrl+W",)),
            ],
            [
                on_slide("Export the view…", prompts.export, ("Ctrl+E",), "camera-outline", "Export"),
                on_slide("Copy the view", window.exporter.copy_view, ("Ctrl+C",), "content-copy"),
            ],
            [Command("Quit", window.close, ("Ctrl+Q",))],
        ],
        "&View": [
            [
                on_slide("Zoom out", lambda: navigator.zoom(0.5), ("-",), "magnify-minus-outline", ""),
                on_slide("Zoom in", lambda: navigator.zoom(2), ("+", "="), "magnify-plus-outline", ""),
                on_slide("Whole slide", navigator.fit, ("0",), "fit-to-screen-outline", ""),
                *(
                    on_scale(f"{power}×", partial(navigator.magnify, power), (str(key),), "", f"{power}×")
                    for key, power in enumerate(MAGNIFICATIONS, start=1)
                ),
            ],
            [
                Command("Minimap", window.view.toggle_minimap, ("M",),
                        checked=lambda: window.view.wants_minimap),
                Command("Side panels", window.docks.toggle, ("D",), checked=lambda: window.docks.wanted),
                Command("Light theme", window.toggle_theme,
                        checked=lambda: current_theme_name() == "light"),
            ],
        ],
        "&Layers": [
            [
                layer("Shapley values", "S", Layer.SHAPLEY),
                layer("Attention", "A", Layer.ATTENTION),
                layer("Probability", "P", Layer.PROBABILITY),
                layer("Tissue mask", "T", Layer.TISSUE),
                layer("Pseudo bags", "B", Layer.PSEUDO_BAGS),
                on_slide("Attention curve", lambda: window.docks.toggle_one("Attention curve"),
                         checked=lambda: window.docks.is_wanted("Attention curve")),
            ],
            [
                on_slide("Hide all overlays", lambda: overlays.set_hidden(not overlays.hidden), ("H",),
                         "eye-off-outline", "Hide overlays", checked=lambda: overlays.hidden),
                on_slide("Flip attention and Shapley", overlays.flip, ("F",), "swap-horizontal", "Flip"),
                on_slide("Next class", lambda: overlays.show_class(overlays.style.class_index + 1), ("C",)),
                on_slide("Fainter", lambda: overlays.set_opacity(overlays.opacity - 0.1), ("[",)),
                on_slide("Stronger", lambda: overlays.set_opacity(overlays.opacity + 0.1), ("]",)),
            ],
            [
                on_result("Number the top patches", lambda: overlays.set_numbered(not overlays.numbered),
                          ("#",), checked=lambda: overlays.numbered),
                on_result("Next ranked patch", lambda: overlays.visit_next(1), (".",)),
                on_result("Previous ranked patch", lambda: overlays.visit_next(-1), (",",)),
                on_result("Deselect the patch", lambda: overlays.select_at(None), ("Esc",)),
            ],
        ],
        "&Model": [
            [
                Command("Pause analysis", lambda: analysis.set_paused(not analysis.is_paused), ("Space",),
                        enabled=lambda: analysis.is_running, checked=lambda: analysis.is_paused),
                on_slide("Set the slide's scale…", prompts.set_scale, (), "ruler"),
            ],
            [
                Command("Train model…", prompts.train, ("Ctrl+T",), "school-outline"),
                Command("Open a model file…", prompts.open_model),
                Command("About this model", prompts.show_card, (), "information-outline"),
            ],
        ],
        "&Help": [[Command("Keyboard and mouse", prompts.show_shortcuts, ("F1", "?"), "keyboard-outline")]],
    }
    # fmt: on
