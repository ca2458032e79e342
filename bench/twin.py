"""Our networks for points in PyTorch, and the ways of running a twin that are tried to find its best."""

import itertools
import math
import os
import statistics
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

import torch
from harness import seconds_per_call
from torch import Tensor, nn

Result = TypeVar("Result")
CORES = len(os.sched_getaffinity(0))


class Twin(nn.Module):
    """One of our networks, from rows x and times t to velocities."""

    def by_name(self) -> Mapping[str, Tensor]:
        raise NotImplementedError

    def converted(self, name: str, tensor: Tensor) -> Tensor:
        """One of our tensors in the layout that PyTorch wants."""
        return tensor.T.contiguous() if name.endswith(".weight") else tensor.flatten()

    def loss(self, x0: Tensor, x1: Tensor, t: Tensor) -> Tensor:
        return nn.functional.mse_loss(self((1 - t) * x0 + t * x1, t), x1 - x0)


class Mlp(Twin):
    def __init__(self, dimension: int, width: int, depth: int, features: int = 0) -> None:
        super().__init__()
        self.names = ["input", *(f"hidden.{layer}" for layer in range(1, depth)), "output"]
        self.dimension = dimension
        sizes = [dimension + 1 + features, *[width] * depth, dimension + (features > 0)]
        self.flops_per_row = 2 * sum(a * b for a, b in itertools.pairwise(sizes))
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(sizes))

    @staticmethod
    def from_tensors(tensors: Mapping[str, Tensor]) -> "Mlp":
        """Takes the tensors of a Rectiflow model file."""
        width, outputs = tensors["output.weight"].shape
        depth = sum(name.endswith(".bias") and "gradient" not in name for name in tensors) - 1
        if "features.frequency" in tensors:
            twin: Mlp = ResMlp(width, depth, tensors["features.frequency"], tensors["features.phase"])
        else:
            twin = Mlp(outputs, width, depth)
        for name, parameter in twin.by_name().items():
            parameter.data.copy_(twin.converted(name, tensors[name]))
        return twin

    def by_name(self) -> dict[str, Tensor]:
        pairs = zip(self.names, self.layers, strict=True)
        return {f"{name}.{kind}": getattr(layer, kind) for name, layer in pairs for kind in ("weight", "bias")}

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        h = torch.cat([x, t.expand(len(x), 1)], 1)
        for layer in self.layers[:-1]:
            h = nn.functional.silu(layer(h))
        velocity: Tensor = self.layers[-1](h).float()
        return velocity


class ResMlp(Mlp):
    def __init__(self, width: int, depth: int, frequency: Tensor, phase: Tensor) -> None:
        super().__init__(len(frequency) - 1, width, depth, frequency.shape[1])
        self.frequency, self.phase = 2 * math.pi * frequency, 2 * math.pi * phase

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        place = torch.cat([x, t.expand(len(x), 1)], 1)
        with torch.autocast("cpu", enabled=False):
            features = torch.sin(torch.addmm(self.phase, place, self.frequency))
        h = self.layers[0](torch.cat([place, features], 1))
        for layer in self.layers[1:-1]:
            h = h + nn.functional.silu(layer(nn.functional.rms_norm(h, h.shape[1:], eps=1e-6)))
        out: Tensor = self.layers[-1](h).float()
        return out[:, :-1] + out[:, -1:] * x


@dataclass(frozen=True)
class Mode:
    compiled: bool
    bf16: bool

    def __str__(self) -> str:
        return f"{'compiled' if self.compiled else 'eager'} {'bf16' if self.bf16 else 'f32'}"

    def apply(self, function: Callable[..., Result]) -> Callable[..., Result]:
        def autocast(*arguments: object) -> Result:
            with torch.autocast("cpu", torch.bfloat16):
                return function(*arguments)

        chosen = autocast if self.bf16 else function
        return torch.compile(chosen, dynamic=False) if self.compiled else chosen


def modes(try_one_thread: bool) -> Iterator[Mode]:
    """Each mode in turn, with PyTorch's thread count set. Small work may be faster on one thread."""
    for threads in sorted({1, CORES} if try_one_thread else {CORES}):
        torch.set_num_threads(threads)
        for compiled, bf16 in itertools.product((False, True), repeat=2):
            torch.compiler.reset()
            yield Mode(compiled, bf16)


def fastest(ways: Iterator[tuple[Mode, Callable[[], object]]]) -> tuple[float, str]:
    """The least time for a call, and the way that gave it."""
    return min((seconds_per_call(work, repeats=3), f"{mode}, {torch.get_num_threads()} thr.") for mode, work in ways)


def side_by_side(
    ours: Callable[[], float], ways: Iterator[tuple[Mode, Callable[[], object]]]
) -> tuple[float, float, str]:
    """Our seconds, and the seconds and name of the peer's fastest way. Ours is the median of a timing beside each
    way's, because a shared machine's speed drifts."""
    our_times = []

    def interleaved() -> Iterator[tuple[Mode, Callable[[], object]]]:
        for way in ways:
            yield way
            our_times.append(ours())

    peer, name = fastest(interleaved())
    return statistics.median(our_times), peer, name
