"""Quality on Fashion-MNIST, from Debian's dataset-fashion-mnist. It trains for about forty minutes on two cores."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import duration, print_table, rectiflow, verdict
from judge import folder_from

DATA = Path("/usr/share/datasets/fashion-mnist")
IMAGES = DATA / "train-images-idx3-ubyte.gz"
SAMPLES = 2000


def scores(model: Path, *options: object, labels: Path | None = None) -> dict[str, float]:
    classes = ("--labels", labels) if labels else ()
    rectiflow("sample", model, "-n", SAMPLES, "-o", model.with_suffix(".npy"), *options, *classes)
    command = [sys.executable, folder_from("RECTIFLOW_JUDGE") / "images.py", model.with_suffix(".npy"), *classes]
    result: dict[str, float] = json.loads(subprocess.check_output(list(map(str, command))))
    return result


def trained(*command: object) -> str:
    run = rectiflow(*command)
    return f"{run['flops'] / 1e12:.0f} TFLOP, {duration(run['seconds'])}"


def models(folder: Path) -> Iterator[list[object]]:
    teacher, student, labelled = (folder / f"{name}.safetensors" for name in ("teacher", "student", "labelled"))
    work = trained("train", IMAGES, "-o", teacher)
    best = scores(teacher)["fd"]
    yield ["Default", work, f"fd {best:.1f}", verdict("12", best <= 12)]
    yield ["The same, --solver midpoint", "", f"fd {scores(teacher, '--solver', 'midpoint')['fd']:.1f}", ""]

    work = trained("distill", teacher, "-o", student)
    one_step = scores(student)["fd"]
    yield ["Distilled, one step", work, f"fd {one_step:.1f}", verdict("twice the teacher's", one_step <= 2 * best)]

    work = trained("reflow", teacher, "-o", student)
    for steps in (1, 2, 4):
        score = scores(student, "--solver", "euler", "--steps", steps)["fd"]
        yield [f"Reflowed, {steps} Euler steps", work, f"fd {score:.1f}", ""]
    before = scores(teacher, "--solver", "euler", "--steps", 4)["fd"]
    yield ["Default, 4 Euler steps", "", f"fd {before:.1f}", ""]

    work = trained("train", IMAGES, "--labels", DATA / "train-labels-idx1-ubyte.gz", "--steps", 6000, "-o", labelled)
    np.save(folder / "classes.npy", np.arange(SAMPLES) % 10)
    accuracy = scores(labelled, "--guidance", 2, "--steps", 8, labels=folder / "classes.npy")["accuracy"]
    yield ["With labels, guidance 2", work, f"accuracy {accuracy:.3f}", verdict("0.90", accuracy >= 0.9)]


def main() -> None:
    folder_from("RECTIFLOW_JUDGE")
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Model", "Training", "Score", "Target"], models(Path(folder)))


if __name__ == "__main__":
    main()
