import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent.parent
PROGRAM = (ROOT / os.environ.get("RECTIFLOW_BUILD", "build") / "rectiflow").resolve()


class Program:
    """Runs rectiflow in one folder. Commands are split at spaces."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([PROGRAM, *command.split()], cwd=self.folder, **(pipes | options))

    def __call__(self, command):
        """The object that --json prints."""
        process = self.start(command + " --json")
        output, messages = process.communicate()
        assert process.returncode == 0, messages
        return json.loads(output)

    def fails(self, command, status=2, **options):
        """The message, once it is clear that the command failed and changed no file."""
        before = self.files()
        process = self.start(command, **options)
        output, messages = process.communicate()
        assert (process.returncode, output) == (status, ""), messages
        assert self.files() == before
        return messages

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def array(self, command):
        self(command + " -o out.npy")
        return np.load(self.folder / "out.npy")

    def save(self, name, values, header=None):
        if name.endswith(".npy"):
            np.save(self.folder / name, values)
        else:
            np.savetxt(self.folder / name, values, delimiter=",", header=header or "", comments="")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def run(tmp_path, rng):
    """With points.csv in place: x ~ N(10, 2^2) and y ~ N(-3, 0.5^2)."""
    program = Program(tmp_path)
    program.save("points.csv", rng.normal([10, -3], [2, 0.5], (3000, 2)), "x,y")
    return program


@pytest.fixture
def trained(run):
    run("train points.csv -o m.safetensors --steps 300")
    return run
