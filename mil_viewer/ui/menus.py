"""Build the menu bar and the toolbar from the table of commands, and keep them current."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolButton, QWidget

from mil_viewer.ui.actions import Command, Group
from mil_viewer.ui.theme import icon
from mil_viewer.ui.widgets import menu_text

MOUSE_HELP = [
    ["Drag", "Pan; so do the arrow keys, and further with Shift"],
    ["Wheel or pinch", "Zoom at the pointer"],
    ["Double-click", "Zoom in"],
    ["Shift and wheel", "Rotate"],
    ["Click", "Inspect a patch, or select the annotation whose outline it is on"],
    ["Drag a selected annotation", "Move it, or by a handle reshape it"],
    ["Double-click its outline", "Add or remove a corner of a polygon"],
]


class Menus(QObject):
    def __init__(self, window: QMainWindow, table: dict[str, list[Group]]) -> None:
        super().__init__(window)
        self._window, self._table = window, table
        self._commands: dict[QAction, Command] = {}
        self.toolbar = window.addToolBar("Tools")
        self.toolbar.setObjectName("Tools")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(20, 20))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        window.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self._menus = {title: self._add_menu(title, groups) for title, groups in table.items()}
        self.lists: dict[str, QMenu] = {}
        self.refresh()

    @property
    def actions(self) -> list[QAction]:
        return list(self._commands)

    def add_list(
        self,
        under: str,
        group: int,
        title: str,
        entries: Callable[[], Mapping[str, Callable[[], object]]],
    ) -> None:
        """End a group of commands with a submenu that is filled each time it opens."""
        parent = self._menus[under]
        menu = self.lists[title] = QMenu(title, parent)

        def fill() -> None:
            menu.clear()
            for text, run in entries().items():
                menu.addAction(menu_text(text), run)
            if menu.isEmpty():
                menu.addAction("None yet").setEnabled(False)

        menu.aboutToShow.connect(fill)
        parent.insertMenu(
            [each for each in parent.actions() if each.isSeparator()][group + 1], menu
        )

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
        action.setShortcuts([QKeySequence(key) for key in command.keys.split()])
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


def _key_text(command: Command) -> str:
    native = QKeySequence.SequenceFormat.NativeText
    return QKeySequence(command.keys.split()[0]).toString(native) if command.keys else ""
