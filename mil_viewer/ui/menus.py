"""Build the menu bar and the toolbar from the table of commands, and keep them current."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolButton, QWidget

from mil_viewer.store.settings import load_settings
from mil_viewer.ui.actions import Command, Group
from mil_viewer.ui.theme import icon
from mil_viewer.ui.widgets import menu_text

MOUSE_HELP = [
    ["Drag", "Pan; so do the arrow keys, and further with Shift"],
    ["Wheel or pinch", "Zoom at the pointer"],
    ["Double-click", "Zoom in"],
    ["Click", "Inspect a patch"],
]


class Menus(QObject):
    def __init__(
        self, window: QMainWindow, table: dict[str, list[Group]], reopen: Callable[[Path], None]
    ) -> None:
        super().__init__(window)
        self._window, self._table, self._reopen = window, table, reopen
        self._commands: dict[QAction, Command] = {}
        self.toolbar = window.addToolBar("Tools")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(20, 20))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        window.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        menus = [self._add_menu(title, groups) for title, groups in table.items()]
        self.recent = QMenu("Open recent", menus[0])
        self.recent.aboutToShow.connect(self._list_recent)
        menus[0].insertMenu(menus[0].actions()[1], self.recent)
        self.refresh()

    def add_at_right(self, *widgets: QWidget) -> None:
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        for widget in (spacer, *widgets):
            self.toolbar.addWidget(widget)

    def refresh(self) -> None:
        for action, command in self._commands.items():
            action.setEnabled(command.enabled())
            if command.checked is not None:
                action.setChecked(command.checked())

    def paint_icons(self) -> None:
        for action, command in self._commands.items():
            if command.icon:
                action.setIcon(icon(command.icon))

    def help(self) -> dict[str, list[list[str]]]:
        return {"Mouse": MOUSE_HELP} | {
            title.replace("&", ""): [
                [_key_text(command), command.text.rstrip("…")]
                for group in groups
                for command in group
                if command.keys
            ]
            for title, groups in self._table.items()
        }

    def _add_menu(self, title: str, groups: list[Group]) -> QMenu:
        menu = self._window.menuBar().addMenu(title)
        for group in groups:
            menu.addSeparator()
            if self.toolbar.actions() and any(each.toolbar is not None for each in group):
                self.toolbar.addSeparator()
            for command in group:
                menu.addAction(self._action(command))
        return menu

    def _action(self, command: Command) -> QAction:
        action = QAction(command.text, self._window, checkable=command.checked is not None)
        action.setShortcuts([QKeySequence(key) for key in command.keys])
        action.triggered.connect(lambda: self._run(command))
        self._commands[action] = command
        if command.toolbar is not None:
            action.setIconText(command.toolbar)
            action.setToolTip(f"{command.text.rstrip('…')}  ({_key_text(command)})")
            self.toolbar.addAction(action)
            tool = self.toolbar.widgetForAction(action)
            if not command.toolbar and isinstance(tool, QToolButton):
                tool.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
        return action

    def _run(self, command: Command) -> None:
        command.run()
        self.refresh()

    def _list_recent(self) -> None:
        self.recent.clear()
        for name in load_settings().recent_slides:
            self.recent.addAction(menu_text(name), partial(self._reopen, Path(name)))
        if self.recent.isEmpty():
            self.recent.addAction("None yet").setEnabled(False)


def _key_text(command: Command) -> str:
    native = QKeySequence.SequenceFormat.NativeText
    return QKeySequence(command.keys[0]).toString(native) if command.keys else ""
