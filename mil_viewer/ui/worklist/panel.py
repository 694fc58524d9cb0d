"""The Slides dock."""

import math
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from mil_viewer.slide.slide import Slide
from mil_viewer.store.memory_cache import MemoryCache
from mil_viewer.ui.canvas.images import patch_picture
from mil_viewer.ui.lists import LazyTable, untinted_icon
from mil_viewer.ui.widgets import button, column, combo, paragraph, row
from mil_viewer.ui.workers.background import Background
from mil_viewer.ui.worklist.items import FILTERS, SORTS
from mil_viewer.ui.worklist.state import WorklistState

THUMBNAIL_PX, THUMBNAILS_ASKED = 48, 40
RETRY_SECONDS = 10


class WorklistPanel(QWidget):
    def __init__(self, worklist: WorklistState, open_folder: Callable[[], None]) -> None:
        super().__init__()
        self._worklist = worklist
        self._pictures: MemoryCache[Path, QIcon] = MemoryCache(32 << 20)
        self._asked: list[Path] = []
        self._failed_at: dict[Path, float] = {}
        self._is_reading = False
        self._case_sizes: Counter[str] = Counter()
        self.background = Background(self, threads=1)
        self.search = QLineEdit(placeholderText="Find a slide or case", clearButtonEnabled=True)
        self.search.textChanged.connect(lambda text: worklist.choose(search=text))
        self.sort, self.filter = combo("Order", SORTS), combo("Show", FILTERS)
        self.sort.textActivated.connect(lambda text: worklist.choose(sort=text))
        self.filter.textActivated.connect(lambda text: worklist.choose(filter=text))
        self.table = LazyTable(
            "Slides", {"Slide": None, "Yours": 68}, self._cells, self._picture, 58
        )
        self.table.setIconSize(QSize(THUMBNAIL_PX, THUMBNAIL_PX))
        self.table.chosen.connect(worklist.visit)
        self.summary = paragraph(role="small")
        self.analyses = QCheckBox("Analyse the rest in the background")
        self.analyses.setChecked(True)
        self.analyses.toggled.connect(lambda on: worklist.choose(analyses=on))
        self._open = button("Open a folder…", open_folder)
        self._controls = QWidget()
        self._controls.setLayout(column(self.search, row(self.sort, self.filter), spacing=6))
        layout = column(
            self._controls, self.summary, self._open, self.table, self.analyses, spacing=6
        )
        layout.setStretchFactor(self.table, 1)
        self.setLayout(layout)
        self._current: object = None
        worklist.changed.connect(self._refresh)
        self._refresh()

    def _cells(self, place: int) -> tuple[str, str]:
        listed, desk = self._worklist.listed, self._worklist.desk
        item, verdict = listed[place], listed[place].verdict(desk)
        starts_case = item.case and (place == 0 or listed[place - 1].case != item.case)
        heading = [f"{item.case.upper()} ({self._case_sizes[item.case]})"] if starts_case else []
        name = item.slide_id.removeprefix(item.case).lstrip("/-_ ") or item.slide_id
        return "\n".join(
            [*heading, name, item.describe(desk)]
        ), verdict.label if verdict else item.state(desk)

    def _refresh(self) -> None:
        worklist, desk, current = self._worklist, self._worklist.desk, self._worklist.current
        self._case_sizes = Counter(item.case for item in worklist.listed)
        place = worklist.listed.index(current) if current and current in worklist.listed else None
        self.table.show_rows(len(worklist.listed), place, reveal=current is not self._current)
        self._current = current
        items = worklist.items
        analysed = sum(bool(item.known) for item in items)
        reviewed = sum(item.verdict(desk) is not None for item in items)
        counts = f"{reviewed:,} of {len(items):,} reviewed; {analysed:,} analysed."
        self.summary.setText(counts if items else "Open a folder to work through its slides.")
        self._open.setVisible(not items)
        for control in (self._controls, self.analyses):
            control.setVisible(bool(items))

    def _picture(self, place: int) -> QIcon:
        path = self._worklist.listed[place].path
        if (picture := self._pictures.get(path)) is not None:
            return picture
        if time.monotonic() < self._failed_at.get(path, -math.inf) + RETRY_SECONDS:
            return _icon(QImage())
        # The latest first: rows that were scrolled past need no picture.
        self._asked = [*(each for each in self._asked[-THUMBNAILS_ASKED:] if each != path), path]
        self._read_next()
        return _icon(QImage())

    def _read_next(self) -> None:
        if self._asked and not self._is_reading:
            self._is_reading, path = True, self._asked.pop()
            keep = partial(self._keep, path)
            self.background.run(partial(_thumbnail, path), keep, lambda _: keep(QImage()))

    def _keep(self, path: Path, image: QImage) -> None:
        if image.isNull():
            self._failed_at[path] = time.monotonic()
        else:
            self._pictures.put(path, _icon(image), image.sizeInBytes())
        self._asked, self._is_reading = [each for each in self._asked if each != path], False
        self._read_next()
        self.table.redraw()


def _icon(image: QImage) -> QIcon:
    picture = QPixmap(THUMBNAIL_PX, THUMBNAIL_PX) if image.isNull() else QPixmap.fromImage(image)
    if image.isNull():
        picture.fill(Qt.GlobalColor.transparent)
    return untinted_icon(picture)


def _thumbnail(path: Path) -> QImage:
    with Slide(path) as slide:
        (x, y), side = slide.bounds.centre, max(slide.bounds[2:])
        square = slide.bounds._replace(x=x - side / 2, y=y - side / 2, width=side, height=side)
        return patch_picture(slide, square, 2 * THUMBNAIL_PX)
