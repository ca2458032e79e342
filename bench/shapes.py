"""The default network, resmlp, beside a PyTorch twin: steps and samples on odd shapes from 1 to 5,000 dimensions.

The work is that of training.py and sampling.py. Arguments pick shapes by their dimensions.
"""

import sys
from collections.abc import Iterator
from functools import partial

import torch
from harness import duration, library_timing, peak_flops, print_table
from inputs import shared_inputs
from sampling import STEPS, train_mlp, twin_samplers
from training import label, our_gradients, our_step, twin_steps
from twin import side_by_side

DEPTH = 6
BATCH = 333
# Dimensions, width, rows to sample, and the rows that PyTorch takes at a time.
SHAPES = ((1, 45, 30_000, 3000), (7, 77, 21_000, 3000), (300, 211, 7000, 1000), (5000, 250, 750, 250))


def ratio(work: str, flops: float, peak: float, ours: float, peer: float, way: str) -> list[object]:
    return [work, duration(ours), f"{duration(peer)} ({way})", f"{peer / ours:.1f}x", f"{flops / ours / peak:.0%}"]


def compared(dimension: int, width: int, rows: int, chunk: int, peak: float) -> Iterator[list[object]]:
    data = torch.randn(2000, dimension)
    torch.set_grad_enabled(True)
    step = partial(our_step, data, width, DEPTH, BATCH, residual=1)
    twins = twin_steps(data, our_gradients(data, width, DEPTH, BATCH, "f32", residual=1))
    timings = side_by_side(lambda: step()[0], twins)
    yield ratio(f"Step, {label(dimension, width, DEPTH, BATCH)}", step()[1], peak, *timings)

    with shared_inputs(data=data, steps=STEPS, rows=rows) as folder:
        twin = train_mlp(folder, width, DEPTH, 5, "resmlp")
        samplers = twin_samplers(twin, rows, chunk)
        timings = side_by_side(lambda: library_timing("sampling", "many", 3)["seconds"], samplers)
    flops = 2 * STEPS * rows * twin.flops_per_row
    yield ratio(f"{rows:,} samples, {dimension}-D", flops, peak, *timings)


def main() -> None:
    torch.manual_seed(0)
    peak = peak_flops("best")
    shapes = [shape for shape in SHAPES if str(shape[0]) in sys.argv[1:] or not sys.argv[1:]]
    rows = (row for shape in shapes for row in compared(*shape, peak))
    print_table(["Work", "Ours", "PyTorch's best", "Ratio", "Our share of peak"], rows)


if __name__ == "__main__":
    main()
