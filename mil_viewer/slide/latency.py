"""Tell a slow disk, such as a network share, on which it pays to have many reads under way."""

import os
import random
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

SLOW_SECONDS = 0.002
PROBES = 2


def is_on_slow_disk(files: Sequence[Path]) -> bool:
    """The places are random, so that they are unlikely to have been read before."""
    with suppress(OSError), max(files, key=os.path.getsize).open("rb", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        for _ in range(PROBES):
            file.seek(random.SystemRandom().randrange(size or 1))
            started = time.perf_counter()
            file.read(1)
            if time.perf_counter() - started < SLOW_SECONDS:
                return False
        return True
    return False
