import os
import pty
import resource
import shutil
import signal
import time

import numpy as np
import pytest
from conftest import ROOT
from safetensors import safe_open

LONG_RUN = "train points.csv --steps 12000 --width 32 --depth 2 --batch 512"


def pause_at(path, process):
    """Lets the run go on in short bursts, so that its first checkpoint comes early on any machine."""
    while not path.exists():
        assert process.poll() is None, "the run ended before its first checkpoint"
        process.send_signal(signal.SIGCONT)
        time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.1)


def test_samples_keep_the_header_and_the_units(trained):
    assert trained("sample m.safetensors -n 5000 -o new.csv")["rows"] == 5000
    assert (trained.folder / "new.csv").read_text().startswith("x,y\n")
    samples = np.loadtxt(trained.folder / "new.csv", delimiter=",", skiprows=1)
    assert samples.mean(0) == pytest.approx([10, -3], abs=0.15)
    assert samples.std(0) == pytest.approx([2, 0.5], rel=0.07)


def test_the_model_opens_with_safetensors_and_json_reports_the_run(run):
    result = run("train points.csv -o m.safetensors --steps 7 --network mlp --width 8 --depth 2")
    assert (result["steps"], result["resumed_from"], result["parameters"]) == (7, 0, 32 + 72 + 18)
    assert result["flops"] > 0 and result["seconds"] > 0 and result["held_out_loss"] > 0
    with safe_open(run.folder / "m.safetensors", "numpy") as model:
        assert model.metadata()["version"] == "3"
        assert model.get_tensor("hidden.1.weight").shape == (8, 8)


def test_a_budget_becomes_options_that_reproduce_the_model(run):
    options = run("train points.csv -o first.safetensors --budget 0.5s")["options"]
    (run.folder / "again.toml").write_text("".join(f'{name} = "{value}"\n' for name, value in options.items()))
    run("train points.csv -o second.safetensors --config again.toml")
    assert run.files()["first.safetensors"] == run.files()["second.safetensors"]


def test_flags_win_over_the_config_and_unknown_settings_are_refused(run):
    (run.folder / "c.toml").write_text("# sizes\nSteps = 3\nweight_decay = 0.5\nseed = 4\n")
    options = run("train points.csv -o m.safetensors --config c.toml --seed 9")["options"]
    assert (options["steps"], options["weight-decay"], options["seed"]) == ("3", "0.5", "9")
    (run.folder / "c.toml").write_text("stepz = 3\n")
    assert "stepz" in run.fails("train points.csv -o m.safetensors --config c.toml")


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_resumes_to_the_bits_of_an_unbroken_one(trained, stop, status):
    earlier = trained.files()["m.safetensors"]
    process = trained.start(f"{LONG_RUN} -o m.safetensors")
    pause_at(trained.folder / "m.safetensors.checkpoint", process)
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    process.communicate()
    assert process.returncode == status
    assert trained.files()["m.safetensors"] == earlier
    assert trained.array("sample m.safetensors.checkpoint -n 3").shape == (3, 2)
    assert "--seed 0, not 1" in trained.fails(f"{LONG_RUN} -o m.safetensors --resume --seed 1")

    assert trained(f"{LONG_RUN} -o m.safetensors --resume")["resumed_from"] > 0
    trained(f"{LONG_RUN} -o unbroken.safetensors")
    assert trained.files()["m.safetensors"] == trained.files()["unbroken.safetensors"]
    assert "m.safetensors.checkpoint" not in trained.files()


def test_a_terminal_gets_a_bar_with_the_time_left(run):
    screen, terminal = pty.openpty()
    process = run.start("train points.csv -o m.safetensors --steps 100000000", stderr=terminal)
    shown = b""
    while b" left" not in shown:
        shown += os.read(screen, 4096)
    process.kill()
    process.communicate()
    assert b"\rtraining [" in shown


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("-o missing/m.safetensors", 2, "missing"),
        ("-o points.csv", 2, "both an input and the output"),
        ("-o m.safetensors --resume", 2, "is finished"),
        ("-o m.safetensors --width 1000000", 2, "memory"),
        ("-o m.safetensors --steps 5 --budget 1s", 2, "Give one of them"),
        ("-o m.safetensors --steps -5", 2, "whole number"),
        ("-o m.safetensors --budget soon", 2, "such as"),
        ("-o m.safetensors --path one-sided --source points.csv", 2, "own start"),
        ("-o m.safetensors --path bridge", 2, "--sigma"),
        ("-o m.safetensors --sigma 1", 2, "no sigma"),
        ("-o m.safetensors --coupling paired", 2, "--source"),
        ("-o m.safetensors --coupling sinkhorn", 2, "--epsilon"),
        ("-o m.safetensors --given z", 2, "x, y"),
        ("-o m.safetensors --frobnicate", 2, "--frobnicate"),
    ],
)
def test_a_failed_run_names_its_cause_and_leaves_the_earlier_model(trained, flags, status, cause):
    assert cause in trained.fails(f"train points.csv {flags}", status)


def test_a_run_that_diverges_says_so_and_leaves_the_earlier_model(trained):
    """A slow machine also leaves a checkpoint."""
    earlier = trained.files()["m.safetensors"]
    process = trained.start("train points.csv -o m.safetensors --steps 500 --lr 1e4")
    assert "diverged" in process.communicate()[1] and process.returncode == 1
    assert trained.files()["m.safetensors"] == earlier


@pytest.mark.parametrize(
    ("content", "cause"), [("", "empty"), ("x,y\n1.5,2\n3\n4,5\n", "line 3"), ("x,y\n1.5,2\n3,inf\n", "line 3")]
)
def test_a_bad_file_is_named_with_its_place(trained, content, cause):
    (trained.folder / "bad.csv").write_text(content)
    message = trained.fails("train bad.csv -o m.safetensors")
    assert "bad.csv" in message and cause in message


def test_a_write_that_runs_out_of_room_leaves_the_earlier_model(trained):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "m.safetensors" in trained.fails("train points.csv -o m.safetensors --steps 5", 1, preexec_fn=limit)


def test_a_damaged_or_newer_model_is_refused(trained):
    whole = trained.files()["m.safetensors"]
    for content, cause in [
        (whole[:-100], "truncated"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum"),
        (whole.replace(b'"version":"3"', b'"version":"9"'), "newer"),
    ]:
        (trained.folder / "bad.safetensors").write_bytes(content)
        assert cause in trained.fails("sample bad.safetensors -o out.csv")


def test_a_schedule_too_steep_to_learn_is_refused(run):
    assert "--schedule linear" in run.fails("train points.csv -o m.safetensors --schedule polynomial:0.25")
    run("train points.csv -o m.safetensors --schedule polynomial:0.5 --steps 2")


def test_a_model_of_format_version_one_gives_the_samples_that_it_always_gave(run):
    shutil.copy(ROOT / "tests/cli/files/version-1.safetensors", run.folder)
    samples = run.array("sample version-1.safetensors -n 2 --label right --precision f32")
    assert samples == pytest.approx(np.array([[3.4756525, 10.434882], [2.942347, 10.765767]]), abs=1e-4)
    assert "--label-dropout" in run.fails("sample version-1.safetensors --guidance 2 -o out.csv")


@pytest.mark.parametrize("network", ["unet", "dit"])
def test_a_model_of_format_version_two_gives_the_images_that_it_always_gave(run, network):
    saved = ROOT / f"tests/cli/files/version-2-{network}.safetensors"
    shutil.copy(saved, run.folder)
    images = run.array(f"sample {saved.name} -n 2 --solver midpoint --steps 4 --guidance 2 --precision f32")
    assert np.abs(images.astype(int) - np.load(saved.with_suffix(".npy"))).max() <= 1


@pytest.mark.parametrize(("kind", "end"), [("bend", [7.853575, -1.080918]), ("stages", [524.63592, 0.06518])])
def test_a_model_of_format_version_three_moves_a_row_to_where_it_always_did(run, kind, end):
    shutil.copy(ROOT / f"tests/cli/files/version-3-{kind}.safetensors", run.folder / "m.safetensors")
    run.save("start.npy", [[0.5, -1.0]])
    assert run.array("transport m.safetensors start.npy --precision f32")[0] == pytest.approx(end, abs=2e-3)
