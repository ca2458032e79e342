"""Sampling with the midpoint rule beside PyTorch on the same weights, then start-up time and peak memory."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from harness import (
    BUILD,
    duration,
    library_timing,
    peak_flops,
    peak_megabytes,
    print_table,
    rectiflow,
    seconds_per_call,
    verdict,
)
from inputs import shared_inputs
from safetensors.torch import load_file
from torch import Tensor
from twin import Mlp, Mode, modes, side_by_side

STEPS = 8
ROWS = 50_000
# What a PyTorch user would write for one sample, run as a process of its own.
SCRIPT = """
import sys, torch
from safetensors.torch import load_file
w = load_file(sys.argv[1])
def v(x, t):
    h = torch.cat([x, torch.full((1, 1), t)], 1)
    for name in ("input", "hidden.1", "hidden.2"):
        h = torch.nn.functional.silu(h @ w[name + ".weight"] + w[name + ".bias"])
    return h @ w["output.weight"] + w["output.bias"]
x = torch.randn(1, 2)
for k in range(32):
    x = x + v(x + v(x, k / 32) / 64, (k + 0.5) / 32) / 32
open(sys.argv[2], "w").write(",".join(map(str, x[0].tolist())))
"""


def train_mlp(folder: Path, width: int, depth: int, steps: int = 100, network: str = "mlp") -> Mlp:
    """Trains on data.npy into model.safetensors, and gives the twin."""
    sizes = ("--network", network, "--width", width, "--depth", depth, "--steps", steps)
    rectiflow("train", folder / "data.npy", "-o", folder / "model.safetensors", *sizes)
    return Mlp.from_tensors(load_file(folder / "model.safetensors"))


def twin_samplers(twin: Mlp, rows: int, chunk: int = 2000) -> Iterator[tuple[Mode, Callable[[], object]]]:
    """Rows go through in chunks that fit the cache, which is faster than all at once."""
    torch.set_grad_enabled(False)
    chunk = min(rows, chunk)
    times = torch.arange(STEPS) / STEPS

    def midpoint(x: Tensor, t: Tensor) -> Tensor:
        moved: Tensor = x + twin(x + twin(x, t) / (2 * STEPS), t + 0.5 / STEPS) / STEPS
        return moved

    def sampler(step: Callable[..., Tensor]) -> Callable[[], object]:
        def sample() -> None:
            for _ in range(rows // chunk):
                x = torch.randn(chunk, twin.dimension)
                for t in times:
                    x = step(x, t)

        return sample

    return ((mode, sampler(mode.apply(midpoint))) for mode in modes(try_one_thread=rows == 1))


def speeds() -> Iterator[list[object]]:
    rng = np.random.default_rng(0)
    with shared_inputs(data=rng.normal(size=(2000, 32)), steps=STEPS, rows=ROWS) as folder:
        twin = train_mlp(folder, 256, 4)
        ours, peer, way = side_by_side(
            lambda: library_timing("sampling", "many", 3)["seconds"], twin_samplers(twin, ROWS)
        )
        flops = 2 * STEPS * ROWS * twin.flops_per_row
        share = flops / ours / peak_flops("best")
        met = verdict("2x or 80%", peer / ours >= 2 or share >= 0.8)
        work = f"{ROWS} rows, 32-D, 256x4, {STEPS} steps"
        yield [work, f"{duration(ours)} ({share:.0%} of peak)", f"{duration(peer)} ({way})", f"{peer / ours:.1f}x", met]

    with shared_inputs(data=rng.normal(size=(2000, 2)), steps=STEPS) as folder:
        twin = train_mlp(folder, 64, 3)
        ours, peer, way = side_by_side(
            lambda: library_timing("sampling", "one_at_a_time", 3)["seconds"], twin_samplers(twin, 1)
        )
        work = f"One row, 2-D, 64x3, {STEPS} steps"
        yield [
            work,
            duration(ours),
            f"{duration(peer)} ({way})",
            f"{peer / ours:.0f}x",
            verdict("20x", peer / ours >= 20),
        ]

        model, out = folder / "model.safetensors", folder / "out.csv"
        command: list[str | Path] = [BUILD / "rectiflow", "sample", model, "-n", "1", "-o", out]
        ours = seconds_per_call(lambda: subprocess.check_call(command))
        peer = seconds_per_call(lambda: subprocess.check_call([sys.executable, "-c", SCRIPT, model, out]), repeats=3)
        work = "A whole process that writes one row"
        yield [work, duration(ours), duration(peer), f"{peer / ours:.0f}x", verdict("50x", peer / ours >= 50)]


def memory() -> Iterator[list[object]]:
    with shared_inputs(data=np.random.default_rng(0).standard_normal((2_000_000, 32), np.float32)) as folder:
        data, model = folder / "data.npy", folder / "model.safetensors"
        size = os.path.getsize(data) / 1e6
        used = peak_megabytes(BUILD / "rectiflow", "train", data, "-o", model, "--steps", 200)
        yield [
            f"Training on {size:.0f} MB",
            f"{used:.0f} MB",
            verdict("100 MB + twice the data", used <= 100 + 2 * size),
        ]
        few, many = (
            peak_megabytes(BUILD / "rectiflow", "sample", model, "-n", n, "--steps", 1, "-o", folder / "out.npy")
            for n in (10**4, 10**6)
        )
        yield ["Sampling 10,000 and 1,000,000 rows", f"{few:.0f} and {many:.0f} MB", verdict("flat", many <= 1.1 * few)]


def main() -> None:
    print_table(["Work", "Ours", "PyTorch's best", "Ratio", "Target"], speeds())
    print_table(["Work", "Peak memory", "Target"], memory())


if __name__ == "__main__":
    main()
