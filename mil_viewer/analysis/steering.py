"""How another thread directs an analysis while it runs."""

import time

from mil_viewer.errors import CancelledError
from mil_viewer.slide.geometry import Rect

QUIET_SECONDS = 0.3


class Steering:
    """Each field is set whole by one thread and read by others, so none needs a lock."""

    def __init__(self) -> None:
        self.focus: Rect | None = None
        self.paused = False
        self.cancelled = False
        self.interrupted = False
        """Stops the work too, but its owner means to run it again."""
        self._busy_until = 0.0

    def look_at(self, region: Rect) -> None:
        """Put this region first, and leave a core free for as long as the user keeps moving."""
        self.focus = region
        self.note_activity()

    def note_activity(self) -> None:
        self._busy_until = time.monotonic() + QUIET_SECONDS

    @property
    def user_is_busy(self) -> bool:
        return time.monotonic() < self._busy_until

    def checkpoint(self) -> None:
        if self.cancelled or self.interrupted:
            raise CancelledError
