"""The package among other code: signals, threads, notebooks, imports and type checkers."""

import os
import re
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import rectiflow
from conftest import ROOT, TINY

ENDLESS = TINY | {"steps": 10**9}


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_another_thread_runs_during_training_and_its_ctrl_c_leaves_a_checkpoint(points):
    started = threading.Event()

    def interrupt():
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        rectiflow.fit(points, output="m.safetensors", progress=lambda _: started.set(), **ENDLESS)
    assert os.listdir() == ["m.safetensors.checkpoint"]


def test_raising_from_a_progress_callable_stops_the_work_and_resume_finishes_it(points):
    def stop(progress):
        raise TimeoutError(progress)

    options = TINY | {"steps": 20000, "threads": 1}
    with pytest.raises(TimeoutError) as stopped:
        rectiflow.fit(points, output="m.safetensors", progress=stop, **options)
    progress = stopped.value.args[0]
    assert (progress.activity, progress.total) == ("training", 20000)
    resumed = rectiflow.fit(points, output="m.safetensors", resume=True)
    assert progress.done <= resumed.history["resumed_from"] < resumed.history["steps"] == 20000


def test_a_notebook_gets_a_bar_through_sys_stderr(points, monkeypatch):
    shown = []

    class Cell:
        def write(self, text):
            shown.append(text)
            if text.startswith("\rtraining ["):
                raise KeyboardInterrupt

        def flush(self): ...

    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setattr(sys, "stderr", Cell())
    with pytest.raises(KeyboardInterrupt):
        rectiflow.fit(points, **ENDLESS)
    assert re.search(r"\rtraining \[.{20}\] +0% .* left", "".join(shown))


def test_an_array_is_not_copied_on_the_way_in():
    x = np.random.default_rng(0).normal(size=(4, 500_000)).astype(np.float32).T
    rectiflow.inspect(x[:10])
    tracemalloc.start()
    rectiflow.inspect(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 100


def test_importing_loads_no_other_package_and_no_onnx():
    code = "import sys, rectiflow; print({'numpy', 'pandas', 'torch'} & set(sys.modules), end=' ');"
    code += "print('proto' in open('/proc/self/maps').read())"
    assert python("-c", code) == "set() False\n"


def test_the_stubs_and_docstrings_have_the_librarys_options(run):
    stubs = (ROOT / "python/rectiflow/_options.pyi").read_text()
    assert python("-P", ROOT / "python/write_option_stubs.py") == stubs, "Run `./run stubs`."
    flow = rectiflow.Flow
    calls = {"train": rectiflow.fit, "sample": flow.sample, "reflow": flow.reflow, "export": flow.export}
    for command, call in calls.items():
        flags = set(re.findall(r"^  --([a-z-]+)", run.start(f"{command} --help").communicate()[0], re.MULTILINE))
        keywords = {*re.findall(r"^    (\w+): ", call.__doc__, re.MULTILINE), *call.__code__.co_varnames}
        keywords |= set(re.findall(r"`(\w+)`", call.__doc__))
        assert flags - {"config", "json", "header", "decimal"} <= {
            name.strip("_").replace("_", "-") for name in keywords
        }


def test_the_core_stub_names_what_the_module_has():
    stub = (ROOT / "python/rectiflow/_core.pyi").read_text()
    names = {name for name in dir(rectiflow._core) if not name.startswith("_")}
    assert set(re.findall(r"^(?:def|class) (\w+)", stub, re.MULTILINE)) == names
    for owner, body in re.findall(r"^class (\w+):\n((?:    .*\n)+)", stub, re.MULTILINE):
        members = {name for name in vars(getattr(rectiflow._core, owner)) if not name.startswith("_")}
        assert set(re.findall(r"^    (?:def )?([a-z]\w*)[(:]", body, re.MULTILINE)) == members


def test_a_signal_stops_a_coupling_that_would_run_on(rng):
    def stop(*_):
        raise TimeoutError

    x0, x1 = rng.normal(size=(2, 6000, 2))
    usual = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    # Left alone, it would fail to converge after many seconds, and the signal would come on top of that error.
    with pytest.raises(TimeoutError) as stopped:
        rectiflow.couple(x0, x1, coupling="sinkhorn", epsilon=1e-9, tolerance=1e-7)
    signal.signal(signal.SIGALRM, usual)
    assert stopped.value.__context__ is None
