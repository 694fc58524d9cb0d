import os
import threading
from pathlib import Path

import pytest
from hypothesis import settings

from mil_viewer.demo.anatomy import Lesion
from mil_viewer.demo.cohort import write_cohort
from mil_viewer.demo.slides import draw, write_pyramid

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

NODE_SIZE = (3072, 2048)
NODE_LESIONS = (Lesion("carcinoma", 0.33, 0.5, 330), Lesion("granuloma", 0.68, 0.52, 260))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("MIL_VIEWER_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def data():
    default = Path(__file__).parents[2] / "shared"
    folder = Path(os.environ.get("MIL_VIEWER_TEST_DATA", default)) / "data"
    if not folder.is_dir():
        pytest.skip("no real data: set MIL_VIEWER_TEST_DATA")
    return folder


def _node(factory, name, seed, lesions):
    path = factory.mktemp("slides") / f"{name}.tiff"
    write_pyramid(path, draw(seed, NODE_SIZE, lesions)[0])
    return path


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """A synthetic lymph node with a carcinoma on the left and a granuloma on the right."""
    return _node(tmp_path_factory, "node", 100, NODE_LESIONS)


@pytest.fixture(scope="session")
def healthy_node(tmp_path_factory):
    return _node(tmp_path_factory, "healthy", 101, ())


@pytest.fixture(scope="session")
def lesion_centres():
    width, height = NODE_SIZE
    return {each.kind: (each.x_share * width, each.y_share * height) for each in NODE_LESIONS}


@pytest.fixture(scope="session")
def demo_model():
    from mil_viewer import load_model

    return load_model("demo")


@pytest.fixture
def cli(capsys):
    """Run `mil-viewer` in this process; return its exit status, stdout and stderr."""
    from mil_viewer.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def synthetic_cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    write_cohort(folder, slides=15)
    return folder


@pytest.fixture
def hub(tmp_path_factory, monkeypatch):
    from fake_hub import serving

    with serving(tmp_path_factory.mktemp("hub"), monkeypatch) as server:
        yield server


@pytest.fixture
def imported(cli, tmp_path):
    """Import a state dict as `lab.safetensors`, without its encoder's weights."""

    def run(weights, *options, name="lab"):
        import torch

        torch.save(weights, tmp_path / "checkpoint.pt")
        out = tmp_path / f"{name}.safetensors"
        arguments = tmp_path / "checkpoint.pt", "--out", out, "--no-download", *options
        status, _, said = cli("models", "import", *arguments)
        assert status == 0, said
        return out

    return run


@pytest.fixture(scope="session")
def resnet():
    from mil_viewer import MilViewerError
    from mil_viewer.model.encoder_sources import resolve_recipe

    try:
        return resolve_recipe("resnet50-trunc")
    except MilViewerError as error:
        pytest.skip(str(error))


@pytest.fixture
def launch(qtbot):
    """Start a window with the demo model, and return a person at it. No thread may outlive it."""
    from driver import Driver

    from mil_viewer.catalog.library import find_model
    from mil_viewer.ui.window import MainWindow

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
