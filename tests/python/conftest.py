import importlib.util
import signal
import sys
from pathlib import Path

import pytest

# The command line's fixtures, against which these tests compare.
spec = importlib.util.spec_from_file_location("command_line", Path(__file__).parent.parent / "cli/conftest.py")
command_line = importlib.util.module_from_spec(spec)
spec.loader.exec_module(command_line)
ROOT, rng, run = command_line.ROOT, command_line.rng, command_line.run

PACKAGE_PATH = command_line.PROGRAM.parent / "python"
sys.path.insert(0, str(PACKAGE_PATH))

# A shell starts its background jobs with Ctrl-C ignored, and the tests that send one would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

TINY = {"steps": 30, "width": 16, "depth": 2, "batch": 64}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE_PATH))


@pytest.fixture
def points(rng):
    return rng.normal([10, -3], [2, 0.5], (1000, 2))


@pytest.fixture
def flow(points):
    import rectiflow

    return rectiflow.fit(points, **TINY)
