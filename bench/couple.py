"""Minibatch transport from Gaussian noise to eight clusters, beside torchcfm and POT.

Both sides' times include the cost matrix. Our exact transport runs on one thread, and everything else may use every
core. Our Sinkhorn time includes drawing the pairs, and POT is told how many iterations it needs.
"""

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import ot
import torch
from harness import duration, library_timing, print_table, seconds_per_call, verdict
from inputs import shared_inputs
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import Tensor
from torchcfm.optimal_transport import OTPlanSampler

SIZES = (256, 1024, 4096)
DIMENSIONS = (2, 50)
# Dimensions and epsilon. 2 and 0.08 are those of bridges with sigma 1 and 0.2.
SINKHORN_CASES = ((2, 2.0), (2, 0.08), (50, 2.0))
TOLERANCE = 1e-3
REPEATS = 3


def draw(rows: int, dimension: int) -> tuple[Tensor, Tensor]:
    """Noise, and standardised clusters."""
    torch.manual_seed(0)
    target = 3 * torch.randn(8, dimension)[torch.randint(8, (rows,))] + torch.randn(rows, dimension)
    return torch.randn(rows, dimension), (target - target.mean(0)) / target.std(0)


def measure_exact(rows: int, dimension: int) -> list[object]:
    batches = max(SIZES) // rows
    source, target = draw(batches * rows, dimension)
    with shared_inputs(source=source, target=target, rows=rows):
        ours = library_timing("couple", "exact", REPEATS)
    sampler = OTPlanSampler(method="exact")
    pairs = list(zip(source.chunk(batches), target.chunk(batches), strict=True))
    peer = seconds_per_call(lambda: [sampler.sample_plan(*pair) for pair in pairs], repeats=1)
    costs = cdist(*pairs[0], "sqeuclidean")
    excess = ours["cost"] / costs[linear_sum_assignment(costs)].sum() - 1
    ratio = peer / ours["seconds"]
    times = [duration(seconds / batches) for seconds in (ours["seconds"], peer)]
    return [rows, dimension, *times, f"{ratio:.1f}x", f"{excess:.0e}", verdict("10x", ratio >= 10 and excess < 1e-7)]


def pot_plan(source: Any, target: Any, epsilon: float, method: str, iterations: int) -> Any:  # noqa: ANN401
    """Exactly `iterations` iterations, on NumPy arrays or on tensors."""
    costs = ot.dist(source, target)
    weights = ot.unif(len(source), type_as=costs)
    return ot.sinkhorn(weights, weights, costs, epsilon, method, iterations, stopThr=0, warn=False)


def fewest_iterations(plan_after: Callable[[int], Any]) -> int | None:
    """The count, to within a tenth, that brings the marginal error within the tolerance."""

    def error(iterations: int) -> float:
        plan = np.asarray(plan_after(iterations), dtype=float)
        return float(sum(np.abs(plan.sum(axis) - 1 / len(plan)).sum() for axis in (0, 1)))

    low, high, previous = 0, 4, np.inf
    while (now := error(high)) > TOLERANCE and now != previous and high < 4096:
        low, high, previous = high, 2 * high, now
    if not now <= TOLERANCE:
        return None
    while high - low > max(1, high // 10):
        middle = (low + high) // 2
        low, high = (low, middle) if error(middle) <= TOLERANCE else (middle, high)
    return high


def pot_times(source: Tensor, target: Tensor, epsilon: float) -> Iterator[tuple[float, str]]:
    """Plain scaling is POT's fastest method wherever it converges, so the others run only where it does not."""
    for method in ("sinkhorn", "sinkhorn_stabilized", "sinkhorn_log"):
        converged = False
        for name, dtype in (("f32", torch.float32), ("f64", torch.float64)):
            tensors = (source.to(dtype), target.to(dtype))
            iterations = fewest_iterations(functools.partial(pot_plan, *tensors, epsilon, method))
            if iterations is None:
                continue
            converged = True
            for library, (a, b) in (("torch", tensors), ("NumPy", (tensors[0].numpy(), tensors[1].numpy()))):
                solve = functools.partial(pot_plan, a, b, epsilon, method, iterations)
                yield seconds_per_call(solve, repeats=1), f"{method}, {library} {name}, {iterations} iterations"
            break
        if converged:
            return


def measure_sinkhorn(rows: int, dimension: int, epsilon: float) -> list[object]:
    source, target = draw(rows, dimension)
    with shared_inputs(source=source, target=target, rows=rows, epsilon=epsilon, tolerance=TOLERANCE):
        ours = library_timing("couple", "sinkhorn", REPEATS)
    peer, method = min(pot_times(source, target, epsilon))
    ratio = peer / ours["seconds"]
    times = [f"{duration(ours['seconds'])} ({ours['iterations']:.0f} iterations)", f"{duration(peer)} ({method})"]
    return [rows, dimension, epsilon, *times, f"{ratio:.1f}x", verdict("5x", ratio >= 5)]


def main() -> None:
    warnings.simplefilter("ignore")  # POT warns of the failures that `fewest_iterations` is there to find.
    torch.set_flush_denormal(True)
    print_table(
        ["Rows", "Dimensions", "Exact, ours", "torchcfm", "Ratio", "Cost over SciPy's", "Target"],
        (measure_exact(rows, dimension) for rows in SIZES for dimension in DIMENSIONS),
    )
    print_table(
        ["Rows", "Dimensions", "Epsilon", f"Sinkhorn to {TOLERANCE}, ours", "POT's best", "Ratio", "Target"],
        (measure_sinkhorn(rows, *case) for rows in SIZES for case in SINKHORN_CASES),
    )


if __name__ == "__main__":
    main()
