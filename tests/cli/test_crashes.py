"""No model is lost or damaged, whatever happens to a run. RECTIFLOW_TEST_THOROUGH=1 kills 50 times in place of 5."""

import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import PROGRAM
from test_training import pause_at

KILLS = 50 if os.environ.get("RECTIFLOW_TEST_THOROUGH") else 5
RUNS = {
    "points": "train points.csv --steps 3000 --width 32 --depth 2 --batch 512 --threads 1",
    "images": "train images.npy --steps 150 --width 16 --batch 8 --threads 1 --flips",
}


@pytest.fixture(params=RUNS)
def command(request, trained, rng):
    """With an earlier model at m.safetensors, and what the run should give at unbroken.safetensors."""
    trained.save("images.npy", rng.integers(0, 256, (100, 8, 8), np.uint8))
    trained(f"{RUNS[request.param]} -o unbroken.safetensors")
    return f"{RUNS[request.param]} -o m.safetensors --resume"


def paused(run, command):
    process = run.start(command)
    pause_at(run.folder / "m.safetensors.checkpoint", process)
    return process


def expect_exact_resume(run, command):
    assert run(command)["resumed_from"] > 0
    assert run.files()["m.safetensors"] == run.files()["unbroken.safetensors"]
    assert "m.safetensors.checkpoint" not in run.files()


def kill_at_random(process, rng):
    """Stops the run for a while first, so that it falls due for a checkpoint and is killed near the writing of it."""
    time.sleep(rng.uniform(0, 0.1))
    process.send_signal(signal.SIGSTOP)
    time.sleep(0.55)
    process.send_signal(signal.SIGCONT)
    try:
        process.communicate(timeout=rng.exponential(0.02))
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()


def test_kills_at_random_moments_leave_whole_files_and_an_exact_resume(trained, command, rng):
    whole = {trained.files()[name] for name in ("m.safetensors", "unbroken.safetensors")}
    kills = 0
    while kills < KILLS:
        process = trained.start(command)
        kill_at_random(process, rng)
        assert process.returncode in (0, -signal.SIGKILL)
        kills += process.returncode != 0
        assert trained.files()["m.safetensors"] in whole
        if process.returncode == 0:
            assert trained.files()["m.safetensors"] == trained.files()["unbroken.safetensors"]
        if "m.safetensors.checkpoint" in trained.files():
            assert trained("inspect m.safetensors.checkpoint")["parameters"] > 0
    trained(command)
    assert trained.files()["m.safetensors"] == trained.files()["unbroken.safetensors"]


def test_a_disk_that_fills_during_a_run_keeps_the_model_and_the_checkpoint(trained, command):
    process = paused(trained, command)
    before = trained.files()
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
    process.send_signal(signal.SIGCONT)
    assert "m.safetensors" in process.communicate()[1] and process.returncode == 1
    assert trained.files() == before
    expect_exact_resume(trained, command)


def test_a_file_system_that_is_really_full_keeps_the_earlier_model(trained):
    (trained.folder / "disk").mkdir()
    train = f"{PROGRAM} train points.csv --steps 50 -o disk/m.safetensors"
    script = f"""
        mount -t tmpfs -o size=1m none disk || exit
        echo mounted
        cp m.safetensors disk/
        cat /dev/zero >disk/filler 2>/dev/null
        {train}; echo $?
        {PROGRAM} sample m.safetensors -o disk/out.csv; echo $?
        cmp m.safetensors disk/m.safetensors && ls -A disk
        rm disk/filler
        {train}; echo $?
    """
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], cwd=trained.folder, capture_output=True, text=True)
    if "mounted" not in done.stdout:
        pytest.skip("this user cannot mount a file system in a namespace")
    assert done.stdout.split() == ["mounted", "1", "1", "filler", "m.safetensors", "0"], done.stderr
    assert done.stderr.count("No space left") == 2


def test_an_output_that_turns_read_only_during_a_run_loses_no_step(trained, command):
    process = paused(trained, command)
    earlier = trained.files()["m.safetensors"]
    (trained.folder / "m.safetensors").chmod(0o444)
    process.send_signal(signal.SIGCONT)
    message = process.communicate()[1]
    assert "read-only" in message and "--resume" in message and process.returncode == 1
    assert trained.files()["m.safetensors"] == earlier
    assert "read-only" in trained.fails(command)

    (trained.folder / "m.safetensors").chmod(0o644)
    result = trained(command)
    assert result["resumed_from"] == result["steps"]
    assert trained.files()["m.safetensors"] == trained.files()["unbroken.safetensors"]
