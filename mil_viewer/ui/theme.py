"""Colours, the font and icons."""

from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template

from font_roboto import font_files
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from mil_viewer.store.settings import ThemeName

RESOURCES = Path(str(files("mil_viewer.resources")))


@dataclass(frozen=True)
class Theme:
    canvas: str
    panel: str
    raised: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    tint: str
    positive: str
    negative: str
    doubt: str


THEMES: dict[ThemeName, Theme] = {
    "dark": Theme(
        canvas="#111317",
        panel="#1b1e24",
        raised="#272b33",
        border="#343943",
        text="#e6e9ee",
        muted="#9aa3b1",
        accent="#4da3ff",
        on_accent="#08121f",
        tint="#263b55",
        positive="#ff8f5e",
        negative="#6cb8ff",
        doubt="#f0c85a",
    ),
    "light": Theme(
        canvas="#d9dce2",
        panel="#f7f8fa",
        raised="#ffffff",
        border="#d3d7de",
        text="#1b1f27",
        muted="#5d6675",
        accent="#1467c8",
        on_accent="#ffffff",
        tint="#d9e8fb",
        positive="#c2410c",
        negative="#1467c8",
        doubt="#8a6100",
    ),
}
_THEME_PROPERTY = "mil_viewer_theme"


def current_theme_name() -> ThemeName:
    return "light" if _application().property(_THEME_PROPERTY) == "light" else "dark"


def current_theme() -> Theme:
    return THEMES[current_theme_name()]


def apply_theme(name: ThemeName) -> None:
    application, theme = _application(), THEMES[name]
    if application.property(_THEME_PROPERTY) == name:
        return
    if application.property(_THEME_PROPERTY) is None:
        application.setStyle("Fusion")
        application.setFont(text_font(13))
    application.setProperty(_THEME_PROPERTY, name)
    application.setPalette(_palette(theme))
    sheet = Template((RESOURCES / "theme.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(asdict(theme), folder=RESOURCES.as_posix()))


@cache
def text_font(pixels: int, *, bold: bool = False) -> QFont:
    """Use our own font, so that exports look alike everywhere, even where none is installed."""
    font = QFont(_font_family())
    font.setPixelSize(pixels)
    font.setWeight(QFont.Weight.Medium if bold else QFont.Weight.Normal)
    return font


def icon(name: str, colour: str | None = None) -> QIcon:
    import qtawesome  # Slow to load, so the window asks for icons once it is on screen.

    theme = current_theme()
    made: QIcon = qtawesome.icon(
        f"mdi6.{name}", color=colour or theme.text, color_disabled=theme.border
    )
    return made


@cache
def _font_family() -> str:
    for style in ("Roboto", "RobotoMedium", "RobotoBold"):
        QFontDatabase.addApplicationFont(font_files[style])
    return "Roboto"


def _palette(theme: Theme) -> QPalette:
    palette, role = QPalette(QColor(theme.raised), QColor(theme.panel)), QPalette.ColorRole
    for colour, roles in (
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.raised, (role.Base, role.AlternateBase, role.ToolTipBase)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        (theme.on_accent, (role.HighlightedText,)),
        (theme.muted, (role.PlaceholderText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    faint = QColor(theme.muted)
    faint.setAlpha(130)
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faint)
    return palette


def _application() -> QApplication:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return application
