"""Log-density and adaptive sampling beside the flow_matching package, on the same weights and at equal error.

Error is the root mean square distance from a much tighter solve. The peer runs at fixed tolerances, and we at the
loosest of ours that is at least as accurate.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from flow_matching.solver import ODESolver
from harness import duration, library_timing, print_table, rectiflow, seconds_per_call, verdict
from inputs import shared_inputs
from numpy.typing import NDArray
from safetensors import safe_open
from sampling import train_mlp
from torch import Tensor, nn
from twin import Mlp

Array = NDArray[np.float64]
ROWS = 5000
OUR_TOLERANCES = [10.0 ** (-k / 4) for k in range(6, 29)]
CENTRES = np.array([[-2.0, 0], [2, 1], [0, -2.5]])
SPREADS = np.array([0.5, 0.8, 0.3])


def mixture(rows: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    which = rng.integers(len(CENTRES), size=rows)
    points: Array = CENTRES[which] + SPREADS[which, None] * rng.normal(size=(rows, 2))
    return points


def mixture_log_density(x: Array) -> Array:
    squares = ((x[:, None] - CENTRES) ** 2).sum(2)
    values: Array = np.log((np.exp(-squares / (2 * SPREADS**2)) / (2 * np.pi * SPREADS**2)).mean(1))
    return values


class Velocity(nn.Module):
    def __init__(self, twin: Mlp) -> None:
        super().__init__()
        self.twin = twin

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        velocity: Tensor = self.twin(x, t.to(x.dtype))
        return velocity


def peer_calls(folder: Path, twin: Mlp) -> dict[str, Callable[[float, bool], Array]]:
    """For each command, the peer's result in the data's units, given a tolerance and whether to compile."""
    with safe_open(folder / "model.safetensors", "numpy") as model:
        units = json.loads(model.metadata()["schema"])["points"]
    offset, scale = np.array(units["offset"]), np.array(units["scale"])
    noise = torch.tensor(np.load(folder / "transport.npy"), dtype=torch.float32)
    points = torch.tensor((np.load(folder / "logprob.npy") - offset) / scale, dtype=torch.float32)
    solvers = {False: ODESolver(Velocity(twin)), True: ODESolver(torch.compile(Velocity(twin)))}

    def transport(tolerance: float, compiled: bool) -> Array:
        moved: Array = solvers[compiled].sample(noise, None, "dopri5", tolerance, tolerance).numpy() * scale + offset
        return moved

    def logprob(tolerance: float, compiled: bool) -> Array:
        def start(x: Tensor) -> Tensor:
            return -0.5 * x.square().sum(1) - float(np.log(2 * np.pi))

        _, found = solvers[compiled].compute_likelihood(
            points, start, None, "dopri5", tolerance, tolerance, exact_divergence=True
        )
        values: Array = found.numpy() - np.log(scale).sum()
        return values

    return {"transport": transport, "logprob": logprob}


def our_result(folder: Path, command: str, tolerance: float) -> Array:
    out = folder / "out.npy"
    rectiflow(command, folder / "model.safetensors", folder / f"{command}.npy", "-o", out, "--tolerance", tolerance)
    values: Array = np.load(out)
    return values


def peer_seconds(peer: Callable[[float, bool], Array], tolerance: float, compiled: bool) -> float:
    try:
        return seconds_per_call(lambda: peer(tolerance, compiled), repeats=3)
    except RuntimeError:  # A compiled model cannot be differentiated twice in one pass.
        return float("inf")


def compare(folder: Path, command: str, peer: Callable[[float, bool], Array], tolerance: float) -> list[object]:
    exact = our_result(folder, command, 1e-8)

    def error(found: Array) -> float:
        return float(np.sqrt(np.mean((found - exact) ** 2)))

    peer_error = error(peer(tolerance, False))
    matched = next(t for t in OUR_TOLERANCES if error(our_result(folder, command, t)) <= peer_error)
    np.save(folder / "tolerance.npy", [matched])
    ours = library_timing("sampling", command, 3)["seconds"]
    theirs = min(peer_seconds(peer, tolerance, compiled) for compiled in (False, True))
    ratio = theirs / ours
    return [command, f"{peer_error:.0e}", duration(ours), duration(theirs), f"{ratio:.1f}x", verdict("3x", ratio >= 3)]


def speeds() -> Iterator[list[object]]:
    noise = np.random.default_rng(2).normal(size=(ROWS, 2))
    for width, depth in ((64, 3), (256, 4)):
        with shared_inputs(data=mixture(50_000, 0), logprob=mixture(ROWS, 1), transport=noise) as folder:
            twin = train_mlp(folder, width, depth, steps=1000).requires_grad_(False)
            for command, peer in peer_calls(folder, twin).items():
                for tolerance in (1e-4, 1e-5):
                    yield [f"{width}x{depth}", *compare(folder, command, peer, tolerance)]


def accuracy() -> Iterator[list[object]]:
    axis = np.arange(-7, 7, 0.1)
    fresh = mixture(ROWS, 1)
    with shared_inputs(
        data=mixture(50_000, 0), fresh=fresh, grid=np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    ) as folder:
        rectiflow("train", folder / "data.npy", "-o", folder / "model.safetensors")

        def log_density(name: str) -> Array:
            rectiflow("logprob", folder / "model.safetensors", folder / f"{name}.npy", "-o", folder / "out.npy")
            values: Array = np.load(folder / "out.npy")
            return values

        mass = np.exp(log_density("grid")).sum() * 0.1**2
        yield ["Integral of the density", f"{mass:.4f}", verdict("1 within 1%", abs(mass - 1) <= 0.01)]
        gap = (mixture_log_density(fresh) - log_density("fresh")).mean()
        yield ["Held-out log-likelihood below the truth", f"{gap:.4f} nats", verdict("0.03", abs(gap) <= 0.03)]


def main() -> None:
    print_table(["mlp", f"{ROWS} rows, 2-D", "Error", "Ours", "flow_matching's best", "Ratio", "Target"], speeds())
    print_table(["Default model of a Gaussian mixture", "Found", "Target"], accuracy())


if __name__ == "__main__":
    main()
