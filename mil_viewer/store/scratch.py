"""A private folder for a run's intermediate files, on the cache's disk."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mil_viewer.store.folders import cache_folder, make_folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    make_folder(cache_folder("training"))
    with tempfile.TemporaryDirectory(dir=cache_folder("training")) as folder:
        yield Path(folder).absolute()
