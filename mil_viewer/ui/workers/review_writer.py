"""Save each edit as it is made. One that cannot be saved is kept, and tried again."""

import threading
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from mil_viewer.errors import describe
from mil_viewer.review.saved import Change, ReviewFile

RETRY_SECONDS = 3.0


class ReviewWriter(QObject):
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._unsaved: dict[str, list[Change]] = {}
        self._files: dict[str, ReviewFile] = {}
        self._is_failing = self._is_closing = False
        self._changed, self._saving = threading.Condition(), threading.Lock()
        self._thread = threading.Thread(target=self._work, name="reviews")
        self._thread.start()

    def submit(self, fingerprint: str, change: Change) -> None:
        with self._changed:
            self._unsaved.setdefault(fingerprint, []).append(change)
            self._changed.notify()

    def unsaved(self, fingerprint: str) -> list[Change]:
        with self._changed:
            return list(self._unsaved.get(fingerprint, ()))

    def flush(self) -> bool:
        """Try to save everything now, in the calling thread. Return whether that worked."""
        with self._saving:
            with self._changed:
                batches = {fingerprint: list(each) for fingerprint, each in self._unsaved.items()}
            problems = [self._save(*batch) for batch in batches.items()]
            problem = next(filter(None, problems), "")
            if problem and not self._is_failing:
                self.failed.emit(f"Your work is not saved yet, and is being kept. {problem}")
            self._is_failing = bool(problem)
            return not problem

    def rescue(self, folder: Path) -> None:
        """Write what cannot be saved to a folder, from which it can be imported later."""
        with self._changed:
            batches = {fingerprint: list(each) for fingerprint, each in self._unsaved.items()}
        for fingerprint, changes in batches.items():
            ReviewFile(fingerprint, folder).save(changes)

    def shut_down(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join()
        self.flush()

    def _save(self, fingerprint: str, changes: list[Change]) -> str:
        if fingerprint not in self._files:
            self._files = {fingerprint: ReviewFile(fingerprint)}
        try:
            self._files[fingerprint].save(changes, replace_damaged=True)
        except Exception as error:
            return describe(error)
        with self._changed:
            del self._unsaved[fingerprint][: len(changes)]
            if not self._unsaved[fingerprint]:
                del self._unsaved[fingerprint]
        return ""

    def _work(self) -> None:
        while True:
            with self._changed:
                if self._is_failing and not self._is_closing:
                    self._changed.wait(RETRY_SECONDS)
                self._changed.wait_for(lambda: self._unsaved or self._is_closing)
                if self._is_closing:
                    return
            self.flush()
