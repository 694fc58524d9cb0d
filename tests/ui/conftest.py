import threading

import pytest
from driver import Driver

from mil_viewer.catalog.library import find_model
from mil_viewer.ui.window import MainWindow


@pytest.fixture
def user(qtbot):
    """A person at a fresh window that has the demo model. No thread may outlive it."""
    threads = set(threading.enumerate())
    window = MainWindow(find_model("demo"))
    qtbot.addWidget(window)
    window.resize(1366, 768)
    with qtbot.waitActive(window):
        window.show()
    yield Driver(window, qtbot)
    window.close()
    left = set(threading.enumerate()) - threads
    assert not [each.name for each in left if not each.name.startswith("Dummy")]
