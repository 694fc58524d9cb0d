"""Keep the caches within their size, dropping first what was used longest ago."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from mil_viewer.errors import MilViewerError
from mil_viewer.store.folders import cache_folder

DEFAULT_LIMIT_GB = 20.0
CHECK_SECONDS = 60
ABANDONED_SECONDS = 14 * 24 * 3600
"""An unfinished training run is spared for this long, since it may be under way or resumed."""

_checked_at = -float("inf")


def limit_bytes() -> float:
    stated = os.environ.get("MIL_VIEWER_CACHE_GB", DEFAULT_LIMIT_GB)
    try:
        return float(stated) * 1e9
    except ValueError as error:
        raise MilViewerError(f"MIL_VIEWER_CACHE_GB is “{stated}”, not a number.") from error


def mark_used(entry: Path) -> None:
    with suppress(OSError):
        os.utime(entry)


def trim_now_and_then() -> None:
    global _checked_at
    if time.monotonic() - _checked_at > CHECK_SECONDS:
        _checked_at = time.monotonic()
        trim(limit_bytes())


def trim(limit: float) -> None:
    for _, size, entry in sorted(_entries(), reverse=True):
        limit -= size
        if limit < 0:
            with suppress(OSError):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def clear_cache() -> str:
    """Return what to tell the user."""
    before = used_bytes()
    trim(-1)
    return f"Freed {(before - used_bytes()) / 1e6:,.0f} MB. Reviews and models are untouched."


def used_bytes() -> int:
    return sum(size for _, size, _ in _entries())


def _entries() -> list[tuple[float, int, Path]]:
    entries = []
    for kind in ("features", "results", "training"):
        spared_after = time.time() - ABANDONED_SECONDS if kind == "training" else float("inf")
        for entry in cache_folder(kind).glob("*"):
            with suppress(OSError):  # Another process may be trimming too.
                statuses = [each.stat() for each in (entry, *entry.rglob("*"))]
                used = max(status.st_mtime for status in statuses)
                if used < spared_after:
                    entries.append(
                        (used, sum(s.st_size for s in statuses[entry.is_dir() :]), entry)
                    )
    return entries
