"""Each session is a new process, so that start-up is timed from the command being given."""

import json
import subprocess
import sys
import time
from pathlib import Path

from inputs import empty_caches, giant


def session(kind):
    script = Path(__file__).with_name("window_session.py")
    command = [sys.executable, script, kind, giant(), str(time.time())]
    return json.loads(subprocess.check_output(command)).items()


def measure():
    yield from session("watch")
    yield from session("reopen")
    yield from session("review")
    with empty_caches():
        yield from session("pan")
