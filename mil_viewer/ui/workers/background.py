"""Run a function on a pool thread, and hand its outcome back on the GUI thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from mil_viewer.errors import CancelledError
from mil_viewer.store.log import log_failure

Value = TypeVar("Value")


class Background(QObject):
    _finished = Signal(object)

    def __init__(self, parent: QObject, threads: int) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(threads, "background")
        self._callbacks: dict[Future[Any], tuple[Callable[[Any], None], ...]] = {}
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        work: Callable[[], Value],
        done: Callable[[Value], None] = lambda _: None,
        failed: Callable[[BaseException], None] = lambda _: None,
    ) -> None:
        future = self._pool.submit(work)
        self._callbacks[future] = done, failed
        future.add_done_callback(self._finished.emit)

    def shut_down(self) -> None:
        """Wait for all work, and deliver none of it."""
        self._callbacks.clear()
        self._pool.shutdown()

    def _deliver(self, future: Future[Any]) -> None:
        if future not in self._callbacks:
            return
        done, failed = self._callbacks.pop(future)
        error = future.exception()
        if error is None:
            done(future.result())
        elif not isinstance(error, CancelledError):
            log_failure(error)
            failed(error)
