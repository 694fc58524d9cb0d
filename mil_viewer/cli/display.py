"""Check that Qt can start, since it aborts the process where it cannot."""

import os
import sys
from importlib import import_module

from mil_viewer.errors import MilViewerError


def has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM", "").startswith(("offscreen", "minimal")):
        return False
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def require_qt() -> None:
    try:
        import_module("PySide6.QtWidgets")
    except ImportError as error:
        raise MilViewerError(
            f"Qt cannot load ({error}); `python3 packaging/run.py demo` names what to install."
        ) from error
