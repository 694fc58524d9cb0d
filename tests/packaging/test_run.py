import ast
import importlib.util
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "packaging" / "run.py"


@pytest.fixture
def run():
    spec = importlib.util.spec_from_file_location("run", SCRIPT)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_an_old_python_can_parse_the_script_and_is_told_what_is_needed(run):
    ast.parse(SCRIPT.read_text(), feature_version=(3, 7))
    run.OLDEST_PYTHON = (99, 0)
    with pytest.raises(SystemExit, match=r"needs Python 3\.11 or later"):
        run.main(["demo"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs system libraries")
def test_missing_libraries_are_named_with_the_command_for_a_user(run, monkeypatch):
    monkeypatch.setattr(run.os, "geteuid", lambda: 1000)
    libraries = {"libc.so.6": ("libc6", "glibc"), "libabsent.so.9": ("absent", "absent")}
    with pytest.raises(SystemExit, match=r"sudo (apt-get|dnf) install.* absent$") as stop:
        run.provide_system_libraries(libraries)
    assert "libc6" not in str(stop.value)
