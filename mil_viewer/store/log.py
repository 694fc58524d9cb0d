"""The log file. It stays on this computer, and may name the files that were opened."""

import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from mil_viewer.errors import MilViewerError
from mil_viewer.store.folders import log_file, make_folder

MAX_BYTES = 2 << 20

_root = logging.getLogger("mil_viewer")


def start_log() -> None:
    """Warnings go to the terminal too, but tracebacks only to the file."""
    for handler in list(_root.handlers):
        _root.removeHandler(handler)
        handler.close()
    terminal = logging.StreamHandler()
    terminal.addFilter(lambda record: record.levelno == logging.WARNING)
    _root.addHandler(terminal)
    _root.setLevel(logging.INFO)
    _root.propagate = logging.raiseExceptions = False  # A full disk is reported where it matters.
    with suppress(OSError):
        make_folder(log_file().parent)
        log_file().touch(0o600)
        file = RotatingFileHandler(
            log_file(), "a", MAX_BYTES, 1, "utf-8", errors="backslashreplace"
        )
        file.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
        _root.addHandler(file)


def log_failure(error: BaseException) -> None:
    if isinstance(error, MilViewerError | OSError):
        _root.info("%s", error)
    else:
        _root.error("Unexpected error", exc_info=error)
