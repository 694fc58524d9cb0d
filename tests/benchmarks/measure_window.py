"""Each session is a new process, so that start-up is timed from the command being given."""

import time

from inputs import empty_caches, giant, run_script


def session(kind, slide, **options):
    return run_script("window_session.py", kind, slide, time.time(), **options)


def measure():
    for kinds in (("watch", "reopen"), ("busy",), ("crowded",), ("many",)):
        with empty_caches():
            for kind in kinds:
                yield from session(kind, giant()).items()
