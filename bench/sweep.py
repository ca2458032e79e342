"""Every command, as a whole process, on shapes that no other benchmark uses, and again at ten times the size.

The larger job is also timed as a call from C++ and from Python, with its inputs in memory.
The floor is the time to start the program, plus its matrix products at the machine's peak, plus one pass over its
files at the speed of a copy in memory. `eval` and `report` mix many kinds of work, and get none.
Arguments pick cases by the start of their names.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from harness import BUILD, duration, library_timing, peak_flops, print_table, process_cost, rectiflow, seconds_per_call

PROGRAM = BUILD / "rectiflow"
PYTHON_CALL = Path(__file__).resolve().with_name("sweep_call.py")
GROWTH = 10
BATCH = 333
SOLVER = "--solver midpoint --steps 3"
EVALUATIONS = 6
FIELD_POINTS = 101
MOST_EXACT_TRACE = 32
MISSING = 0.2
DRAWS_PER_ESTIMATE = 16


@dataclass
class Case:
    """The sizes of the smaller run. `moved` rows are sampled, transported, scored or filled in."""

    name: str
    dimension: int
    rows: int
    moved: int
    steps: int
    width: int
    table: bool = False
    threads: int | None = None
    environment: dict[str, str] = field(default_factory=dict)
    # All of them, if it is empty.
    commands: tuple[str, ...] = ()


@dataclass
class Job:
    words: str
    bf16_flops: float = 0
    f32_flops: float = 0

    def call_seconds(self, threads: int | None) -> tuple[float, float]:
        """From C++ and from Python."""
        command, *words = self.words.split()
        files = list(takewhile(lambda word: not word.startswith("-"), words))
        flags = words[len(files) :] + (["--threads", str(threads)] if threads else [])
        options = {name.lstrip("-"): value for name, value in zip(flags[::2], flags[1::2], strict=True) if name != "-o"}
        files += [options.pop("at")] if "at" in options else []
        Path("job.json").write_text(json.dumps({"command": command, "files": files, "options": options}))
        python = subprocess.check_output(
            [sys.executable, PYTHON_CALL], env=os.environ | {"RECTIFLOW_BUILD": str(BUILD)}
        )
        return library_timing("sweep", "call", 1)["seconds"], float(python)


KERNELS = ("train", "sample", "logprob", "field", "couple")
CASES = (
    Case("1-D", 1, 500_000, 50_000, 100, 45),
    Case("7-D, few", 7, 50, 50, 20, 77),
    Case("7-D", 7, 30_000, 5000, 100, 77),
    Case("300-D", 300, 2000, 700, 15, 211),
    Case("5,000-D", 5000, 200, 70, 3, 250),
    Case("Table", 7, 30_000, 3000, 50, 77, table=True),
    *(Case(f"Threads: {n}", 7, 30_000, 5000, 100, 77, threads=n, commands=KERNELS) for n in (1, 2, 7)),
    Case("AVX2", 7, 30_000, 5000, 100, 77, environment={"DNNL_MAX_CPU_ISA": "AVX2"}, commands=KERNELS),
)


def clusters(rows: int, dimension: int, seed: int) -> np.ndarray:
    centres = 3 * np.random.default_rng(0).standard_normal((5, dimension), np.float32)
    rng = np.random.default_rng(seed)
    return centres[rng.integers(5, size=rows)] + rng.standard_normal((rows, dimension), np.float32)


def save_table(name: str, values: np.ndarray, missing: float) -> None:
    frame = pd.DataFrame(values.astype(float).round(3)).add_prefix("x")
    frame["x0"] = pd.qcut(frame["x0"], 3, labels=["low", "middle", "high"])
    frame.mask(np.random.default_rng(0).random(frame.shape) < missing).to_csv(name, index=False)


def jobs(case: Case, scale: int) -> Iterator[Job]:
    """Writes the inputs to the current folder. The jobs are to be run in order."""
    rows, moved, steps, dimension = scale * case.rows, scale * case.moved, scale * case.steps, case.dimension
    data, some = ("data.csv", "some.csv") if case.table else ("data.npy", "some.npy")
    if case.table:
        save_table(data, clusters(rows, dimension, 1), 0)
        save_table(some, clusters(moved, dimension, 2), MISSING)
    else:
        np.save(data, clusters(rows, dimension, 1))
        np.save(some, clusters(moved, dimension, 2))
    run = f"--steps {steps} --batch {BATCH} --lr 0.002"
    train = f"train {data} --width {case.width} --batch {BATCH} --as {'table' if case.table else 'points'}"
    trial = rectiflow(*train.split(), "--steps", 1, "-o", "m.safetensors")
    training, forward = steps * trial["flops"], 2 * trial["parameters"]
    solving = moved * EVALUATIONS * forward

    yield Job(f"inspect {data}")
    yield Job(f"{train} --steps {steps} -o m.safetensors", training)
    yield Job(f"sample m.safetensors -n {moved} {SOLVER} -o out{Path(data).suffix}", solving)
    yield Job(f"eval m.safetensors {data} {SOLVER}")
    yield Job(f"report m.safetensors {data} {SOLVER} -o out.html")
    if case.table:
        incomplete = 1 - (1 - MISSING) ** dimension
        yield Job(f"impute m.safetensors {some} {SOLVER} -o out.csv", solving * incomplete * DRAWS_PER_ESTIMATE)
        return
    yield Job(f"transport m.safetensors {some} {SOLVER} -o out.npy", solving)
    yield Job("export m.safetensors -o out.onnx")
    pairs = steps * BATCH // 20
    for command, passes in (("reflow", 0), ("distill", 2)):
        flops = training + forward * (pairs * EVALUATIONS + passes * steps * BATCH)
        yield Job(f"{command} m.safetensors {run} --pairs {pairs} --pair-steps 3 -o student.safetensors", flops)

    np.save("few.npy", clusters(moved // 5, dimension, 3))
    exact = dimension <= MOST_EXACT_TRACE
    trace, tangents = ("", dimension) if exact else ("--probes 2", 2)
    yield Job(f"logprob m.safetensors few.npy {SOLVER} {trace} -o out.npy", 0, solving / 5 * (1 + tangents))
    np.save("at.npy", 0.7 * clusters(FIELD_POINTS, dimension, 4))
    yield Job(f"field {data} --at at.npy --t 0.7 -o out.npy", 0, 4 * FIELD_POINTS * rows * dimension)
    # The job is the cost matrix, so its sides grow by the root of the scale.
    side = round(min(case.rows, 777) * scale**0.5)
    np.save("a.npy", clusters(side, dimension, 5))
    np.save("b.npy", clusters(side, dimension, 6))
    yield Job("couple a.npy b.npy -o out.npy", 0, 2 * side**2 * dimension)


class Machine:
    def __init__(self) -> None:
        self.f32, self.best = peak_flops("f32"), peak_flops("best")
        self.start = min(process_cost(PROGRAM, "--version")[0] for _ in range(3))
        source, target = np.ones((2, 1 << 26), np.uint8)
        self.bandwidth = source.size / seconds_per_call(lambda: np.copyto(target, source), 0.05)

    def floor(self, job: Job, case: Case) -> float:
        cores = len(os.sched_getaffinity(0))
        share = min(case.threads or cores, cores) / cores
        # AVX2 has no bf16, and vectors half as wide.
        best, f32 = (self.f32 / 2, self.f32 / 2) if case.environment else (self.best, self.f32)
        files = sum(os.path.getsize(word) for word in job.words.split() if os.path.isfile(word))
        return self.start + (job.bf16_flops / best + job.f32_flops / f32) / share + files / self.bandwidth


def measure(case: Case, scale: int, machine: Machine) -> Iterator[tuple[str, float, float, float, tuple[float, ...]]]:
    """Each command with its seconds, megabytes and floor, and at the larger size the seconds of its calls."""
    threads = ["--threads", case.threads] if case.threads else []
    with tempfile.TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ, case.environment):
        for job in jobs(case, scale):
            words = job.words.split()
            if not case.commands or words[0] in case.commands:
                cost = process_cost(PROGRAM, *words, *threads)
                yield words[0], *cost, machine.floor(job, case), job.call_seconds(case.threads) if scale > 1 else ()


def results(cases: list[Case]) -> Iterator[list[object]]:
    machine = Machine()
    for case in cases:
        small, large = (list(measure(case, scale, machine)) for scale in (1, GROWTH))
        for (command, before, held, *_), (_, seconds, megabytes, floor, calls) in zip(small, large, strict=True):
            cells = [
                duration(seconds),
                "" if command in ("eval", "report") else f"{seconds / floor:.1f}x",
                *map(duration, calls),
                f"{megabytes:.0f} MB",
            ]
            growth = f"{seconds / before:.1f}x, {megabytes / held:.1f}x"
            yield [case.name, f"{GROWTH * case.rows:,}", command, *cells, growth]


def main() -> None:
    cases = [case for case in CASES if case.name.startswith(tuple(sys.argv[1:]) or "")]
    header = ["Case", "Rows", "Command", "Time", "Over its floor", "C++", "Python", "Memory", "Growth of time, memory"]
    print_table(header, results(cases))


if __name__ == "__main__":
    main()
