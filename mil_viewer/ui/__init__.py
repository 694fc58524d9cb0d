"""The window and its exports: the only package that imports Qt."""

import PySide6.QtCore  # noqa: F401  (pyqtgraph and qtawesome use the binding that came first)
