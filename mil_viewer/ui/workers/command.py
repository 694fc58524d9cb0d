"""A `mil-viewer` command in a child process, which stalls nothing and can be stopped at once."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, Signal

NICENESS = 5


class CommandProcess(QObject):
    reported = Signal(dict)
    failed = Signal(str)
    succeeded = Signal()
    stopped = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._process = QProcess(self)
        environment = QProcessEnvironment.systemEnvironment()
        environment.insert("PYTHONIOENCODING", "utf-8")
        self._process.setProcessEnvironment(environment)
        self._process.started.connect(self._give_way)
        self._process.readyReadStandardOutput.connect(self._read)
        self._process.finished.connect(self._finish)
        self._is_accounted_for = False

    @property
    def is_running(self) -> bool:
        return self._process.state() != QProcess.ProcessState.NotRunning

    def start(self, arguments: list[str]) -> None:
        self._is_accounted_for = False
        if getattr(sys, "frozen", False):  # The bundle has a console program beside the window's.
            self._process.start(str(Path(sys.executable).with_stem("mil-viewer")), arguments)
        else:  # -P keeps a stray module in the working folder from shadowing one of ours.
            self._process.start(sys.executable, ["-P", "-m", "mil_viewer", *arguments])

    def stop(self) -> None:
        """Killing is safe: files are written whole or not at all."""
        self._is_accounted_for = True
        self._process.kill()

    def shut_down(self) -> None:
        self.stop()
        self._process.waitForFinished()

    def _give_way(self) -> None:
        if sys.platform != "win32":
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._process.processId(), NICENESS)

    def _read(self) -> None:
        while self._process.canReadLine():
            line = bytes(self._process.readLine().data())
            if line.startswith(b'{"event"'):
                event = json.loads(line)
                self._is_accounted_for |= event["event"] == "done"
                self.reported.emit(event)

    def _finish(self) -> None:
        self._read()
        said = bytes(self._process.readAllStandardError().data()).decode(errors="replace").strip()
        crashed = self._process.exitStatus() == QProcess.ExitStatus.CrashExit
        if not crashed and self._process.exitCode() == 0:
            self.succeeded.emit()
        elif not self._is_accounted_for:
            was_killed = crashed or not said
            killed = "The system ended the work, perhaps for lack of memory."
            self.failed.emit(killed if was_killed else said.splitlines()[-1])
        self.stopped.emit()
