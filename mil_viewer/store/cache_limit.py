"""Keep the caches within their size, dropping first what was used longest ago."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from mil_viewer.store.folders import cache_folder

DEFAULT_LIMIT_GB = 20.0
TRIMMED = ("features", "results")
CHECK_SECONDS = 60

_checked_at = -float("inf")


def mark_used(entry: Path) -> None:
    with suppress(OSError):
        os.utime(entry)


def trim_now_and_then() -> None:
    global _checked_at
    if time.monotonic() - _checked_at > CHECK_SECONDS:
        _checked_at = time.monotonic()
        trim(float(os.environ.get("MIL_VIEWER_CACHE_GB", DEFAULT_LIMIT_GB)) * 1e9)


def trim(limit_bytes: float) -> None:
    entries = []
    for entry in (each for kind in TRIMMED for each in cache_folder(kind).glob("*")):
        with suppress(OSError):  # Another process may be trimming too.
            files = entry.iterdir() if entry.is_dir() else [entry]
            entries.append((entry.stat().st_mtime, sum(f.stat().st_size for f in files), entry))
    for _, size, entry in sorted(entries, reverse=True):
        limit_bytes -= size
        if limit_bytes < 0:
            with suppress(OSError):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
