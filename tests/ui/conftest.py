import threading

import pytest
from driver import Driver

from mil_viewer.catalog.library import find_model
from mil_viewer.ui.window import MainWindow


@pytest.fixture
def launch(qtbot):
    """Start a window with the demo model, and return a person at it. No thread may outlive it."""
    threads, windows = set(threading.enumerate()), []

    def start(size=(1366, 768)):
        window = MainWindow(find_model("demo"))
        windows.append(window)
        qtbot.addWidget(window)
        if size:
            window.resize(*size)
        with qtbot.waitActive(window):
            window.show()
        return Driver(window, qtbot)

    yield start
    for window in windows:
        window.close()
    left = set(threading.enumerate()) - threads
    assert not [each.name for each in left if not each.name.startswith("Dummy")]


@pytest.fixture
def user(launch):
    return launch()
