"""Quality for the time spent on 100,000 points of the checkerboard: the default model, and its one-step students."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import duration, print_table, rectiflow, verdict
from inputs import shared_inputs
from judge import load_judge
from training import peer_step

# The recipe of the flow_matching package's own example: mlp 512x4 at batch 4,096.
PEER_STEPS = 12_000


def results(folder: Path, board: Any, peer_seconds: float) -> Iterator[list[object]]:  # noqa: ANN401
    data = folder / "data.npy"

    def run(name: str, *command: object, sampling: tuple[object, ...] = ()) -> tuple[dict[str, Any], list[object]]:
        made = rectiflow(*command, "-o", folder / name)
        rectiflow("sample", folder / name, "-n", 100_000, "-o", folder / "out.npy", *sampling)
        made |= board(np.load(folder / "out.npy"))
        return made, [duration(made["seconds"]), f"{made['inside']:.3f}", f"{made['uneven']:.3f}"]

    teacher, cells = run("teacher.safetensors", "train", data)
    ratio = peer_seconds / teacher["seconds"]
    good = teacher["inside"] >= 0.96 and teacher["uneven"] <= 0.04 and ratio >= 40
    yield ["Default options", *cells, verdict(f"0.96, 0.04, 1/40 of the peer's time (1/{ratio:.0f})", good)]

    def one_step(name: str, *command: object, sampling: tuple[object, ...] = ()) -> Iterator[list[object]]:
        student, cells = run("student.safetensors", *command, sampling=sampling)
        cost = student["seconds"] / teacher["seconds"]
        good = student["inside"] >= 0.93 and student["uneven"] <= 0.05 and cost <= 4
        yield [name, *cells, verdict(f"0.93, 0.05, 4x the teacher's time ({cost:.1f}x)", good)]
        if command[0] == "reflow":
            cut = student["straightness_before"] / student["straightness_after"]
            yield [f"Its straightness error falls {cut:.0f}-fold", "", "", "", verdict("20-fold", cut >= 20)]

    model = folder / "teacher.safetensors"
    yield from one_step("reflow, one step", "reflow", model, sampling=("--solver", "euler", "--steps", 1))
    yield from one_step("distill, one step", "distill", model)
    yield from one_step("--objective meanflow, one step", "train", data, "--objective", "meanflow")
    for target in ("conditional", "posterior"):
        short, cells = run("short.safetensors", "train", data, "--steps", 2000, "--batch", 1024, "--target", target)
        yield [
            f"2,000 steps, --target {target}",
            *cells,
            f"the loss, mostly the target's variance, is {short['loss']:.3f}",
        ]


def main() -> None:
    judge = load_judge("points")
    data = judge.make("checkerboard", 100_000, 0).astype(np.float32)
    step, way = peer_step(torch.tensor(data), 512, 4, 4096)
    print(f"\n{PEER_STEPS} PyTorch steps at {duration(step)} ({way}) would take {duration(PEER_STEPS * step)}.")
    with shared_inputs(data=data) as folder:
        print_table(
            ["Model", "Training", "Inside", "Uneven", "Target"], results(folder, judge.board, PEER_STEPS * step)
        )


if __name__ == "__main__":
    main()
