"""What the window shows while no slide is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices, QIcon, QShowEvent
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from mil_viewer.store.settings import load_settings
from mil_viewer.ui.theme import RESOURCES
from mil_viewer.ui.widgets import button, column, label, menu_text, plain_tooltip, row

RECENT_SHOWN = 5
PUBLIC_SLIDES = "https://camelyon17.grand-challenge.org/Data/"


class Welcome(QFrame):
    def __init__(
        self,
        browse: Callable[[], None],
        browse_folder: Callable[[], None],
        demo: Callable[[], None],
        reopen: Callable[[Path], None],
    ) -> None:
        super().__init__()
        self._reopen = reopen
        logo = QLabel()
        logo.setPixmap(QIcon(str(RESOURCES / "icon.svg")).pixmap(72, 72))
        texts = (
            logo,
            label("Open a slide to begin", "title"),
            label(
                "Drop one anywhere in this window. The model starts reading it at once.", "muted"
            ),
            label("SVS, NDPI, MIRAX, DICOM, OME-TIFF and other TIFFs, JPEG or PNG", "small"),
        )
        for text in texts:
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.demo_button = button("Try the demo slide", demo)
        buttons = row(
            None,
            button("Open a slide…", browse, "primary"),
            button("Open a folder…", browse_folder),
            self.demo_button,
            None,
        )
        self.public_slides = button(
            "CAMELYON", partial(QDesktopServices.openUrl, PUBLIC_SLIDES), "link"
        )
        self.public_slides.setToolTip(PUBLIC_SLIDES)
        offer = label("No slide at hand? Free lymph-node slides can be downloaded from", "muted")
        public = row(None, offer, self.public_slides, None, spacing=4)
        self._recent = QWidget()
        self._layout = column(None, column(*texts), buttons, public, self._recent, None, spacing=22)
        self.setLayout(self._layout)

    def showEvent(self, event: QShowEvent) -> None:
        links = []
        for path in map(Path, load_settings().recent_slides[:RECENT_SHOWN]):
            link = button(menu_text(path.name), partial(self._reopen, path), "link")
            link.setToolTip(plain_tooltip(str(path)))
            links.append(row(None, link, None))
        heading = [row(None, label("Recent", "small"), None)] if links else []
        old, self._recent = self._recent, QWidget()
        self._recent.setLayout(column(*heading, *links, spacing=2))
        self._layout.replaceWidget(old, self._recent)
        old.deleteLater()
